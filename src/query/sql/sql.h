/* A trace as SQLite tables, which docs/sql.md describes. */
#pragma once

#include "index/index.h"

/* Writes every table to `path`, an empty file, which is of no use after a failure. */
bool tr_export_sqlite(const tr_index *index, const char *path, uint64_t *events,
		      const struct tr_wait *wait, GError **error) TR_MUST_CHECK;

typedef struct tr_query tr_query;

enum tr_value_type { TR_VALUE_NULL, TR_VALUE_NUMBER, TR_VALUE_TEXT };

/* Prepares one SELECT. Borrows the index and `wait`. */
struct tr_query *tr_query_new(const tr_index *index, const char *sql, const struct tr_wait *wait,
			      GError **error) TR_MUST_CHECK;
void tr_query_free(struct tr_query *query);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_query, tr_query_free)

int tr_query_get_column_count(const struct tr_query *query);
const char *tr_query_get_column_name(const struct tr_query *query, int column);

bool tr_query_step(struct tr_query *query, bool *has_row, GError **error) TR_MUST_CHECK;
/* Replaces `text` with a value of the current row. A number is valid JSON; a blob is in hex. */
enum tr_value_type tr_query_get_value(struct tr_query *query, int column, GString *text);
