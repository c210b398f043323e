/* SPDX-License-Identifier: MIT */
/*
 * Turns the events of one machine into spans, for every analysis and export. It follows threads
 * and interrupts itself, and leaves the rest to the modules (module.h).
 *
 * Spans come as they end, inner before outer. Time that no span covers is unknown: nothing is
 * invented before a CPU's first switch, and nothing is paired across a gap. A gap on one CPU hides
 * what any thread that is off the other CPUs did meanwhile, so their states, wakeups and slices end
 * there too.
 *
 * A sleep ends at sched_waking, as in Perfetto, or else at sched_wakeup. A wakeup latency starts at
 * sched_wakeup, as in trace-cmd, or at sched_waking in a trace without it. As there, the thread
 * must have been seen to fall asleep; but not in a flight recording, whose spike may be any wakeup.
 */
#pragma once

#include "analysis/span.h"

#define TR_MAX_SINKS 8

typedef struct tr_tracker tr_tracker;
typedef void (*tr_span_fn)(void *data, const struct tr_span *span);

struct tr_sink {
	void *data;

	uint64_t spans; /* TR_BIT()s of the kinds that span() wants */
	/* Cut CPU slices, states and levels always come. This asks for cut ones of any kind. */
	bool all_cut_spans;
	bool no_running_states; /* for a sink that takes these from the CPU slices */
	/*
	 * In place of `spans`: only the states off the CPU, and only of a thread that an interrupt
	 * has woken or that tr_pass_watch() was given. Most threads then cost the sink nothing.
	 */
	bool watched_states;
	tr_span_fn span;
	/*
	 * Optional. Called as a module opens a slice. With all_cut_spans, span() follows for each;
	 * one whose end was missed then comes cut, with no length.
	 */
	tr_span_fn begin;

	uint64_t events; /* TR_BIT()s of the enum tr_kind that event() wants */
	/*
	 * Called once the tracker has seen the event, and has delivered the spans that it ends.
	 * `thread` wrote it, by its tid or by its CPU's last switch; NULL if that is unknown.
	 */
	void (*event)(void *data, struct tr_cursor *cursor, const struct tr_event *event,
		      const struct tr_thread *thread);

	/* Optional. tr_tracker_run() calls it before each batch; false ends the pass early. */
	bool (*batch)(void *data, struct tr_cursor *cursor, const struct tr_batch *batch);
	/* Optional. Called as a wakeup or a fork makes a thread runnable. */
	void (*woken)(void *data, const struct tr_thread *thread, const struct tr_waker *waker);
};

/* Holds a reference to the trace. `sink` is the first, or NULL. */
struct tr_tracker *tr_tracker_new(struct tr_trace *trace, const struct tr_sink *sink);
void tr_tracker_free(struct tr_tracker *tracker);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_tracker, tr_tracker_free)

/* Copies the sink. Sinks are called in the order in which they were added. */
void tr_tracker_add_sink(struct tr_tracker *tracker, const struct tr_sink *sink);

/* Tracks the cursor's current batch. Fails beyond the limit of threads. */
bool tr_tracker_feed(struct tr_tracker *tracker, struct tr_cursor *cursor,
		     const struct tr_batch *batch, GError **error) TR_MUST_CHECK;
/* Shows `visit` the slices and states that are open, as cut at the last event. They stay open. */
void tr_tracker_flush(const struct tr_tracker *tracker, tr_span_fn visit, void *data);
/* Delivers what is still open as cut, and completes the facts. Nothing can be fed afterwards. */
void tr_tracker_finish(struct tr_tracker *tracker, struct tr_cursor *cursor);

/* Feeds all that a cursor from time 0 delivers, and finishes. */
bool tr_tracker_run(struct tr_tracker *tracker, struct tr_cursor *cursor,
		    GError **error) TR_MUST_CHECK;

/* The events that the tracer wrote on one CPU. */
struct tr_cpu_events {
	uint64_t count, first_ns, last_ns;
};

/* What the events so far have shown. */
struct tr_tracker_facts {
	const struct tr_threads *threads;
	const struct tr_cpu_events *cpu_events; /* by CPU, from TR_NO_CPU up to `cpus` */
	uint64_t first_ns, last_ns;		/* of the events that the tracer wrote */
	uint64_t kinds;				/* TR_BIT()s of the enum tr_kind seen */
	/* Switches away from a thread that was not known to run there, as under a PID filter. */
	uint64_t unmatched_switches;
	uint64_t over_limit; /* TR_BIT()s of the kinds that lost spans or names to a limit */
	GPtrArray *notes;    /* sentences from the modules, on events that they could not use */
	unsigned int cpus;   /* one more than the highest seen */
	bool has_events;

	/* Once it has finished. These live as long as the cursor. */
	uint64_t events;
	const struct tr_loss *loss;
	const char *partial;
};

const struct tr_tracker_facts *tr_tracker_get_facts(const struct tr_tracker *tracker);
const struct tr_threads *tr_tracker_get_threads(const struct tr_tracker *tracker);

/* For a sink: the event that is being tracked; NULL while the tracker finishes. */
const struct tr_event *tr_tracker_get_event(const struct tr_tracker *tracker);
/* For a sink: the thread that now holds the CPU, or NULL if that is unknown. */
const struct tr_thread *tr_tracker_get_running(const struct tr_tracker *tracker, int cpu);
/* For a sink: the thread's state now, and when that began. */
unsigned int tr_tracker_get_state(const struct tr_tracker *tracker, const struct tr_thread *thread);
uint64_t tr_tracker_get_state_start(const struct tr_tracker *tracker,
				    const struct tr_thread *thread);
/* For a sink: the thread's innermost open slice of one of the kinds (TR_BIT()s), or NULL. */
const struct tr_span *tr_tracker_get_open(const struct tr_tracker *tracker,
					  const struct tr_thread *thread, uint64_t kinds);
