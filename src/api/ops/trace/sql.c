#include "api/op.h"
#include "api/ops/trace/rows.h"
#include "export/sql/print.h"
#include "trace/defined-sections.h"
#include "trace/machines.h"

#define PAGE_DEFAULT_ROWS 100
#define PAGE_MAX_ROWS 10000

/* In the order of enum tr_query_style. */
static const char *const formats[] = { "table", "csv", "json", NULL };

static const char list_tables[] =
	"SELECT t.name AS \"table\", "
	"(SELECT group_concat(name, ', ') FROM pragma_table_info(t.name)) AS columns "
	"FROM (SELECT 'events' AS name UNION "
	"SELECT name FROM sqlite_master WHERE type != 'index') t";

static const struct tr_param params[] = {
	{ "trace", TR_TYPE_STRING, TR_PARAM_REQUIRED | TR_PARAM_POSITIONAL | TR_PARAM_READS,
	  .help = "a recording folder or a trace", .metavar = "TRACE" },
	{ "query", TR_TYPE_STRING, TR_PARAM_POSITIONAL,
	  .help = "one SELECT in SQLite's dialect; without it, the tables are listed",
	  .metavar = "QUERY" },
	{ "format", TR_TYPE_CHOICE, TR_PARAM_CLI_ONLY, .help = "how to print the rows",
	  .choices = formats },
	{ "limit", TR_TYPE_INT, .help = "at most this many rows (in a service: 100, up to 10000)",
	  .metavar = "N", .short_option = 'n', .min = 1, .max = INT64_MAX },
	{ "timeout", TR_TYPE_DURATION, .help = "give up after this long", .metavar = "TIME" },
	{ "partial", TR_TYPE_BOOL, .help = "read the intact part of a damaged trace" },
	TR_PARAMS_INCLUDE(tr_machine_params),
	TR_PARAMS_INCLUDE(tr_defined_section_params),
	{ 0 },
};

static bool copy_rows(struct tr_query *query, struct tr_query_printer *printer,
		      struct tr_rows *rows, GError **error)
{
	const struct tr_call *call = rows->call;
	uint64_t limit = tr_call_get_limit(call, PAGE_DEFAULT_ROWS, PAGE_MAX_ROWS);
	bool has_row;

	while (tr_query_step(query, &has_row, error)) {
		if (!has_row || rows->count == limit || tr_rows_are_full(rows)) {
			tr_json_set_bool(rows->members, "truncated", has_row);
			if (has_row)
				g_ptr_array_add(rows->warnings,
						g_strdup("the query has more rows than are shown"));
			return true;
		}

		tr_query_printer_add_row(printer);
		if (!tr_rows_added(rows, error))
			break;
	}
	return false;
}

static json_object *run(struct tr_call *call, GError **error)
{
	int64_t timeout_ns = tr_params_get_ns(call->params, "timeout", 0);
	g_autoptr(tr_trace_lease) lease = NULL;
	enum tr_query_style style = call->json ? TR_QUERY_JSON : tr_rows_get_format(call, formats);
	g_autoptr(tr_query) query = NULL;
	struct tr_query_printer *printer;
	const tr_index *index;
	g_auto(tr_loss) loss = { 0 };
	const char *partial;
	struct tr_rows rows;
	GError *cause = NULL;

	if (timeout_ns)
		call->wait = tr_wait_within(&call->wait, timeout_ns / 1000000 + 1);
	lease = tr_call_open_trace(call, error);
	index = lease ? tr_trace_lease_get_machines(lease, error) : NULL;
	if (!index)
		return NULL;

	query = tr_query_new(index, tr_json_get_string(call->params, "query", list_tables),
			     &call->wait, error);
	if (!query)
		return NULL;

	tr_rows_init(&rows, call, lease->trace);
	rows.is_document = style == TR_QUERY_JSON;
	if (rows.is_document)
		g_string_append(rows.text, "{\"schema\":\"tracerec.sql/1\",");

	printer = tr_query_printer_new(query, style, rows.text);
	copy_rows(query, printer, &rows, &cause);
	tr_query_printer_finish(printer);
	loss = tr_index_sum_loss(index, &partial);
	return tr_rows_finish(&rows, &loss, partial, cause, error);
}

const struct tr_op tr_op_sql = {
	.name = "trace.sql",
	.command = "sql",
	.summary = "query a trace with SQL",
	.description =
		"Runs one read-only SQLite query over a trace. The tables are events (its fields column is JSON: fields ->> 'next_pid'), threads, slices (who held each CPU), states (each thread's), latencies, sections, instants, flows, counters, cycles, frames, android_log, power, losses, info and more. Times are in nanoseconds. percentile(x, 99) and median(x) are aggregates. Without a query, it lists the columns.",
	.examples =
		"tracerec sql trace.dat\n"
		"tracerec sql trace.dat 'SELECT thread, sum(dur_ns) FROM slices GROUP BY thread_id ORDER BY 2 DESC'",
	.params = params,
	.result_schema = "sql",
	.flags = TR_OP_MCP,
	.run = run,
};
