/* SPDX-License-Identifier: MIT */
/* What the parts of the tracker share. */
#pragma once

#include "analysis/module.h"
#include "analysis/threads-private.h"

#define TR_MAX_HANDLERS 8

struct tr_handler {
	uint64_t start_ns, inner_ns, away_ns;
	uint64_t left_ns; /* when its thread left the CPU; 0 while that runs */
	int64_t id;
	const char *name;
	struct tr_tracked *interrupted;
	uint8_t kind, row;
};

struct tr_cpu {
	struct tr_tracked *running;
	struct tr_cpu_events *events; /* its place in the facts; NULL before its first events */
	uint64_t running_ns;
	uint64_t blind_ns; /* the end of its latest gap */
	int16_t number, prio;
	uint16_t raised_by_threads; /* a bit for each softirq that a thread raised last */
	unsigned int depth;
	struct tr_handler handlers[TR_MAX_HANDLERS];
	struct tr_open_slices idle_slices;
};

struct tr_tracker {
	struct tr_trace *trace;
	struct tr_tracker_facts facts;
	const struct tr_event *event;
	uint64_t blind_ns;	/* the end of the latest gap on any CPU */
	uint64_t all_blind_ns;	/* the end of the latest gap on all of them */
	uint64_t user_blind_ns; /* the end of the latest gap in user-space events */
	uint64_t tracked_ns;	/* of the last event that shows that tracing was still on */
	uint64_t cut_from_ns;	/* what starts before this began earlier than a cut trace shows */
	bool times_first_wakeups;
	GPtrArray *open; /* the threads that a gap may have to cut */

	/* Each of these bytes has a bit for each sink that wants such a thing. */
	uint8_t span_sinks[2][TR_MAX_TRACK_TYPES]; /* by `cut` and kind */
	uint8_t begin_sinks[TR_MAX_TRACK_TYPES];
	uint8_t event_sinks[TR_N_KINDS];
	uint8_t running_sinks, woken_sinks, watch_sinks;
	uint8_t preempted_kind;
	bool wanted_kinds[TR_N_KINDS]; /* by a sink or a module */
	unsigned int n_sinks;
	struct tr_sink sinks[TR_MAX_SINKS];

	/* modules.c */
	struct tr_module_pass *modules;
	struct tr_route *by_kind[TR_N_KINDS];
	struct tr_route **by_type; /* by the index of an event type */
	uint32_t n_types;

	/* slices.c */
	GHashTable *tracks, *track_slices;
	uint32_t last_serial;

	const char *handler_names[256]; /* a cache, by the low bits of the number */
	struct tr_cpu *cpus[TR_MAX_CPUS];
	struct tr_cpu_events cpu_events[TR_MAX_CPUS - TR_NO_CPU];
	struct tr_threads threads;
};

/* Runs its body with `sink` at each of those in the mask. */
#define TR_FOR_SINKS(sink, tracker, mask)                                                        \
	for (unsigned int rest_ = (mask); rest_; rest_ &= rest_ - 1)                             \
		for (const struct tr_sink *sink = &(tracker)->sinks[__builtin_ctz(rest_)]; sink; \
		     sink = NULL)

static inline void tr_tracker_deliver(const struct tr_tracker *tracker, unsigned int sinks,
				      const struct tr_span *span)
{
	TR_FOR_SINKS(sink, tracker, sinks)
		sink->span(sink->data, span);
}

static inline void tr_tracker_list(struct tr_tracker *tracker, struct tr_tracked *task)
{
	if (!task->listed) {
		task->listed = true;
		g_ptr_array_add(tracker->open, task);
	}
}

struct tr_cpu *tr_tracker_add_cpu(struct tr_tracker *tracker, int number);

/* NULL if there can be no such CPU. */
static inline struct tr_cpu *tr_tracker_get_cpu(struct tr_tracker *tracker, int number)
{
	if (number < 0 || number >= TR_MAX_CPUS)
		return NULL;
	return tracker->cpus[number] ? tracker->cpus[number] : tr_tracker_add_cpu(tracker, number);
}

static inline struct tr_tracked *tr_tracker_get_writer(struct tr_tracker *tracker,
						       const struct tr_event *event)
{
	if (event->tid >= 0)
		return tr_threads_need(&tracker->threads, event->tid);
	return (struct tr_tracked *)tr_tracker_get_running(tracker, event->cpu);
}

/* sched.c */
void tr_sched_switch(struct tr_tracker *tracker, const struct tr_event *event);
void tr_sched_wakeup(struct tr_tracker *tracker, const struct tr_event *event);
void tr_sched_task(struct tr_tracker *tracker, const struct tr_event *event);
void tr_sched_cut_cpu(struct tr_tracker *tracker, struct tr_cpu *cpu, uint64_t ts_ns);
/* Ends its state and its slices. */
void tr_sched_cut_thread(struct tr_tracker *tracker, struct tr_tracked *task, uint64_t ts_ns);
void tr_sched_flush(const struct tr_tracker *tracker, tr_span_fn visit, void *data);

/* handlers.c */
void tr_handlers_enter(struct tr_tracker *tracker, const struct tr_event *event, unsigned int kind);
void tr_handlers_exit(struct tr_tracker *tracker, const struct tr_event *event, unsigned int kind);
void tr_handlers_describe_waker(struct tr_tracker *tracker, const struct tr_event *event,
				struct tr_waker *waker);
void tr_handlers_switch(struct tr_cpu *cpu, const struct tr_event *event);
void tr_handlers_raise(struct tr_tracker *tracker, const struct tr_event *event);
void tr_handlers_cut(struct tr_tracker *tracker, struct tr_cpu *cpu, uint64_t ts_ns);

/* slices.c */
void tr_slices_init(struct tr_tracker *tracker);
void tr_slices_clear(struct tr_tracker *tracker);
/* Those of some kinds (TR_BIT()s), of a thread or of the named tracks. */
void tr_slices_cut(struct tr_tracker *tracker, struct tr_open_slices *open, uint64_t kinds, int cpu,
		   uint64_t ts_ns);
void tr_slices_cut_tracks(struct tr_tracker *tracker, uint64_t kinds, uint64_t ts_ns);
void tr_slices_flush(const struct tr_tracker *tracker, tr_span_fn visit, void *data);

/* modules.c. A route leads from an event to one want, and on to the next route. */
void tr_modules_init(struct tr_tracker *tracker);
void tr_modules_start(struct tr_tracker *tracker);
void tr_modules_clear(struct tr_tracker *tracker);
void tr_modules_handle(struct tr_tracker *tracker, struct tr_cursor *cursor,
		       const struct tr_event *event);
void tr_modules_cut(struct tr_tracker *tracker, int cpu, uint64_t ts_ns);

static inline bool tr_modules_may_want(const struct tr_tracker *tracker,
				       const struct tr_event *event)
{
	return event->type->index >= tracker->n_types || tracker->by_type[event->type->index] ||
	       tracker->by_kind[event->kind];
}
