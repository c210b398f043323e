/* SPDX-License-Identifier: MIT */
/* The sums of a latency's args, for all its cases and for each process. */
#pragma once

#include "query/report/report.h"

/* The types that have one. */
#define TR_BREAKDOWN_FLAGS (TR_TRACK_SUMS_ARGS | TR_TRACK_BY_PROCESS)

struct tr_breakdown;

/* Makes the breakdown if it is NULL. */
void tr_breakdown_add(struct tr_breakdown **breakdown, const struct tr_span *span);
void tr_breakdown_free(struct tr_breakdown *breakdown);

/* Fills in the row's `values` and `processes`. Rates are over `duration_ns`. */
void tr_report_add_breakdown(tr_report *report, struct tr_report_latency *row,
			     const struct tr_breakdown *breakdown, uint64_t duration_ns);
