/* Shared by the files of this folder. */
#pragma once

#include "query/sql/sql.h"

#include <sqlite3.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)

#define TR_EVENTS_COLUMNS                                                                            \
	"ts_ns INTEGER, seq INTEGER, cpu INTEGER, tid INTEGER, event TEXT, kind TEXT, buffer TEXT, " \
	"text TEXT, fields TEXT, stack TEXT"

/* The tables that take long to fill, as bits. */
#define TR_ALL_TABLES 0xfu

typedef struct tr_database {
	sqlite3 *db;
	struct tr_trace *trace;
	const struct tr_wait *wait;
	GError *error; /* why a callback made SQLite give up */
} tr_database;

/* With empty tables. An empty path gives a private database, which spills to a temporary file. */
bool tr_database_open(struct tr_database *database, const char *path, struct tr_trace *trace,
		      const struct tr_wait *wait, GError **error) TR_MUST_CHECK;
void tr_database_close(struct tr_database *database);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(tr_database, tr_database_close)

bool tr_database_run(struct tr_database *database, const char *sql, GError **error) TR_MUST_CHECK;
/* Reports the failure of the last SQLite call, and returns false. */
bool tr_database_fail(struct tr_database *database, GError **error);

/* fill.c. The bit is 0 for a table that is always filled. */
unsigned int tr_table_get_bit(const char *name);
bool tr_database_fill(struct tr_database *database, struct tr_cursor *cursor, unsigned int wanted,
		      GError **error) TR_MUST_CHECK;

/* events.c: a table that reads the trace as it is scanned. */
bool tr_database_add_events(struct tr_database *database, const char *name,
			    GError **error) TR_MUST_CHECK;
