/* Shared by the files of this folder. */
#pragma once

#include "query/sql/sql.h"

#include <sqlite3.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)

#define TR_EVENTS_COLUMNS                                                                            \
	"ts_ns INTEGER, seq INTEGER, cpu INTEGER, tid INTEGER, event TEXT, kind TEXT, buffer TEXT, " \
	"text TEXT, fields TEXT, stack TEXT"

/* Each table of a trace of several machines ends with this column. */
static inline const char *tr_board_column(const tr_index *index)
{
	return index->board ? ", board TEXT" : "";
}

typedef struct tr_database {
	sqlite3 *db;
	const tr_index *index;	/* of the first machine */
	struct tr_trace *trace; /* with all machines */
	const struct tr_wait *wait;
	uint64_t copied; /* a bit for each table of spans that has a copy */
	GError *error;	 /* why a callback made SQLite give up */
} tr_database;

/* With the small tables. An empty path gives a private database, which spills to a temporary file.
 */
bool tr_database_open(struct tr_database *database, const char *path, const tr_index *index,
		      const struct tr_wait *wait, GError **error) TR_MUST_CHECK;
void tr_database_close(struct tr_database *database);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(tr_database, tr_database_close)

bool tr_database_run(struct tr_database *database, const char *sql, GError **error) TR_MUST_CHECK;
/* Reports the failure of the last SQLite call, and returns false. */
bool tr_database_fail(struct tr_database *database, GError **error);

/* facts.c */
bool tr_database_fill_facts(struct tr_database *database, GError **error) TR_MUST_CHECK;

/* spans.c: declares, in the schema "main" or "temp", tables that read the index. */
bool tr_database_add_spans(struct tr_database *database, const char *schema,
			   GError **error) TR_MUST_CHECK;
/*
 * Copies those to real tables in the other schema: all of them, or with `plan`, the text of a
 * query's plan, those that it looks up by the values of another table.
 */
bool tr_database_copy_spans(struct tr_database *database, const char *from, const char *to,
			    const char *plan, GError **error) TR_MUST_CHECK;

/* percentile.c */
bool tr_database_add_percentiles(struct tr_database *database, GError **error) TR_MUST_CHECK;

/* bounds.c: the conditions on a table's first column, its time. SQLite checks them again. */
enum { TR_BOUND_FROM = 1, TR_BOUND_TO = 2, TR_BOUND_AT = 4, TR_BOUND_END = 8 };

/* Asks for them, sets their bits in info->idxNum, and returns how many there are. */
int tr_bounds_claim(sqlite3_index_info *info);
void tr_bounds_read(int bits, sqlite3_value **values, uint64_t *from_ns, uint64_t *to_ns);

/* events.c: a table that reads the trace as it is scanned. */
bool tr_database_add_events(struct tr_database *database, const char *name,
			    GError **error) TR_MUST_CHECK;
/* Makes `samples`, as a "VIEW" or a "TABLE", from the one that was added under that name. */
bool tr_database_add_samples(struct tr_database *database, const char *what, const char *events,
			     GError **error) TR_MUST_CHECK;
