/* SPDX-License-Identifier: MIT */
/* Headings, facts and tables, laid out for a terminal or as Markdown. All text is escaped here. */
#pragma once

#include "base/units.h"
#include "export/report/formats.h"

struct tr_page {
	GString *out;
	struct tr_report_style style;
	bool incomplete; /* headings are marked */
	bool is_nested;	 /* headings lie under that of a board */
	size_t left_out; /* rows that the next table has beyond those that it is given */
};

enum tr_column_type {
	TR_COLUMN_TEXT,
	TR_COLUMN_OWNER,
	TR_COLUMN_ID,
	TR_COLUMN_COUNT,
	TR_COLUMN_SIZE, /* in bytes */
	TR_COLUMN_DURATION,
	TR_COLUMN_TIME,
	TR_COLUMN_PERCENT,
	TR_COLUMN_NUMBER,
	TR_COLUMN_HISTOGRAM,
};

/* A table's columns end with a NULL title. A column in which no row has a value is left out. */
struct tr_column {
	const char *title;
	int rank; /* where the terminal is too narrow, the highest go first; 0 never goes */
	enum tr_column_type type;
	size_t offset;				     /* of the member of a row that it shows */
	void (*text)(GString *out, const void *row); /* or else what makes its cells */
};

/* The C type of the member that each type of column shows. */
#define TR_MEMBER_TEXT const char *
#define TR_MEMBER_OWNER enum tr_owner
#define TR_MEMBER_ID int64_t
#define TR_MEMBER_COUNT int64_t
#define TR_MEMBER_DURATION int64_t
#define TR_MEMBER_TIME int64_t
#define TR_MEMBER_PERCENT double
#define TR_MEMBER_NUMBER double
#define TR_MEMBER_HISTOGRAM struct tr_report_histogram

/* A column that shows a member of `struct row`. One of another type does not compile. */
#define TR_SHOW(what, row, member)                                                               \
	.type = TR_COLUMN_##what, .offset = _Generic(((struct row *)0)->member, TR_MEMBER_##what \
						     : offsetof(struct row, member))
/* A column whose cells a function makes. */
#define TR_MAKE(what, function) .type = TR_COLUMN_##what, .text = (function)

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

/* Appends the value, if there is one, with `before` unless it is the first. */
void tr_append_known(GString *out, const char *before, const char *value);
/* "1,234,567". */
struct tr_short_text tr_count_text(int64_t count);

/* The sections of a page. */
void tr_page_add_header(struct tr_page *page, const tr_report *report);
/* The header and every measurement of one board. It then sets the page to show lists whole. */
void tr_page_add_sections(struct tr_page *page, const tr_report *report);
/* For a report of several: a line on each board and on their clocks; and all their sections. */
void tr_page_add_boards(struct tr_page *page, const tr_report *report);
void tr_page_add_each_board(struct tr_page *page, const tr_report *report);
void tr_page_add_loss(struct tr_page *page, const struct tr_loss *loss);
/* The own threads, and the worst cases among the others. */
void tr_page_add_worst(struct tr_page *page, const tr_report *report);
/* The sums of args and the processes of a kind's latencies, if it has any. */
void tr_page_add_breakdown(struct tr_page *page, const struct tr_track_type *kind,
			   const GPtrArray *latencies);
/* Latencies in the order of time, with bars. Fails unless each has one case. */
bool tr_page_add_sequence(struct tr_page *page, const struct tr_track_type *kind,
			  const GPtrArray *latencies);
void tr_page_add_counts(struct tr_page *page, const tr_report *report);
void tr_page_add_periodic(struct tr_page *page, const tr_report *report);
/* A line for the thread that missed the most deadlines, if any did. */
void tr_page_add_missed(struct tr_page *page, const tr_report *report);
void tr_page_add_counters(struct tr_page *page, const tr_report *report);
void tr_page_add_messages(struct tr_page *page, const tr_report *report);
void tr_page_add_stacks(struct tr_page *page, const tr_report *report);
/* The command with the trace's path quoted, on a line that is never broken. */
void tr_page_add_next(struct tr_page *page, const char *label, const char *command,
		      const char *path, const char *options);
