/* SPDX-License-Identifier: MIT */
/* The spans as virtual tables, which read only the part of the index that a query's times allow. */
#include "index/spans.h"
#include "query/sql/columns.h"

/* Above the bits of the bounds, a plan's number has the one kind that it wants, plus one. */
#define KIND_UNIT TR_BOUND_END
/* In the text of a plan that would scan a table again for each row of another. */
#define LOOKUP_FORMAT "looks up %s;"
#define ROWS_BETWEEN_BOUNDS 100

struct table {
	sqlite3_vtab base;
	const tr_index *index;
	struct tr_span_table spans;
};

struct scan {
	sqlite3_vtab_cursor base;
	const struct table *table;
	const tr_index *index; /* the machines are scanned one after the other */
	uint64_t kinds, from_ns, to_ns;
	tr_span_scan *spans;
	const struct tr_span *span; /* NULL at the end */
};

/* argv[2] is the table's name. */
static int connect_table(sqlite3 *db, void *database, int argc, const char *const *argv,
			 sqlite3_vtab **made, char **message)
{
	g_autoptr(GArray) tables = tr_span_tables_new();

	for (unsigned int i = 0; i < tables->len; i++) {
		struct table table = { .index = ((struct tr_database *)database)->index,
				       .spans = g_array_index(tables, struct tr_span_table, i) };
		g_autofree char *columns = NULL, *sql = NULL;
		int status;

		if (!g_str_equal(table.spans.name, argv[2]))
			continue;
		columns = tr_span_table_columns_new(&table.spans);
		sql = g_strdup_printf("CREATE TABLE x(%s%s)", columns,
				      tr_board_column(table.index));
		status = sqlite3_declare_vtab(db, sql);
		*made = status == SQLITE_OK ? g_memdup2(&table, sizeof(table)) : NULL;
		return status;
	}
	return SQLITE_ERROR;
}

/* If this were the same function, the module's own name would be a table too. */
static int create_table(sqlite3 *db, void *database, int argc, const char *const *argv,
			sqlite3_vtab **made, char **message)
{
	return connect_table(db, database, argc, argv, made, message);
}

static int disconnect_table(sqlite3_vtab *table)
{
	g_free(table);
	return SQLITE_OK;
}

static uint64_t get_kinds(const struct table *table, int plan)
{
	return table->spans.kinds &
	       (plan / KIND_UNIT ? TR_BIT(plan / KIND_UNIT - 1) : TR_ALL_KINDS);
}

static double count_rows(const struct table *table, int plan)
{
	double rows = 1;

	for (uint64_t kinds = get_kinds(table, plan); kinds; kinds &= kinds - 1) {
		for (unsigned int i = 0; i < table->index->n_machines; i++)
			rows += (double)tr_index_count_spans(table->index->machines[i],
							     __builtin_ctzll(kinds));
	}
	return rows;
}

/* Notes a constant kind in the plan. Returns whether a column must equal what is no constant. */
static bool read_equalities(const struct table *table, sqlite3_index_info *info, int arguments)
{
	bool is_lookup = false;

	for (int i = 0; i < info->nConstraint; i++) {
		const struct sqlite3_index_constraint *constraint = &info->aConstraint[i];
		sqlite3_value *value;

		if (!constraint->usable || sqlite3_vtab_in(info, i, -1) ||
		    (constraint->op != SQLITE_INDEX_CONSTRAINT_EQ &&
		     constraint->op != SQLITE_INDEX_CONSTRAINT_IS))
			continue;
		if (sqlite3_vtab_rhs_value(info, i, &value) != SQLITE_OK) {
			/* Asking for it ties this plan to the loop that gives the value. */
			if (!info->aConstraintUsage[i].argvIndex)
				info->aConstraintUsage[i].argvIndex = ++arguments;
			is_lookup = true;
		} else if (constraint->iColumn == table->spans.kind_column &&
			   constraint->iColumn >= 0 && sqlite3_value_type(value) == SQLITE_TEXT &&
			   g_str_equal(sqlite3_vtab_collation(info, i), "BINARY")) {
			int kind = tr_kind_find((const char *)sqlite3_value_text(value));

			info->idxNum = info->idxNum % KIND_UNIT + (kind + 1) * KIND_UNIT;
		}
	}
	return is_lookup;
}

static int best_index(sqlite3_vtab *base, sqlite3_index_info *info)
{
	const struct table *table = (const struct table *)base;
	int bounds = tr_bounds_claim(info);
	bool is_lookup = read_equalities(table, info, bounds);
	bool is_narrow = info->idxNum % KIND_UNIT >= (TR_BOUND_FROM | TR_BOUND_TO);
	double rows = count_rows(table, info->idxNum) / (1 + bounds);

	/* A lookup is hardly cheaper, so that SQLite prefers to look up the other table. */
	info->estimatedCost = (is_narrow ? MIN(rows, ROWS_BETWEEN_BOUNDS) : rows) + 10;
	info->estimatedRows = (int64_t)info->estimatedCost;
	if (is_lookup && (!is_narrow || info->idxNum & TR_BOUND_AT)) {
		info->estimatedCost *= 0.8;
		info->idxStr = sqlite3_mprintf(LOOKUP_FORMAT, table->spans.name);
		info->needToFreeIdxStr = true;
	}
	return SQLITE_OK;
}

