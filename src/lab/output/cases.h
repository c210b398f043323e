/* SPDX-License-Identifier: MIT */
/* A run's summary as a flat list of checks, from which each of its outputs is written. */
#pragma once

#include "lab/documents.h"

/* One check, with where it belongs. All is lent by the summary. */
struct tr_lab_case {
	const char *board, *job;
	const struct tr_lab_check *check;
	const tr_lab_result *result; /* NULL for a comparison with the baseline */
};

/* In the summary's order, with each board's comparisons after its jobs. */
GArray *tr_lab_cases_new(const tr_lab_summary *summary);
/* "latency #2", or "latency" for a comparison. */
char *tr_lab_case_title_new(const struct tr_lab_case *item);
/* The sentences of its diagnosis and `why`, its regressions, or its error's remedy; perhaps none.
 */
GStrv tr_lab_case_details_new(const struct tr_lab_case *item);
bool tr_lab_case_is_bad(const struct tr_lab_case *item);
/* Whether it is the check of the recording itself, which stands for its job. */
bool tr_lab_case_is_first(const struct tr_lab_case *item);

/* "3 passed, 1 failed, 2 errors". */
char *tr_lab_counts_new(const tr_lab_summary *summary);

/* Text for XML or HTML, in an element or an attribute. */
void tr_lab_append_markup(GString *out, const char *text);
