/* SPDX-License-Identifier: MIT */
#include "index/handlers.h"

static void release(struct tr_handler_lane *lane, tr_index_writer *file, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++)
		tr_lane_append(&lane->lane, file, lane->held[i], TR_ACTIVITY_NOTHING);
	lane->count -= count;
	memmove(lane->held, lane->held + count, lane->count * sizeof(*lane->held));
}

static void hold(struct tr_handler_lane *lane, tr_index_writer *file, struct tr_interval interval)
{
	while (lane->count && lane->held[lane->count - 1].start_ns >= interval.start_ns)
		lane->count--;
	if (lane->count == TR_HELD_HANDLERS)
		release(lane, file, TR_HELD_HANDLERS / 2);
	lane->held[lane->count++] = interval;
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
	int64_t end_ns = interval.end_ns =
		span->cut ? MIN(interval.end_ns, lanes->latest_ns) : interval.end_ns;

	if (span->state != TR_STATE_PREEMPTED) {
		hold(span->kind == TR_SPAN_SOFTIRQ ? &lanes->softirqs : &lanes->irqs, file,
		     interval);
		return;
	}
	for (unsigned int i = 0; i < lanes->n_runs; i++) {
		interval.start_ns = lanes->runs[i].from_ns;
		interval.end_ns = MIN(lanes->runs[i].to_ns, end_ns);
		hold(&lanes->softirqs, file, interval);
		interval.deferred_us = 0;
	}
}

struct tr_lane tr_handler_lane_finish(struct tr_handler_lane *lane, tr_index_writer *file)
{
	release(lane, file, lane->count);
	return tr_lane_finish(&lane->lane);
}
