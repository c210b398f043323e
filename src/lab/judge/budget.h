/* SPDX-License-Identifier: MIT */
/* A limit in words, such as "p99 timer_wakeup of cyclictest under 200 us". */
#pragma once

#include "analysis/track.h"
#include "base/error.h"

struct tr_budget_figure {
	const char *word;
	size_t offset; /* of its int64_t in a latency; CPU usage is that of threads instead */
	const char *unit;
	bool summed; /* over the rows that match; otherwise each must meet the limit */
};

struct tr_budget_relation {
	const char *words;
	bool upper, inclusive;
};

typedef struct tr_budget {
	char *text;			       /* as it was written, with single spaces */
	const struct tr_budget_figure *figure; /* NULL for "no loss" */
	const struct tr_track_type *kind;      /* NULL for CPU usage and missed deadlines */
	bool misses;
	bool realtime;	 /* only threads with a real-time priority count */
	int64_t over_ns; /* only longer cases are counted, unless this is 0 */
	char *name;	 /* a pattern; NULL for all */
	const struct tr_budget_relation *relation;
	double limit;
} tr_budget;

tr_budget *tr_budget_parse(const char *text, GError **error) TR_MUST_CHECK;
void tr_budget_free(tr_budget *budget);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_budget, tr_budget_free)
