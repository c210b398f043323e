/* SPDX-License-Identifier: MIT */
/* The calls of a function graph as stacks, each with the time spent in its innermost function. */
#pragma once

#include "query/report/report.h"

/* Reads the trace once more, and adds stacks of the kind TR_STACK_GRAPH. */
bool tr_report_add_graph(tr_report *report, struct tr_trace *trace,
			 const struct tr_report_selection *selection, const struct tr_wait *wait,
			 GError **error) TR_MUST_CHECK;
