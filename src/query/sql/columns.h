/* SPDX-License-Identifier: MIT */
/* Which tables of spans there are, and what their columns hold. */
#pragma once

#include "query/sql/database.h"

#define TR_MAX_SPAN_COLUMNS 20

struct tr_span_table {
	const char *name;
	uint64_t kinds;
	const struct tr_track_type *type; /* of a table that has one kind, with its arguments */
	bool with_cut_spans;
	uint8_t columns[TR_MAX_SPAN_COLUMNS];
	int n_columns;
	int kind_column; /* -1 if it has none */
};

/* Of struct tr_span_table. The first column of each is the time at which a span starts. */
GArray *tr_span_tables_new(void);
/* "start_ns INTEGER, dur_ns INTEGER, ..." */
char *tr_span_table_columns_new(const struct tr_span_table *table);
void tr_span_table_get_value(const struct tr_span_table *table, int column, const tr_index *index,
			     const struct tr_span *span, sqlite3_context *result);
