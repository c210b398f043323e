/* The events as a virtual table: nothing is stored, and only the columns in use are decoded. */
#include "base/text.h"
#include "query/json-text.h"
#include "query/sql/database.h"
#include "trace/samples.h"

#include <inttypes.h>

/* In the order of TR_EVENTS_COLUMNS, and then a hidden one. */
enum column { TS_NS, SEQ, CPU, TID, EVENT, KIND, BUFFER, TEXT, FIELDS, STACK, PERIOD, BOARD };

struct table {
	sqlite3_vtab base;
	struct tr_database *database;
};

struct scan {
	sqlite3_vtab_cursor base;
	struct tr_database *database;
	struct tr_cursor *cursor;
	struct tr_batch batch;
	size_t next;
	const struct tr_event *event; /* NULL at the end */
	int32_t tid;
	uint64_t to_ns;
	uint64_t last_ns;
	int64_t seq; /* among the events at that time */
	GString *text, *scratch;
	int32_t running[][TR_MAX_CPUS]; /* by machine */
};

static int connect_table(sqlite3 *db, void *database, int argc, const char *const *argv,
			 sqlite3_vtab **made, char **message)
{
	/* SQLite joins the scans of an OR by key, which must not depend on where a scan began. */
	g_autofree char *sql =
		g_strdup_printf("CREATE TABLE x(" TR_EVENTS_COLUMNS
				", period INTEGER HIDDEN%s, PRIMARY KEY(ts_ns, seq)) WITHOUT ROWID",
				tr_board_column(((struct tr_database *)database)->index));
	int status = sqlite3_declare_vtab(db, sql);
	struct table *table;

	if (status != SQLITE_OK)
		return status;

	table = g_new0(struct table, 1);
	table->database = database;
	*made = &table->base;
	return SQLITE_OK;
}

static int disconnect_table(sqlite3_vtab *table)
{
	g_free(table);
	return SQLITE_OK;
}

static int best_index(sqlite3_vtab *base, sqlite3_index_info *info)
{
	const struct tr_trace *trace = ((struct table *)base)->database->trace;
	int arguments = tr_bounds_claim(info);
	bool narrow;

	/* Only a short stretch of a trace that can seek is fit to be a join's inner loop. */
	narrow =
		tr_trace_get_info(trace)->seekable && info->idxNum >= (TR_BOUND_FROM | TR_BOUND_TO);
	info->estimatedCost = narrow ? 1e3 : 1e12 / (1 + arguments);
	info->estimatedRows = narrow ? 100 : 100000;
	info->orderByConsumed =
		info->nOrderBy == 1 && info->aOrderBy->iColumn == TS_NS && !info->aOrderBy->desc;
	return SQLITE_OK;
}

static int open_scan(sqlite3_vtab *table, sqlite3_vtab_cursor **made)
{
	struct tr_database *database = ((struct table *)table)->database;
	struct scan *scan =
		g_malloc0(sizeof(*scan) + database->index->n_machines * sizeof(scan->running[0]));

	scan->database = database;
	scan->text = g_string_new(NULL);
	scan->scratch = g_string_new(NULL);
	*made = &scan->base;
	return SQLITE_OK;
}

static int close_scan(sqlite3_vtab_cursor *base)
{
	struct scan *scan = (struct scan *)base;

	tr_cursor_free(scan->cursor);
	g_string_free(scan->text, true);
	g_string_free(scan->scratch, true);
	g_free(scan);
	return SQLITE_OK;
}

static int next_event(sqlite3_vtab_cursor *base)
{
	struct scan *scan = (struct scan *)base;

	do {
		if (scan->next == scan->batch.count) {
			scan->next = 0;
			scan->event = NULL;
			if (!tr_cursor_next(scan->cursor, &scan->batch, &scan->database->error))
				return SQLITE_ERROR;
			if (!scan->batch.count)
				return SQLITE_OK;
		}
		scan->event = &scan->batch.events[scan->next++];
		scan->tid = tr_event_follow_cpu(scan->event, scan->running[scan->event->machine]);
	} while (tr_event_is_derived(scan->event));

	scan->seq = scan->event->ts_ns == scan->last_ns ? scan->seq + 1 : 0;
	scan->last_ns = scan->event->ts_ns;
	if (scan->event->ts_ns > scan->to_ns)
		scan->event = NULL;
	return SQLITE_OK;
}

