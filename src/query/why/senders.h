/* SPDX-License-Identifier: MIT */
/*
 * Who, on another machine, sent the packet that ended a sleep. The kernel's events give a packet no
 * identity, so a packet that arrives is matched with the nearest in time that left with its length.
 */
#pragma once

#include "index/index.h"

/* No packet is looked for that took longer. */
#define TR_MAX_FLIGHT_NS ((int64_t)50 * 1000 * 1000)

enum tr_match {
	TR_MATCH_NO_PACKET, /* the sleep did not end with one from outside */
	TR_MATCH_FOUND,
	TR_MATCH_NOT_RECORDED, /* the network ended it, but a machine lacks the events */
	TR_MATCH_NONE,
	TR_MATCH_AMBIGUOUS,
	TR_MATCH_TOO_CLOSE, /* for the clocks to tell that it was sent during the sleep */
	TR_N_MATCHES
};

struct tr_sender {
	uint32_t thread;
	int64_t sent_ns;
	int64_t error_ns; /* between its clock and the sleeper's */
};

/* `index` is the sleeper's. Sets *sender for TR_MATCH_FOUND. */
enum tr_match tr_find_sender(const tr_index *index, tr_lane_reader *reader,
			     const struct tr_interval *sleep, struct tr_sender *sender);

/* For any but TR_MATCH_NO_PACKET: what the user should know, as an unknown's kind and text. */
const char *tr_match_get_kind(enum tr_match match);
const char *tr_match_get_text(enum tr_match match);
