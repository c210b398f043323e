/* SPDX-License-Identifier: MIT */
/* Turns a question into one thread and one window of time. */
#pragma once

#include "analysis/timeline/index.h"
#include "query/why/why.h"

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

/* Checks what can be checked without a trace. */
bool tr_why_query_check(const struct tr_why_query *query, GError **error) TR_MUST_CHECK;

bool tr_window_choose(const tr_timeline *timeline, const struct tr_why_query *query,
		      struct tr_window *window, GError **error) TR_MUST_CHECK;
