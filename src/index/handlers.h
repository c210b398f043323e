/* SPDX-License-Identifier: MIT */
/* Builds a CPU's lanes of interrupts and softirqs, which say when each had the CPU. */
#pragma once

#include "index/names.h"

#define TR_HELD_HANDLERS 128
#define TR_MAX_SOFTIRQ_RUNS 64
#define TR_SOFTIRQ_VECTORS 10

/* An outer handler ends last, and stands for those inside it, so the latest are held back. */
struct tr_handler_lane {
	struct tr_lane_writer lane;
	struct tr_interval held[TR_HELD_HANDLERS];
	unsigned int count;
	int64_t outside_ns; /* of the latest event that is not marked as written in such a handler
			     */
};

/* When the thread of an open softirq had the CPU. Runs beyond the limit count as its own time. */
struct tr_softirq_runs {
	struct {
		int64_t from_ns, to_ns;
	} runs[TR_MAX_SOFTIRQ_RUNS];
	unsigned int count;
	int32_t tid;
};

/* It starts as all zeros. */
struct tr_handler_lanes {
	struct tr_handler_lane irqs, softirqs;
	int64_t latest_ns;
	unsigned int
		open; /* a bit for each vector; on a real-time kernel they preempt each other */
	struct tr_softirq_runs vectors[TR_SOFTIRQ_VECTORS];
};

void tr_handler_lanes_switch(struct tr_handler_lanes *lanes, int32_t next_tid);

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

	if (event->kind == TR_EVENT_SWITCH && lanes->open) {
		tr_handler_lanes_switch(lanes, event->sw.next_tid);
	} else if (event->kind == TR_EVENT_SOFTIRQ_EXIT) {
		lanes->open &= ~(1U << (unsigned int)event->irq.number % TR_SOFTIRQ_VECTORS);
	} else if (event->kind == TR_EVENT_SOFTIRQ_ENTRY) {
		unsigned int vector = (unsigned int)event->irq.number % TR_SOFTIRQ_VECTORS;
		struct tr_softirq_runs *softirq = &lanes->vectors[vector];

		lanes->open |= 1U << vector;
		softirq->tid = thread ? thread->tid : TR_NO_TID;
		softirq->runs[0].from_ns = now_ns;
		softirq->runs[0].to_ns = INT64_MAX;
		softirq->count = 1;
	}
}

/* Whether all events since a cut handler's entry, and at least one, were written inside it. */
bool tr_handler_lanes_saw_inside(const struct tr_handler_lanes *lanes, const struct tr_span *span);
/* A cut handler ends at the CPU's latest event. */
void tr_handler_lanes_add(struct tr_handler_lanes *lanes, tr_index_writer *file,
			  const struct tr_span *span, struct tr_interval interval);
struct tr_lane tr_handler_lane_finish(struct tr_handler_lane *lane, tr_index_writer *file);
