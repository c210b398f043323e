/* SPDX-License-Identifier: MIT */
/* A profile for each event that was sampled. A sample weighs its period, as in `perf report`. */
#pragma once

#include "query/report/report.h"

/* The samples taken while a thread had this name. */
struct tr_report_command {
	const char *name;
	int64_t samples, period;
	double percent;
};

struct tr_report_profile {
	const char *event;
	int64_t samples, period;
	int64_t idle_samples, idle_period; /* among those */
	bool periods_vary;
	GPtrArray *commands; /* the largest first */
};

struct tr_sample_sums;

struct tr_sample_sums *tr_sample_sums_new(void);
void tr_sample_sums_free(struct tr_sample_sums *samples);
/* A sample on a CPU. `thread` may be NULL. Returns its event's name, the same pointer each time. */
const char *tr_sample_sums_add(struct tr_sample_sums *samples, const struct tr_event *sample,
			       const struct tr_thread *thread);

#define TR_SAMPLE_WEIGHT 1000
/* So much of an event that was added, on a scale that all share: a mean sample has that weight. */
int64_t tr_sample_sums_weigh(const struct tr_sample_sums *samples, const char *event,
			     int64_t period);

/* Sets the profiles, and from the report's stacks the functions. `samples` may be NULL. */
void tr_report_add_profiles(tr_report *report, const struct tr_sample_sums *samples);

/* The first if `event` is NULL. The error names the events that have one. */
const struct tr_report_profile *tr_report_find_profile(const tr_report *report, const char *event,
						       GError **error);
/* The rows of one profile, which are lent. */
GPtrArray *tr_report_functions_new(const tr_report *report,
				   const struct tr_report_profile *profile);

/* Periods come from the file, so their sum may not fit. */
static inline void tr_period_add(int64_t *sum, int64_t period)
{
	if (__builtin_add_overflow(*sum, period, sum))
		*sum = INT64_MAX;
}
