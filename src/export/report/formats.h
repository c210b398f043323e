/* SPDX-License-Identifier: MIT */
/* A report (query/report/report.h), written for people and for other programs. */
#pragma once

#include "query/compare/compare.h"
#include "query/report/report.h"

#include <stdio.h>

/* One of the files that a trace consists of. */
struct tr_report_file {
	const char *path;
	int64_t bytes;
	const char *sha256;
	const char *manifest; /* "same", "differs" or "unlisted"; NULL for a bare trace */
	char *note;	      /* a sentence for the reader, unless it is as it was recorded */
};

/* Hashes the trace's files, which makes a report a timing record. */
GPtrArray *tr_report_files_new(struct tr_trace *trace, const struct tr_wait *wait,
			       GError **error) TR_MUST_CHECK;
/* The report's notes and then those on the files, which may be NULL. The sentences are lent. */
GPtrArray *tr_report_notes_new(const tr_report *report, const GPtrArray *files);

struct tr_report_style {
	bool markdown; /* or else text for a terminal */
	int columns;   /* of the terminal */
	bool colour;
	size_t top; /* the most rows in a table; 0 for all */
	enum tr_report_sort sort;
	const GPtrArray *files; /* for Markdown and CSV */
};

void tr_report_append_page(GString *out, const tr_report *report,
			   const struct tr_report_style *style);

void tr_compare_append_page(GString *out, const tr_comparison *comparison,
			    const struct tr_report_style *style);

/* All sections as one table, in nanoseconds. Returns how many items style->top left out. */
size_t tr_report_append_csv(GString *out, const tr_report *report,
			    const struct tr_report_style *style);

/* "on-cpu", "off-cpu", "event", "graph", by enum tr_stack_kind. */
extern const char *const tr_report_stack_kinds[];

/*
 * One line for each stack of that kind; NULL is the first kind that the report has.
 * Stacks on a CPU are those of `profile`, which is NULL only if the report has none.
 */
struct tr_report_profile;
bool tr_report_append_folded(GString *out, const tr_report *report, const char *kind,
			     const struct tr_report_profile *profile, GError **error) TR_MUST_CHECK;

/* The lines that end a recording: events, loss, the top hot spots, and the command to type next. */
void tr_report_print_summary(FILE *out, const tr_report *report, int columns);
