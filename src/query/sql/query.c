/* Somebody else's SQL, which may read the trace's tables and nothing more. */
#include "query/sql/database.h"

#include <math.h>

#define MAX_QUERY_BYTES (64 << 10)
#define MAX_VALUE_BYTES (16 << 20)
#define MAX_COLUMNS 256
#define PLAN_DETAIL_COLUMN 3
#define IS_QUERY_PLAN 2

struct tr_query {
	struct tr_database database;
	sqlite3_stmt *statement;
};

static int authorise(void *data, int action, const char *first, const char *second,
		     const char *schema, const char *view)
{
	bool allowed = false;

	switch (action) {
	case SQLITE_READ:
	case SQLITE_SELECT:
	case SQLITE_RECURSIVE:
		return SQLITE_OK;
	case SQLITE_FUNCTION:
		allowed = !g_str_equal(second, "load_extension") &&
			  !g_str_equal(second, "fts3_tokenizer");
		break;
	case SQLITE_PRAGMA:
		allowed = g_ascii_strcasecmp(first, "table_info") == 0;
		break;
	case SQLITE_UPDATE:
		/* SQLite asks this as it declares a virtual table. It writes nothing. */
		allowed = g_str_equal(first, "sqlite_master");
		break;
	default:
		break;
	}
	return allowed ? SQLITE_OK : SQLITE_DENY;
}

static bool refuse(GError **error)
{
	tr_fail(error, TR_ERROR_USAGE, "a query can only read the trace's tables");
	return tr_remedy(error, "to change them, save them with tracerec export --format sqlite");
}

/* SQLite does not say what its limits are. */
static bool fail(struct tr_query *query, GError **error)
{
	sqlite3 *db = query->database.db;

	if (sqlite3_errcode(db) == SQLITE_TOOBIG)
		return tr_fail(error, TR_ERROR_USAGE,
			       "the query makes a value larger than the limit of %d MiB",
			       MAX_VALUE_BYTES >> 20);
	if (g_str_has_prefix(sqlite3_errmsg(db), "too many columns"))
		return tr_fail(error, TR_ERROR_USAGE,
			       "the query has more than the limit of %d columns", MAX_COLUMNS);
	return tr_database_fail(&query->database, error);
}

static bool prepare(struct tr_query *query, const char *sql, GError **error)
{
	sqlite3 *db = query->database.db;
	g_autoptr(sqlite3_stmt) another = NULL;
	int status = sqlite3_prepare_v2(db, sql, -1, &query->statement, &sql);

	if (status == SQLITE_AUTH || !sqlite3_stmt_readonly(query->statement) ||
	    (query->statement && !sqlite3_column_count(query->statement)))
		return refuse(error);
	if (status != SQLITE_OK) {
		bool no_such = g_str_has_prefix(sqlite3_errmsg(db), "no such");

		fail(query, error);
		return no_such &&
		       tr_remedy(error, "leave the query out to list the tables and their columns");
	}
	if (!query->statement)
		return tr_fail(error, TR_ERROR_USAGE, "the query is empty");
	if (sqlite3_prepare_v2(db, sql, -1, &another, NULL) != SQLITE_OK || another)
		return tr_fail(error, TR_ERROR_USAGE, "give one statement at a time");
	return true;
}

/* One who asks for a query's plan must see the same copies that the query would get. */
static char *plan_new(sqlite3 *db, sqlite3_stmt *statement)
{
	bool is_plan = sqlite3_stmt_isexplain(statement) == IS_QUERY_PLAN;
	g_autofree char *explain =
		g_strconcat(is_plan ? "" : "EXPLAIN QUERY PLAN ", sqlite3_sql(statement), NULL);
	g_autoptr(sqlite3_stmt) steps = NULL;
	GString *plan = g_string_new(NULL);

	sqlite3_prepare_v2(db, explain, -1, &steps, NULL);
	while (steps && sqlite3_step(steps) == SQLITE_ROW)
		g_string_append_printf(plan, "%s\n",
				       sqlite3_column_text(steps, PLAN_DETAIL_COLUMN));
	return g_string_free(plan, false);
}

/*
 * A copy in "temp" hides the table in "main", and SQLite can make an index on it. It may then
 * choose to look up another table instead, so this goes on until the plan needs no more copies.
 */
