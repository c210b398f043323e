/* SPDX-License-Identifier: MIT */
/* Headings, facts and tables, laid out for a terminal or as Markdown. All text is escaped here. */
#pragma once

#include "base/units.h"
#include "export/report/formats.h"

struct tr_page {
	GString *out;
	struct tr_report_style style;
	bool incomplete; /* headings are marked */
	size_t left_out; /* rows that the next table has beyond those that it is given */
};

enum tr_column_type {
	TR_COLUMN_TEXT,
	TR_COLUMN_ID,
	TR_COLUMN_COUNT,
	TR_COLUMN_DURATION,
	TR_COLUMN_TIME,
	TR_COLUMN_PERCENT,
	TR_COLUMN_NUMBER,
	TR_COLUMN_HISTOGRAM,
};

/* A table's columns end with a NULL title. A column in which no row has a value is left out. */
struct tr_column {
	const char *title;
	const char *key;
	enum tr_column_type type;
	int rank; /* where the terminal is too narrow, the highest go first; 0 never goes */
	void (*text)(GString *out, json_object *row); /* instead of the key */
};

void tr_page_heading(struct tr_page *page, const char *title);
void tr_page_fact(struct tr_page *page, const char *label, const char *format, ...)
	G_GNUC_PRINTF(3, 4);
/* A fact that the reader must not miss. */
void tr_page_alert(struct tr_page *page, const char *label, const char *format, ...)
	G_GNUC_PRINTF(3, 4);
/* An indented remark. */
void tr_page_line(struct tr_page *page, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Says how many of `total` rows were not shown, if any. */
void tr_page_rest(struct tr_page *page, size_t shown, size_t total);

/* A heading and the first rows; nothing at all if there are none. A NULL title continues. */
void tr_page_table(struct tr_page *page, const char *title, const struct tr_column *columns,
		   const GPtrArray *rows);

/* The items of an array, lent. */
GPtrArray *tr_page_rows_new(json_object *array);

/* "1,234,567". */
struct tr_short_text tr_count_text(int64_t count);

/* The sections of a page. */
void tr_page_add_header(struct tr_page *page, json_object *report);
void tr_page_add_loss(struct tr_page *page, json_object *loss);
/* From a summary: the own threads, and the worst cases among the others. */
void tr_page_add_worst(struct tr_page *page, json_object *summary);
void tr_page_add_provenance(struct tr_page *page, json_object *report);
void tr_page_add_stacks(struct tr_page *page, json_object *report);
/* The command with the trace's path quoted, on a line that is never broken. */
void tr_page_add_next(struct tr_page *page, const char *label, const char *command,
		      const char *path, const char *options);
