/* SPDX-License-Identifier: MIT */
/* The times that the exit of a function graph carries. */
#pragma once

#include "trace/trace.h"

/* On the tracer's local clock, which need not be the trace's. */
struct tr_call_times {
	uint64_t call_ns, return_ns;
};

/* For a TR_EVENT_FUNC_EXIT; false if it has none that make sense. This decodes all its fields. */
bool tr_graph_get_times(struct tr_cursor *cursor, const struct tr_event *event,
			struct tr_call_times *times);