static bool prepare_with_copies(struct tr_query *query, const char *sql, GError **error)
{
	struct tr_database *database = &query->database;
	uint64_t copied;

	do {
		g_autofree char *plan = NULL;

		copied = database->copied;
		g_clear_pointer(&query->statement, sqlite3_finalize);
		sqlite3_set_authorizer(database->db, authorise, NULL);
		if (!prepare(query, sql, error))
			return false;
		plan = plan_new(database->db, query->statement);

		sqlite3_set_authorizer(database->db, NULL, NULL);
		if (!tr_database_copy_spans(database, "main", "temp", plan, error))
			return false;
	} while (database->copied != copied);

	g_clear_pointer(&query->statement, sqlite3_finalize);
	if (!tr_database_run(database, "PRAGMA query_only = ON", error))
		return false;
	sqlite3_set_authorizer(database->db, authorise, NULL);
	return prepare(query, sql, error);
}

struct tr_query *tr_query_new(const tr_index *index, const char *sql, const struct tr_wait *wait,
			      GError **error)
{
	g_autoptr(tr_query) query = g_new0(struct tr_query, 1);
	struct tr_database *database = &query->database;

	if (strlen(sql) > MAX_QUERY_BYTES) {
		tr_fail(error, TR_ERROR_USAGE, "the query is longer than %d KiB",
			MAX_QUERY_BYTES >> 10);
		return NULL;
	}
	if (!tr_database_open(database, "", index, wait, error) ||
	    !tr_database_add_spans(database, "main", error) ||
	    !tr_database_add_percentiles(database, error) ||
	    !tr_database_add_events(database, "events", error) ||
	    !tr_database_add_samples(database, "VIEW", "events", error))
		return NULL;

	/* The first use of the table declares it, which the authoriser would refuse. */
	if (!tr_database_run(database, "SELECT 1 FROM events LIMIT 0", error))
		return NULL;

	sqlite3_limit(database->db, SQLITE_LIMIT_ATTACHED, 0);
	sqlite3_limit(database->db, SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES);
	sqlite3_limit(database->db, SQLITE_LIMIT_COLUMN, MAX_COLUMNS);
	sqlite3_db_config(database->db, SQLITE_DBCONFIG_ENABLE_LOAD_EXTENSION, 0, NULL);
	/* A mistyped "column" must be an error, not a string. */
	sqlite3_db_config(database->db, SQLITE_DBCONFIG_DQS_DML, 0, NULL);

	return prepare_with_copies(query, sql, error) ? g_steal_pointer(&query) : NULL;
}

void tr_query_free(struct tr_query *query)
{
	if (!query)
		return;

	sqlite3_finalize(query->statement);
	tr_database_close(&query->database);
	g_free(query);
}

int tr_query_get_column_count(const struct tr_query *query)
{
	return sqlite3_column_count(query->statement);
}

const char *tr_query_get_column_name(const struct tr_query *query, int column)
{
	const char *name = sqlite3_column_name(query->statement, column);

	return name ? name : "";
}

bool tr_query_step(struct tr_query *query, bool *has_row, GError **error)
{
	int status = sqlite3_step(query->statement);

	*has_row = status == SQLITE_ROW;
	if (status == SQLITE_AUTH)
		return refuse(error);
	return *has_row || status == SQLITE_DONE || fail(query, error);
}

enum tr_value_type tr_query_get_value(struct tr_query *query, int column, GString *text)
{
	sqlite3_stmt *row = query->statement;
	int type = sqlite3_column_type(row, column);
	const unsigned char *bytes;

	g_string_truncate(text, 0);
	if (type == SQLITE_FLOAT && !isfinite(sqlite3_column_double(row, column)))
		type = SQLITE_TEXT;

	bytes = sqlite3_column_text(row, column);
	if (!bytes)
		return TR_VALUE_NULL;

	if (type != SQLITE_BLOB)
		g_string_append(text, (const char *)bytes);
	for (int i = 0; type == SQLITE_BLOB && i < sqlite3_column_bytes(row, column); i++)
		g_string_append_printf(text, "%02x", bytes[i]);
	return type == SQLITE_INTEGER || type == SQLITE_FLOAT ? TR_VALUE_NUMBER : TR_VALUE_TEXT;
}
