/* SPDX-License-Identifier: MIT */
/* Turns a question into one thread and one window of time. */
#pragma once

#include "index/index.h"
#include "query/why/why.h"

#define TR_MAX_SUGGESTIONS_FROM 2000

/* How a name or a marker is matched. The strictest way that finds any counts. */
enum tr_fit { TR_FIT_EXACT, TR_FIT_PATTERN, TR_FIT_LOOSE, TR_N_FITS };

enum tr_window_kind {
	TR_WINDOW_WAKEUP,
	TR_WINDOW_MARKERS,
	TR_WINDOW_TIMES,
	TR_WINDOW_LIFETIME,
};

struct tr_window {
	enum tr_window_kind kind;
	uint32_t thread; /* an actor */
	int64_t from_ns, to_ns;
	const char *from_marker, *to_marker; /* as the trace has them */
	uint64_t candidates;	/* the wakeups or pairs of markers of which this is the longest */
	unsigned int namesakes; /* other threads that the name also fits */
	bool shortened; /* the thread, or the trace, does not cover all that was asked for */
};

/* Counts candidates, and takes the longest of them if it is longer than the window so far. */
static inline bool tr_window_offer(struct tr_window *window, uint32_t thread, int64_t from_ns,
				   int64_t to_ns, uint64_t candidates)
{
	window->candidates += candidates;
	if (to_ns - from_ns <= window->to_ns - window->from_ns)
		return false;
	window->thread = thread;
	window->from_ns = from_ns;
	window->to_ns = to_ns;
	return true;
}

bool tr_window_choose(const tr_index *index, tr_lane_reader *reader,
		      const struct tr_why_query *query, struct tr_window *window,
		      GError **error) TR_MUST_CHECK;