static int start_scan(sqlite3_vtab_cursor *base, int bounds, const char *unused, int argc,
		      sqlite3_value **argv)
{
	struct scan *scan = (struct scan *)base;
	struct tr_database *database = scan->database;
	uint64_t from_ns;

	tr_bounds_read(bounds, argv, &from_ns, &scan->to_ns);
	scan->last_ns = UINT64_MAX;
	for (unsigned int machine = 0; machine < database->index->n_machines; machine++) {
		for (size_t cpu = 0; cpu < TR_MAX_CPUS; cpu++)
			scan->running[machine][cpu] = TR_NO_TID;
	}
	scan->next = scan->batch.count = 0;
	tr_cursor_free(scan->cursor);
	scan->cursor = tr_cursor_new(database->trace,
				     tr_trace_get_info(database->trace)->seekable ? from_ns : 0,
				     database->wait, &database->error);
	return scan->cursor ? next_event(base) : SQLITE_ERROR;
}

static int is_at_end(sqlite3_vtab_cursor *base)
{
	return !((struct scan *)base)->event;
}

static void append_stack(struct scan *scan)
{
	const struct tr_frame *frames;
	size_t count = tr_cursor_get_frames(scan->cursor, scan->event, &frames);

	for (size_t i = 0; i < count; i++) {
		g_string_append_c(scan->text, i ? ',' : '[');
		if (frames[i].symbol)
			tr_string_append_json(scan->text, frames[i].symbol);
		else
			g_string_append_printf(scan->text, "\"0x%" PRIx64 "\"", frames[i].address);
	}
	g_string_append(scan->text, count ? "]" : "");
}

/* NULL for SQL's NULL. */
static const char *get_text(struct scan *scan, enum column column)
{
	const struct tr_event *event = scan->event;
	const char *raw = event->type->name;

	g_string_truncate(scan->text, 0);
	g_string_truncate(scan->scratch, 0);
	if (column == KIND)
		return tr_kind_name(event->kind);
	if (column == BOARD)
		return scan->database->index->machines[event->machine]->board;

	if (column == FIELDS || column == STACK) {
		if (column == FIELDS)
			tr_fields_append_json(scan->text, scan->cursor, event);
		else
			append_stack(scan);
		return scan->text->len ? scan->text->str : NULL;
	}

	if (column == TEXT) {
		tr_cursor_append_text(scan->cursor, event, scan->scratch);
		raw = scan->scratch->str;
	} else if (column == BUFFER && !(raw = tr_cursor_get_buffer(scan->cursor, event))) {
		return NULL;
	}
	tr_text_append_printable(scan->text, raw, -1);
	return scan->text->str;
}

static int get_column(sqlite3_vtab_cursor *base, sqlite3_context *result, int column)
{
	struct scan *scan = (struct scan *)base;
	const int64_t numbers[] = { [TS_NS] = (int64_t)scan->event->ts_ns,
				    [SEQ] = scan->seq,
				    [CPU] = scan->event->cpu,
				    [TID] = scan->tid };

	if (column == PERIOD && scan->event->kind == TR_EVENT_SAMPLE &&
	    !scan->event->sample.off_cpu)
		sqlite3_result_int64(result, (int64_t)tr_sample_get_period(scan->event));
	else if (column == PERIOD)
		sqlite3_result_null(result);
	else if (column > TID)
		sqlite3_result_text(result, get_text(scan, column), -1, SQLITE_TRANSIENT);
	else if (numbers[column] >= 0)
		sqlite3_result_int64(result, numbers[column]);
	return SQLITE_OK;
}

bool tr_database_add_events(struct tr_database *database, const char *name, GError **error)
{
	static const sqlite3_module module = {
		.xConnect = connect_table,
		.xBestIndex = best_index,
		.xDisconnect = disconnect_table,
		.xOpen = open_scan,
		.xClose = close_scan,
		.xFilter = start_scan,
		.xNext = next_event,
		.xEof = is_at_end,
		.xColumn = get_column,
	};

	return sqlite3_create_module(database->db, name, &module, database) == SQLITE_OK ||
	       tr_database_fail(database, error);
}

bool tr_database_add_samples(struct tr_database *database, const char *what, const char *events,
			     GError **error)
{
	g_autofree char *sql = g_strdup_printf(
		"CREATE %s samples AS SELECT ts_ns, seq, cpu, tid, event, period, "
		"json_extract(stack, '$[0]') AS function, stack%s FROM %s WHERE period IS NOT NULL%s",
		what, database->index->board ? ", board" : "", events,
		database->index->board || tr_index_has(database->index, TR_EVENT_SAMPLE) ?
			"" :
			" LIMIT 0");

	return tr_database_run(database, sql, error);
}
