/* SPDX-License-Identifier: MIT */
/* How the sections of a report are made from the sums of a pass. */
#pragma once

#include "query/report/report.h"

struct tr_profile;

/* Appends a row of zeros to a list that frees it, and lends it. */
#define tr_rows_add(rows, type) ((type *)tr_rows_add_sized(rows, sizeof(type)))
void *tr_rows_add_sized(GPtrArray *rows, size_t size);

/* A copy that is valid UTF-8 and lives as long as the report. NULL stays NULL. */
const char *tr_report_keep_text(tr_report *report, const char *text);
/* Nobody, for a NULL thread. */
struct tr_report_who tr_report_who_of(tr_report *report, const struct tr_thread *thread);

/* The event model's ids and CPUs are negative when they are unknown. */
static inline int64_t tr_unless_negative(int64_t value)
{
	return value < 0 ? TR_UNKNOWN : value;
}

static inline int64_t tr_known_or_zero(int64_t value)
{
	return value == TR_UNKNOWN ? 0 : value;
}

/* NAN if `whole` is 0. */
double tr_percent_of(uint64_t part, uint64_t whole);
/* NAN if `ns` is 0. */
double tr_per_second(uint64_t amount, uint64_t ns);

/*
 * A row's place: the largest `first`, then the largest `second`. Equal rows go by their names and
 * ids, so that the same trace always gives the same report.
 */
struct tr_rank {
	int64_t first, second;
	const char *name; /* or NULL */
	int64_t id;
};

void tr_rows_sort(GPtrArray *rows, struct tr_rank (*rank)(const void *row));

/* Cuts lent `items` down to the heaviest that the query keeps, and returns how many went. */
size_t tr_rows_keep_top(GPtrArray *items, const struct tr_report_query *query,
			uint64_t (*weigh)(const void *item, const void *data), const void *data);

void tr_report_add_latencies(tr_report *report, const struct tr_profile *profile,
			     const struct tr_report_query *query);
void tr_report_add_usage(tr_report *report, const struct tr_profile *profile,
			 const struct tr_report_query *query);
void tr_report_add_counts(tr_report *report, const struct tr_profile *profile);
void tr_report_add_messages(tr_report *report, const struct tr_profile *profile);
void tr_report_add_owners(tr_report *report, const struct tr_profile *profile);
void tr_report_add_series(tr_report *report, const struct tr_profile *profile);
void tr_report_add_counters(tr_report *report, const struct tr_profile *profile);
void tr_report_add_note(tr_report *report, const char *format, ...) G_GNUC_PRINTF(2, 3);
void tr_report_note_unfinished(tr_report *report, const struct tr_profile *profile);
/* What a reader must know about the other sections, so it comes last. */
void tr_report_add_notes(tr_report *report, const struct tr_profile *profile);
