/* SPDX-License-Identifier: MIT */
/* A run's summary as a flat list of checks, from which each of its outputs is written. */
#pragma once

#include "base/json.h"

/* One check, with where it belongs. All is lent by the summary. */
struct tr_lab_case {
	const char *board, *job, *name, *status, *message;
	int repetition;	     /* 0 for a comparison with the baseline */
	json_object *check;  /* or the comparison */
	json_object *result; /* NULL for a comparison */
};

/* In the summary's order, with each board's comparisons after its jobs. */
GArray *tr_lab_cases_new(json_object *summary);
/* "latency #2", or "latency" for a comparison. */
char *tr_lab_case_title_new(const struct tr_lab_case *item);
/* The sentences of its `why`, its regressions, or its error's remedy; perhaps none. */
GStrv tr_lab_case_details_new(const struct tr_lab_case *item);
bool tr_lab_case_is_bad(const struct tr_lab_case *item);

/* "3 passed, 1 failed, 2 errors". */
char *tr_lab_counts_new(json_object *summary);

/* Text for XML or HTML, in an element or an attribute. */
void tr_lab_append_markup(GString *out, const char *text);
