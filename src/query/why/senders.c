/* SPDX-License-Identifier: MIT */
#include "query/why/senders.h"

#include "index/packets.h"
#include "query/why/words.h"
#include "trace/machines.h"

#define ETHERNET_HEADER 14
#define SHORTEST_FRAME 60
#define FRAME_CHECK 4
/* TCP's bare acknowledgement over IPv6, with timestamps. */
#define LONGEST_ACK 72
/* From a packet to the wakeup, where the trace does not show the softirq of both. */
#define DELIVERY_NS ((int64_t)1000 * 1000)
/* For one sleep. With more, the match would be a guess. */
#define MAX_PACKETS_SEEN 65536

static const struct {
	const char *kind, *text;
} remarks[TR_N_MATCHES] = {
	[TR_MATCH_FOUND] = { "packets_matched",
			     "Packets are matched between boards by their length and time, so one from a machine that was not recorded can be mistaken." },
	[TR_MATCH_NOT_RECORDED] = { "no_packets",
				    "A wait for the network is followed to another board only if both have the events " TR_PACKET_EVENTS
				    "." },
	[TR_MATCH_NONE] = { "no_sender",
			    "No thread of another board sent a packet like the one that ended a wait in the 50 ms before it. The sender was not recorded, the network took longer, or the packet was split or joined on its way." },
	[TR_MATCH_AMBIGUOUS] = { "several_senders",
				 "Several senders fit the packets that ended a wait, so it was not followed to another board." },
	[TR_MATCH_TOO_CLOSE] = { "unordered",
				 "A wait for the network was not followed, since the clocks cannot tell what another board did during it." },
};

struct search {
	const tr_index *index;
	tr_lane_reader *reader;
	unsigned int seen;
	bool lacks_events, lacks_bound;
};

/* A packet that was sent, and how far in time it lies from the one that was received. */
struct candidate {
	struct tr_sender sender;
	int64_t distance_ns;
};

const char *tr_match_get_kind(enum tr_match match)
{
	return remarks[match].kind;
}

const char *tr_match_get_text(enum tr_match match)
{
	return remarks[match].text;
}

static bool may_be_padded(int64_t received)
{
	return received == SHORTEST_FRAME - ETHERNET_HEADER ||
	       received == SHORTEST_FRAME + FRAME_CHECK - ETHERNET_HEADER;
}

/* Tunnels and CAN have no header to lose. */
static bool fits(int64_t sent, int64_t received)
{
	return sent == received + ETHERNET_HEADER || sent == received ||
	       (may_be_padded(received) && sent < received + ETHERNET_HEADER);
}

/* TR_NOBODY if the kernel sent it from an interrupt or a softirq. */
static uint32_t get_thread(const struct search *search, const tr_index *index,
			   const struct tr_packet *packet)
{
	const struct tr_cpu_lanes *cpu = tr_index_get_cpu(index, packet->cpu);
	struct tr_interval handler;

	for (int i = 0; cpu && i < 2; i++) {
		if (tr_lane_get_at(search->reader, i ? &cpu->softirqs : &cpu->irqs, packet->ts_ns,
				   &handler) &&
		    handler.activity == TR_ACTIVITY_RUNNING)
			return TR_NOBODY;
	}
	return packet->thread > TR_IDLE ? packet->thread : TR_NOBODY;
}

/* Keeps the nearest in two[0], and in two[1] the nearest of any other thread. */
static void offer(struct candidate *two, struct candidate item)
{
	bool is_other = item.sender.thread != two[0].sender.thread;

	if (item.distance_ns < two[0].distance_ns) {
		if (is_other && two[0].sender.thread)
			two[1] = two[0];
		two[0] = item;
	} else if (is_other && item.sender.thread && item.distance_ns < two[1].distance_ns) {
		two[1] = item;
	}
}

static void search_machine(struct search *search, const tr_index *other,
			   const struct tr_packet *received, struct candidate *two)
{
	uint64_t error_ns =
		tr_trace_get_error_between(other->whole, other->machine, search->index->machine);
	struct tr_sequence_scan scan;
	int64_t bound_ns;

	search->lacks_events |= !tr_index_has_packets(other);
	if (error_ns > INT64_MAX / 8) {
		search->lacks_bound = true;
		return;
	}

	bound_ns = (int64_t)error_ns;
	for (bool more =
		     tr_packets_start(&scan, other, received->ts_ns - TR_MAX_FLIGHT_NS - bound_ns);
	     more && search->seen++ < MAX_PACKETS_SEEN; more = tr_sequence_next(&scan)) {
		struct tr_packet sent = tr_packets_get(&scan);
		uint32_t thread;

		if (sent.ts_ns > received->ts_ns + bound_ns)
			break;
		if (sent.way != TR_PACKET_SENT || !fits(sent.bytes, received->bytes))
			continue;

		/* Own threads talk to the host. Padding makes any acknowledgement fit. */
		thread = get_thread(search, other, &sent);
		if (!tr_index_get_actor(other, thread)->owner &&
		    (thread || !may_be_padded(received->bytes)))
			offer(two, (struct candidate){ { thread, sent.ts_ns, bound_ns },
						       ABS(received->ts_ns - sent.ts_ns) });
	}
}

