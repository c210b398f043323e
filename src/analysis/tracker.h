/* SPDX-License-Identifier: MIT */
/*
 * Turns events into spans, for every analysis and export. Spans come as they end, so in the order
 * of their ends, inner before outer. Time that no span covers is unknown: nothing is invented
 * before a CPU's first switch, and nothing is paired across a gap. A gap on one CPU hides what any
 * thread that is off the other CPUs did meanwhile, so their states, wakeups and calls end there
 * too.
 *
 * A sleep ends at sched_waking, as in Perfetto, or else at sched_wakeup. A wakeup latency starts at
 * sched_wakeup, as in trace-cmd, or at sched_waking in a trace without it. As there, the thread
 * must have been seen to fall asleep; but not in a flight recording, whose spike may be any wakeup.
 */
#pragma once

#include "analysis/span.h"

#define TR_BIT(kind) ((uint64_t)1 << (kind))
#define TR_ALL_KINDS UINT64_MAX

typedef struct tr_tracker tr_tracker;

struct tr_sink {
	void *data;

	uint64_t spans; /* TR_BIT()s of the enum tr_span_kind that span() wants */
	/* Cut CPU, state, frequency and idle spans always come. This asks for cut ones of any kind.
	 */
	bool all_cut_spans;
	bool no_running_states; /* for a sink that takes these from the CPU slices */
	void (*span)(void *data, const struct tr_span *span);

	uint64_t events; /* TR_BIT()s of the enum tr_kind that event() wants */
	/* Called once the tracker has seen the event, and has delivered the spans that it ends. */
	void (*event)(void *data, struct tr_cursor *cursor, const struct tr_event *event);

	/* Optional. Called before each batch is tracked; false ends the pass early, without error.
	 */
	bool (*batch)(void *data, struct tr_cursor *cursor, const struct tr_batch *batch);
	/* Optional. Called as a wakeup or a fork makes a thread runnable. */
	void (*woken)(void *data, const struct tr_thread *thread, const struct tr_waker *waker);
};

/* Copies the sink, and holds a reference to the trace. */
struct tr_tracker *tr_tracker_new(struct tr_trace *trace, const struct tr_sink *sink);
void tr_tracker_free(struct tr_tracker *tracker);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_tracker, tr_tracker_free)

/* Feeds all that a cursor from time 0 delivers, then delivers what is still open as cut. */
bool tr_tracker_run(struct tr_tracker *tracker, struct tr_cursor *cursor,
		    GError **error) TR_MUST_CHECK;

/* What the events so far have shown. */
struct tr_tracker_facts {
	uint64_t first_ns, last_ns; /* of the events that the tracer wrote */
	uint64_t kinds;		    /* TR_BIT()s of the enum tr_kind seen */
	/* Switches away from a thread that was not known to run there, as under a PID filter. */
	uint64_t unmatched_switches;
	unsigned int cpus; /* one more than the highest seen */
	bool has_events;
};

const struct tr_tracker_facts *tr_tracker_get_facts(const struct tr_tracker *tracker);
const struct tr_threads *tr_tracker_get_threads(const struct tr_tracker *tracker);

/* For a sink: the thread that wrote the event, by its tid or by its CPU's last switch; or NULL. */
const struct tr_thread *tr_tracker_get_thread(struct tr_tracker *tracker,
					      const struct tr_event *event);
/* For a sink: the thread that now holds the CPU, or NULL if that is unknown. */
const struct tr_thread *tr_tracker_get_running(const struct tr_tracker *tracker, int cpu);
/* For a sink: the thread's state now, and the system call that it is in, or NULL. */
unsigned int tr_tracker_get_state(const struct tr_tracker *tracker, const struct tr_thread *thread);
const char *tr_tracker_get_syscall(const struct tr_tracker *tracker,
				   const struct tr_thread *thread);
