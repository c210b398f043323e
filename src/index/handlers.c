/* SPDX-License-Identifier: MIT */
#include "index/handlers.h"

static void release(struct tr_handler_lane *lane, tr_index_writer *file, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++)
		tr_lane_append(&lane->lane, file, lane->held[i], TR_ACTIVITY_NOTHING);
	lane->count -= count;
	memmove(lane->held, lane->held + count, lane->count * sizeof(*lane->held));
}

/* It replaces those inside it. Those after it ran while its thread was preempted. */
static void hold(struct tr_handler_lane *lane, tr_index_writer *file, struct tr_interval interval)
{
	unsigned int after, place;

	if (lane->count == TR_HELD_HANDLERS)
		release(lane, file, TR_HELD_HANDLERS / 2);
	for (after = lane->count; after && lane->held[after - 1].start_ns >= interval.end_ns;)
		after--;
	for (place = after; place && lane->held[place - 1].start_ns >= interval.start_ns;)
		place--;
	memmove(lane->held + place + 1, lane->held + after,
		(lane->count - after) * sizeof(*lane->held));
	lane->count = place + 1 + lane->count - after;
	lane->held[place] = interval;
}

void tr_handler_lanes_switch(struct tr_handler_lanes *lanes, int32_t next_tid)
{
	for (unsigned int vector = 0; vector < TR_SOFTIRQ_VECTORS; vector++) {
		struct tr_softirq_runs *softirq = &lanes->vectors[vector];

		if (!(lanes->open >> vector & 1))
			continue;
		softirq->runs[softirq->count - 1].to_ns =
			MIN(softirq->runs[softirq->count - 1].to_ns, lanes->latest_ns);
		if (next_tid == softirq->tid && softirq->count < TR_MAX_SOFTIRQ_RUNS) {
			softirq->runs[softirq->count].from_ns = lanes->latest_ns;
			softirq->runs[softirq->count++].to_ns = INT64_MAX;
		}
	}
}

bool tr_handler_lanes_saw_inside(const struct tr_handler_lanes *lanes, const struct tr_span *span)
{
	const struct tr_handler_lane *lane =
		span->kind == TR_SPAN_SOFTIRQ ? &lanes->softirqs : &lanes->irqs;
	int64_t start_ns = tr_time_of(span->start_ns);

	return lane->outside_ns <= start_ns && lanes->latest_ns > start_ns;
}

void tr_handler_lanes_add(struct tr_handler_lanes *lanes, tr_index_writer *file,
			  const struct tr_span *span, struct tr_interval interval)
{
	const struct tr_softirq_runs *softirq =
		&lanes->vectors[(unsigned int)span->id % TR_SOFTIRQ_VECTORS];
	int64_t end_ns = interval.end_ns =
		span->cut ? MIN(interval.end_ns, lanes->latest_ns) : interval.end_ns;

	if (span->kind != TR_SPAN_SOFTIRQ || !span->away_ns) {
		hold(span->kind == TR_SPAN_SOFTIRQ ? &lanes->softirqs : &lanes->irqs, file,
		     interval);
		return;
	}
	for (unsigned int i = 0; i < softirq->count; i++) {
		interval.start_ns = softirq->runs[i].from_ns;
		interval.end_ns = MIN(softirq->runs[i].to_ns, end_ns);
		hold(&lanes->softirqs, file, interval);
		interval.deferred_us = 0;
	}
}

struct tr_lane tr_handler_lane_finish(struct tr_handler_lane *lane, tr_index_writer *file)
{
	release(lane, file, lane->count);
	return tr_lane_finish(&lane->lane);
}