static enum tr_match match_packet(struct search *search, const struct tr_packet *received,
				  struct tr_sender *sender)
{
	struct candidate two[2] = { { .distance_ns = INT64_MAX }, { .distance_ns = INT64_MAX } };

	for (unsigned int i = 0; i < search->index->n_machines; i++) {
		if (i != search->index->machine)
			search_machine(search, search->index->machines[i], received, two);
	}
	*sender = two[0].sender;
	if (search->seen > MAX_PACKETS_SEEN)
		return TR_MATCH_AMBIGUOUS;
	if (!sender->thread)
		return TR_MATCH_NONE;
	return two[1].distance_ns / 2 <= two[0].distance_ns + sender->error_ns ?
		       TR_MATCH_AMBIGUOUS :
		       TR_MATCH_FOUND;
}

static int64_t get_softirq_start(const struct search *search, const struct tr_interval *sleep)
{
	const struct tr_cpu_lanes *cpu = tr_index_get_cpu(search->index, sleep->cpu);
	struct tr_interval run;

	if (cpu && tr_lane_get_at(search->reader, &cpu->softirqs, sleep->end_ns - 1, &run) &&
	    run.activity == TR_ACTIVITY_RUNNING)
		return run.start_ns;
	return sleep->end_ns - DELIVERY_NS;
}

/* A softirq takes in several packets at once. Any may be the one, so they have to agree. */
enum tr_match tr_find_sender(const tr_index *index, tr_lane_reader *reader,
			     const struct tr_interval *sleep, struct tr_sender *sender)
{
	const struct tr_actor *waker = tr_index_get_actor(index, sleep->actor);
	bool is_network = tr_actor_get_source(waker, NULL) == TR_SOURCE_NETWORK;
	struct search search = { .index = index, .reader = reader };
	bool has_any = false, has_other = false;
	struct tr_sequence_scan scan;

	*sender = (struct tr_sender){ 0 };
	if (waker->kind != TR_ACTOR_SOFTIRQ || (*waker->name && !is_network))
		return TR_MATCH_NO_PACKET;
	if (!tr_index_has_packets(index))
		return is_network ? TR_MATCH_NOT_RECORDED : TR_MATCH_NO_PACKET;

	for (bool more = tr_packets_start(&scan, index, get_softirq_start(&search, sleep));
	     more && tr_packets_get(&scan).ts_ns <= sleep->end_ns; more = tr_sequence_next(&scan)) {
		struct tr_packet packet = tr_packets_get(&scan);
		struct tr_sender found;
		enum tr_match match;

		if (packet.way == TR_PACKET_SENT || packet.cpu != sleep->cpu)
			continue;
		if (packet.way == TR_PACKET_LOOPED_BACK)
			return TR_MATCH_NO_PACKET;

		match = match_packet(&search, &packet, &found);
		if (match == TR_MATCH_AMBIGUOUS ||
		    (match == TR_MATCH_FOUND && sender->thread && sender->thread != found.thread))
			return TR_MATCH_AMBIGUOUS;
		if (match == TR_MATCH_FOUND && !sender->thread)
			*sender = found;
		has_any = true;
		has_other |= match == TR_MATCH_NONE && packet.bytes > LONGEST_ACK;
	}

	if (sender->thread && has_other)
		return TR_MATCH_AMBIGUOUS;
	if (sender->thread)
		return sender->sent_ns - sleep->start_ns > sender->error_ns ? TR_MATCH_FOUND :
									      TR_MATCH_TOO_CLOSE;
	if (!has_any)
		return is_network ? TR_MATCH_NOT_RECORDED : TR_MATCH_NO_PACKET;
	return search.lacks_bound  ? TR_MATCH_TOO_CLOSE :
	       search.lacks_events ? TR_MATCH_NOT_RECORDED :
				     TR_MATCH_NONE;
}