static int open_scan(sqlite3_vtab *table, sqlite3_vtab_cursor **made)
{
	struct scan *scan = g_new0(struct scan, 1);

	scan->table = (const struct table *)table;
	*made = &scan->base;
	return SQLITE_OK;
}

static int close_scan(sqlite3_vtab_cursor *base)
{
	tr_span_scan_free(((struct scan *)base)->spans);
	g_free(base);
	return SQLITE_OK;
}

static void start_machine(struct scan *scan, unsigned int machine)
{
	tr_span_scan_free(scan->spans);
	scan->index = scan->table->index->machines[machine];
	scan->spans = tr_span_scan_new(scan->index, scan->kinds, scan->from_ns, scan->to_ns);
}

static int next_span(sqlite3_vtab_cursor *base)
{
	struct scan *scan = (struct scan *)base;

	for (;;) {
		scan->span = tr_span_scan_next(scan->spans);
		if (!scan->span && scan->index->machine + 1 < scan->index->n_machines)
			start_machine(scan, scan->index->machine + 1);
		else if (!scan->span || !scan->span->cut || scan->table->spans.with_cut_spans)
			return SQLITE_OK;
	}
}

static int start_scan(sqlite3_vtab_cursor *base, int plan, const char *unused, int argc,
		      sqlite3_value **argv)
{
	struct scan *scan = (struct scan *)base;

	tr_bounds_read(plan, argv, &scan->from_ns, &scan->to_ns);
	scan->kinds = get_kinds(scan->table, plan);
	start_machine(scan, 0);
	return next_span(base);
}

static int is_at_end(sqlite3_vtab_cursor *base)
{
	return !((struct scan *)base)->span;
}

static int get_column(sqlite3_vtab_cursor *base, sqlite3_context *result, int column)
{
	const struct scan *scan = (struct scan *)base;

	if (column == scan->table->spans.n_columns)
		sqlite3_result_text(result, scan->index->board, -1, SQLITE_STATIC);
	else
		tr_span_table_get_value(&scan->table->spans, column, scan->index, scan->span,
					result);
	return SQLITE_OK;
}

static int get_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *id)
{
	const struct scan *scan = (struct scan *)base;

	*id = tr_span_scan_get_id(scan->spans) * scan->index->n_machines + scan->index->machine;
	return SQLITE_OK;
}

bool tr_database_add_spans(struct tr_database *database, const char *schema, GError **error)
{
	static const sqlite3_module module = {
		.xCreate = create_table,
		.xConnect = connect_table,
		.xBestIndex = best_index,
		.xDisconnect = disconnect_table,
		.xDestroy = disconnect_table,
		.xOpen = open_scan,
		.xClose = close_scan,
		.xFilter = start_scan,
		.xNext = next_span,
		.xEof = is_at_end,
		.xColumn = get_column,
		.xRowid = get_rowid,
	};
	g_autoptr(GArray) tables = tr_span_tables_new();
	g_autoptr(GString) sql = g_string_new(NULL);

	if (sqlite3_create_module(database->db, "spans", &module, database) != SQLITE_OK)
		return tr_database_fail(database, error);
	for (unsigned int i = 0; i < tables->len; i++)
		g_string_append_printf(sql, "CREATE VIRTUAL TABLE %s.%s USING spans;", schema,
				       g_array_index(tables, struct tr_span_table, i).name);
	return tr_database_run(database, sql->str, error);
}

bool tr_database_copy_spans(struct tr_database *database, const char *from, const char *to,
			    const char *plan, GError **error)
{
	g_autoptr(GArray) tables = tr_span_tables_new();
	g_autoptr(GString) sql = g_string_new(NULL);

	for (unsigned int i = 0; i < tables->len; i++) {
		const struct tr_span_table *table = &g_array_index(tables, struct tr_span_table, i);
		g_autofree char *lookup = g_strdup_printf(LOOKUP_FORMAT, table->name);
		g_autofree char *columns = tr_span_table_columns_new(table);

		if (database->copied & TR_BIT(i) || (plan && !strstr(plan, lookup)))
			continue;
		database->copied |= TR_BIT(i);
		g_string_append_printf(
			sql, "CREATE TABLE %s.%s(%s%s); INSERT INTO %s.%s SELECT * FROM %s.%s;", to,
			table->name, columns, tr_board_column(database->index), to, table->name,
			from, table->name);
	}
	return tr_database_run(database, sql->str, error);
}
