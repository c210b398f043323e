/* SPDX-License-Identifier: MIT */
/* A run's summary (schemas/lab.schema.json) in the forms that people and other programs read. */
#pragma once

#include "lab/folder.h"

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

void tr_lab_append_text(GString *out, json_object *summary, int columns);
void tr_lab_append_markdown(GString *out, json_object *summary);
void tr_lab_append_junit(GString *out, json_object *summary);
/* As signals for a LAVA test shell's output, or else as lines for send-to-lava.sh. */
void tr_lab_append_lava(GString *out, json_object *summary, bool signals);
/* Plots each budget over the runs that lie beside this one. */
void tr_lab_append_index(GString *out, const tr_lab_folder *folder, json_object *summary);

/* Text for XML or HTML, in an element or an attribute. */
void tr_lab_append_markup(GString *out, const char *text);

/* Writes them all into the run's folder. */
bool tr_lab_write_forms(const tr_lab_folder *folder, json_object *summary,
			GError **error) TR_MUST_CHECK;
