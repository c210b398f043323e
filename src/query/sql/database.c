#include "query/sql/database.h"

#include "base/embedded.h"

#define STEPS_BETWEEN_CHECKS 20000

static int check_wait(void *data)
{
	struct tr_database *database = data;

	return database->error || !tr_wait_check(database->wait, &database->error);
}

bool tr_database_fail(struct tr_database *database, GError **error)
{
	int code = sqlite3_errcode(database->db);
	bool is_host = code == SQLITE_IOERR || code == SQLITE_FULL || code == SQLITE_CANTOPEN ||
		       code == SQLITE_NOMEM;

	if (database->error)
		g_propagate_error(error, g_steal_pointer(&database->error));
	else if (is_host)
		tr_fail(error, TR_ERROR_IO, "cannot store the tables: %s",
			sqlite3_errmsg(database->db));
	else
		tr_fail(error, TR_ERROR_USAGE, "the query failed: %s",
			sqlite3_errmsg(database->db));
	return false;
}

bool tr_database_run(struct tr_database *database, const char *sql, GError **error)
{
	return sqlite3_exec(database->db, sql, NULL, NULL, NULL) == SQLITE_OK ||
	       tr_database_fail(database, error);
}

bool tr_database_open(struct tr_database *database, const char *path, const tr_index *index,
		      const struct tr_wait *wait, GError **error)
{
	*database = (struct tr_database){ .index = index, .trace = index->whole, .wait = wait };
	if (sqlite3_open_v2(path, &database->db,
			    SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX,
			    NULL) != SQLITE_OK)
		return tr_database_fail(database, error);

	sqlite3_progress_handler(database->db, STEPS_BETWEEN_CHECKS, check_wait, database);
	/* A database that fails to be built is thrown away whole. */
	return tr_database_run(database, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF",
			       error) &&
	       tr_database_run(database, tr_embedded_get("src/query/sql/tables.sql"), error) &&
	       (!index->board ||
		tr_database_run(database, tr_embedded_get("src/query/sql/boards.sql"), error)) &&
	       tr_database_fill_facts(database, error);
}

void tr_database_close(struct tr_database *database)
{
	sqlite3_close(database->db);
	g_clear_error(&database->error);
}

bool tr_export_sqlite(const tr_index *index, const char *path, uint64_t *events,
		      const struct tr_wait *wait, GError **error)
{
	/* SQLite gives some relative names, such as "file:x", a meaning of its own. */
	g_autofree char *absolute = g_canonicalize_filename(path, NULL);
	g_autofree char *copy_events =
		g_strdup_printf("CREATE TABLE events(" TR_EVENTS_COLUMNS "%s);"
				"INSERT INTO events SELECT * FROM trace",
				tr_board_column(index));
	g_auto(tr_database) database = { 0 };

	if (!tr_database_open(&database, absolute, index, wait, error) ||
	    !tr_database_add_spans(&database, "temp", error) ||
	    !tr_database_copy_spans(&database, "temp", "main", NULL, error) ||
	    !tr_database_add_events(&database, "trace", error) ||
	    !tr_database_run(&database, copy_events, error))
		return false;

	*events = sqlite3_changes64(database.db);
	return tr_database_add_samples(&database, "TABLE", "trace", error);
}
