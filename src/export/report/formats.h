/* SPDX-License-Identifier: MIT */
/* A report's document (query/report/report.h), written for people and for other programs. */
#pragma once

#include "base/json.h"
#include "trace/trace.h"

#include <stdio.h>

struct tr_report_style {
	bool markdown; /* or else text for a terminal */
	int columns;   /* of the terminal */
	bool colour;
	size_t top;	  /* the most rows in a table; 0 for all */
	const char *sort; /* one of tr_report_sorts, or NULL */
};

void tr_report_append_page(GString *out, json_object *report, const struct tr_report_style *style);

/* The result of tr_compare(), as text or Markdown. */
void tr_compare_append_page(GString *out, json_object *result, const struct tr_report_style *style);

/* All sections as one table, in nanoseconds. Returns how many items style->top left out. */
size_t tr_report_append_csv(GString *out, json_object *report, const struct tr_report_style *style);

/* "on-cpu", "off-cpu", "event". */
extern const char *const tr_report_stack_kinds[];

/* One line for each stack of that kind; NULL is the first kind that the report has. */
bool tr_report_append_folded(GString *out, json_object *report, const char *kind,
			     GError **error) TR_MUST_CHECK;

/* Hashes the trace's files into "files", which makes the report a timing record. */
bool tr_report_add_files(json_object *report, const struct tr_trace *trace,
			 const struct tr_wait *wait, GError **error) TR_MUST_CHECK;

/* The lines that end a recording, from tr_report_summary_new(), with the command to type next. */
void tr_report_print_summary(FILE *out, json_object *summary, int columns);
