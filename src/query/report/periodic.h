/* SPDX-License-Identifier: MIT */
/* The periodic threads of a report. */
#pragma once

#include "analysis/tracker.h"
#include "query/report/report.h"
#include "query/report/scope.h"

#define TR_REPORT_MAX_MISSES 100

/* All are TR_UNKNOWN if `count` is 0. */
struct tr_report_spread {
	int64_t count, min_ns, mean_ns, p50_ns, p99_ns, max_ns;
};

struct tr_report_miss {
	struct tr_report_who who;
	int64_t release_ns, end_ns, response_ns;
	int64_t delay_ns, execution_ns, waiting_ns; /* which add up to the response time */
};

struct tr_report_periodic {
	struct tr_report_who who;
	const char *paced_by;
	int64_t relative;		/* 1, 0 or TR_UNKNOWN */
	int64_t period_ns, deadline_ns; /* of the longest run of cycles with one period */
	int64_t period_changes;
	int64_t cycles, missed;
	int64_t skipped; /* releases that got no cycle, because an earlier one was late */
	/* Cycles that were past their deadline when the trace or a gap cut them. */
	int64_t overdue;
	int64_t first_ns, last_ns;
	struct tr_report_spread response, execution, delay, jitter;
	GPtrArray *misses; /* the longest TR_REPORT_MAX_MISSES, in the order of time */
};

struct tr_periodic_sums;

/* A deadline of 0 stands for each thread's period. */
struct tr_periodic_sums *tr_periodic_sums_new(const struct tr_scope *selection,
					      uint64_t deadline_ns);
struct tr_sink tr_periodic_sums_get_sink(struct tr_periodic_sums *sums);
void tr_periodic_sums_free(struct tr_periodic_sums *sums);

/* Those with the most misses come first. It adds notes, so it follows the report's own. */
void tr_report_add_periodic(tr_report *report, const struct tr_periodic_sums *sums);
