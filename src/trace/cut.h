/*
 * A trace that `export` has cut from a longer one. What was going on at its start is restated 1 ns
 * before it, and what was still going on at its end is ended 1 ns after it. One event at each of
 * those two moments says so, in any format.
 */
#pragma once

#include "trace/trace.h"

#define TR_CUT_START_EVENT "tracerec_cut_start"
#define TR_CUT_END_EVENT "tracerec_cut_end"

/* Each is 0 where that end was not cut. */
struct tr_cut_range {
	uint64_t from_ns, to_ns;
};

struct tr_cut_range tr_cut_get_range(const struct tr_trace *trace);

/* Polled statistics can go on long after the kernel's tracing has stopped. */
static inline bool tr_event_shows_tracing(const struct tr_event *event)
{
	return event->kind != TR_EVENT_THREAD && event->kind != TR_EVENT_PROCESS &&
	       (event->cpu >= 0 ||
		(event->kind != TR_EVENT_OTHER && event->kind != TR_EVENT_COUNTER));
}

/* For a trace that is being opened: finds its range, if it has those events. */
bool tr_cut_find_edges(struct tr_trace *trace, const struct tr_wait *wait,
		       GError **error) TR_MUST_CHECK;

struct tr_cut_kept {
	uint64_t number; /* of all events before it */
	int32_t tid;	 /* that wrote it, which the cut's switches would not tell; or TR_NO_TID */
};

/* What a cut needs besides the events of its range. export/cut.h finds it. */
typedef struct tr_cut_edges {
	uint64_t from_ns, to_ns;
	uint64_t first_ns, last_ns; /* of the whole trace */
	bool has_start, has_end;    /* the whole trace has events before, and after */
	uint64_t events;	    /* that the tracer wrote in the range */

	/*
	 * Made-up struct tr_event, without a time; their strings live as long as the whole trace.
	 * At the start come the threads' names, then the kept events, and then the switches that
	 * give the threads their states.
	 */
	GArray *opening, *states, *closing;
	/*
	 * The events outside the range that began a slice which is open at its start, gave a
	 * counter or a level its value then, armed a timer, or end an interrupt that is open at its
	 * end. They are struct tr_cut_kept, in the trace's order.
	 */
	GArray *kept;

	struct tr_loss loss; /* without what is known to lie outside the range */
	char *partial;
} tr_cut_edges;

void tr_cut_edges_free(tr_cut_edges *edges);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_cut_edges, tr_cut_edges_free)

/* A range of one machine's trace as a trace of its own, for an exporter. Takes `edges`. */
struct tr_trace *tr_cut_new(struct tr_trace *whole, tr_cut_edges *edges);
