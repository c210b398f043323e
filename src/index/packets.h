/* SPDX-License-Identifier: MIT */
/* The network packets of a machine. Only the index of several machines has them. */
#pragma once

#include "index/index.h"

/* What to record for them. */
#define TR_PACKET_SENT_EVENT "net:net_dev_queue"
#define TR_PACKET_RECEIVED_EVENT "net:netif_receive_skb"
#define TR_PACKET_EVENTS TR_PACKET_SENT_EVENT "," TR_PACKET_RECEIVED_EVENT

enum tr_packet_way {
	TR_PACKET_SENT,
	TR_PACKET_RECEIVED,
	TR_PACKET_LOOPED_BACK, /* received from the machine itself */
};

struct tr_packet {
	int64_t ts_ns;
	enum tr_packet_way way;
	int64_t bytes; /* a sent packet has its link's header, and a received one has not */
	int cpu;
	uint32_t thread; /* that ran; TR_NOBODY if the event says that an interrupt wrote it */
};

bool tr_index_has_packets(const tr_index *index);
/* for (bool more = tr_packets_start(&scan, ...); more; more = tr_sequence_next(&scan)) */
bool tr_packets_start(struct tr_sequence_scan *scan, const tr_index *index, int64_t from_ns);
struct tr_packet tr_packets_get(const struct tr_sequence_scan *scan);

/* For the builder. */
struct tr_names;
typedef struct tr_packet_writer tr_packet_writer;

tr_packet_writer *tr_packet_writer_new(struct tr_names *names);
/* Passes over events that are not of packets. */
void tr_packet_writer_add(tr_packet_writer *writer, struct tr_cursor *cursor,
			  const struct tr_event *event, const struct tr_thread *thread);
/* Frees it. NULL gives an empty sequence. */
struct tr_sequence tr_packet_writer_finish(tr_packet_writer *writer);
