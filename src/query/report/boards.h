/* SPDX-License-Identifier: MIT */
/*
 * The report of several boards is made of one for each. Its own lists lend their rows, so that
 * whatever ranks or judges rows sees those of all boards.
 */
#pragma once

#include "query/report/report.h"

struct tr_report_board {
	tr_report *report;
	unsigned int machine;
	const char *aligned_by; /* how its clock was converted; NULL for the one that is not */
	int64_t error_ns;	/* of that */
};

struct tr_report_boards {
	GPtrArray *all; /* of struct tr_report_board; those that a selection misses are left out */
	int64_t clock_error_ns;
	const char *clock_text;
	GPtrArray *notes;   /* on the whole; the report's own have those of each board too */
	GHashTable *by_row; /* the board's name */
};

tr_report *tr_report_join_new(struct tr_trace *trace, const struct tr_report_query *query,
			      const struct tr_wait *wait, GError **error) TR_MUST_CHECK;
/* Makes the lists again, after rows were added to a board's. */
void tr_report_join_rows(tr_report *report);
void tr_report_boards_free(struct tr_report_boards *boards);

static inline const struct tr_report_board *tr_report_get_board(const tr_report *report, size_t i)
{
	return report->boards && i < report->boards->all->len ? report->boards->all->pdata[i] :
								NULL;
}

/* NULL unless the report joins several. */
static inline const char *tr_report_get_row_board(const tr_report *report, const void *row)
{
	return report->boards ? g_hash_table_lookup(report->boards->by_row, row) : NULL;
}
