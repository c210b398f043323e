/* SPDX-License-Identifier: MIT */
/* Builds a CPU's lanes of interrupts and softirqs, which say when each had the CPU. */
#pragma once

#include "index/names.h"

#define TR_HELD_HANDLERS 128
#define TR_MAX_SOFTIRQ_RUNS 64

/* An outer handler ends last, and stands for those inside it, so the latest are held back. */
struct tr_handler_lane {
	struct tr_lane_writer lane;
	struct tr_interval held[TR_HELD_HANDLERS];
	unsigned int count;
	int64_t outside_ns; /* of the latest event that is not marked as written in such a handler
			     */
};

/* It starts as all zeros. */
struct tr_handler_lanes {
	struct tr_handler_lane irqs, softirqs;
	int64_t latest_ns;
	/* When the thread of the latest softirq had the CPU. Later runs count as the thread's own.
	 */
	struct {
		int64_t from_ns, to_ns;
	} runs[TR_MAX_SOFTIRQ_RUNS];
	unsigned int n_runs;
	int32_t softirq_tid;
};

/* For each event of the CPU, after the spans that it ends. */
static inline void tr_handler_lanes_follow(struct tr_handler_lanes *lanes,
					   const struct tr_event *event,
					   const struct tr_thread *thread)
{
	int64_t now_ns = lanes->latest_ns = tr_time_of(event->ts_ns);

	if (event->context < TR_IN_IRQ)
		lanes->irqs.outside_ns = now_ns;
	if (event->context < TR_IN_SOFTIRQ)
		lanes->softirqs.outside_ns = now_ns;

	if (event->kind == TR_EVENT_SOFTIRQ_ENTRY) {
		lanes->softirq_tid = thread ? thread->tid : TR_NO_TID;
		lanes->n_runs = 0;
	} else if (event->kind != TR_EVENT_SWITCH || !lanes->n_runs) {
		return;
	} else if (event->sw.next_tid != lanes->softirq_tid) {
		lanes->runs[lanes->n_runs - 1].to_ns =
			MIN(lanes->runs[lanes->n_runs - 1].to_ns, now_ns);
		return;
	}
	if (lanes->n_runs < TR_MAX_SOFTIRQ_RUNS) {
		lanes->runs[lanes->n_runs].from_ns = now_ns;
		lanes->runs[lanes->n_runs++].to_ns = INT64_MAX;
	}
}

/* Whether all events since a cut handler's entry, and at least one, were written inside it. */
bool tr_handler_lanes_saw_inside(const struct tr_handler_lanes *lanes, const struct tr_span *span);
/* A cut handler ends at the CPU's latest event. */
void tr_handler_lanes_add(struct tr_handler_lanes *lanes, tr_index_writer *file,
			  const struct tr_span *span, struct tr_interval interval);
struct tr_lane tr_handler_lane_finish(struct tr_handler_lane *lane, tr_index_writer *file);
