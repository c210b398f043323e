#include "api/op.h"
#include "api/ops/trace/rows.h"
#include "export/events/row.h"
#include "service/context.h"
#include "trace/machines.h"

#define PAGE_DEFAULT_EVENTS 100
#define PAGE_MAX_EVENTS 10000

/* The first three are the choices of --format. */
enum style { STYLE_TEXT, STYLE_JSONL, STYLE_CSV, STYLE_DOCUMENT };
static const char *const formats[] = { "text", "jsonl", "csv", NULL };

struct output {
	struct tr_rows rows;
	enum style style;
	unsigned int text_flags;
	GString *scratch;
};

static const struct tr_param params[] = {
	{ "trace", TR_TYPE_STRING, TR_PARAM_REQUIRED | TR_PARAM_POSITIONAL | TR_PARAM_READS,
	  .help = "a recording folder or a trace", .metavar = "TRACE" },
	{ "events", TR_TYPE_STRING, TR_PARAM_LIST | TR_PARAM_COMMAS,
	  .help = "only these events or systems; * and ? match", .metavar = "GLOB",
	  .short_option = 'e' },
	{ "cpu", TR_TYPE_INT, TR_PARAM_LIST | TR_PARAM_COMMAS | TR_PARAM_RANGES,
	  .help = "only these CPUs", .metavar = "N", .max = TR_MAX_CPUS - 1 },
	{ "pid", TR_TYPE_INT, TR_PARAM_LIST | TR_PARAM_COMMAS,
	  .help = "only events by or about these threads", .metavar = "N", .max = INT32_MAX },
	{ "name", TR_TYPE_STRING, TR_PARAM_LIST, .help = "only events by threads with this name",
	  .metavar = "GLOB" },
	{ "from", TR_TYPE_DURATION, .help = "start at this timestamp, in seconds",
	  .metavar = "TIME" },
	{ "to", TR_TYPE_DURATION, .help = "end at this timestamp, in seconds", .metavar = "TIME" },
	{ "filter", TR_TYPE_STRING,
	  .help = "a condition on fields, such as 'next_prio < 100 && prev_comm ~ \"k*\"'",
	  .metavar = "EXPR" },
	{ "words", TR_TYPE_STRING, TR_PARAM_LIST | TR_PARAM_RPC_ONLY,
	  .help = "only events whose thread, name or text has each, in any case; -word leaves out" },
	{ "user_only", TR_TYPE_BOOL, TR_PARAM_RPC_ONLY,
	  .help = "only markers and user-space events" },
	{ "limit", TR_TYPE_INT, .help = "at most this many events (in a service: 100, up to 10000)",
	  .metavar = "N", .short_option = 'n', .min = 1, .max = INT64_MAX },
	{ "cursor", TR_TYPE_STRING, .help = "go on from the next_cursor of an earlier result",
	  .metavar = "CURSOR" },
	{ "format", TR_TYPE_CHOICE, TR_PARAM_CLI_ONLY, .help = "how to print each event",
	  .choices = formats },
	{ "nanoseconds", TR_TYPE_BOOL, TR_PARAM_CLI_ONLY, .help = "show nine decimals in text",
	  .short_option = 't' },
	{ "graph", TR_TYPE_BOOL, TR_PARAM_CLI_ONLY,
	  .help = "indent the calls of a function graph, and show their durations" },
	{ "partial", TR_TYPE_BOOL, .help = "read the intact part of a damaged trace" },
	TR_PARAMS_INCLUDE(tr_machine_params),
	{ 0 },
};

static GArray *get_numbers(json_object *given, const char *key)
{
	GArray *numbers = g_array_new(false, false, sizeof(int64_t));
	json_object *list = tr_json_get(given, key);

	for (size_t i = 0; i < tr_json_length(list); i++) {
		int64_t number = json_object_get_int64(tr_json_at(list, i));

		g_array_append_val(numbers, number);
	}
	return numbers;
}

static bool read_selection(const struct tr_call *call, struct tr_selection *selection,
			   GError **error)
{
	const char *filter = tr_json_get_string(call->params, "filter", NULL);
	const char *cursor = tr_json_get_string(call->params, "cursor", NULL);

	*selection = (struct tr_selection){
		.events = tr_json_get_strv_new(call->params, "events"),
		.names = tr_json_get_strv_new(call->params, "name"),
		.words = tr_json_get_strv_new(call->params, "words"),
		.user_only = tr_json_get_bool(call->params, "user_only", false),
		.cpus = get_numbers(call->params, "cpu"),
		.tids = get_numbers(call->params, "pid"),
		.from_ns = tr_params_get_ns(call->params, "from", 0),
		.to_ns = tr_params_get_ns(call->params, "to", INT64_MAX),
		.limit = tr_call_get_limit(call, PAGE_DEFAULT_EVENTS, PAGE_MAX_EVENTS),
	};
	if (selection->from_ns > selection->to_ns)
		return tr_fail(error, TR_ERROR_USAGE, "'from' is later than 'to'");
	if (filter && !(selection->filter = tr_filter_new(filter, error)))
		return false;
	return !cursor || tr_selection_resume(selection, cursor, error);
}

static bool begin(struct output *output, struct tr_call *call, bool has_boards, GError **error)
{
	const char *format = tr_json_get_string(call->params, "format", NULL);

	if (format && call->json)
		return tr_fail(error, TR_ERROR_USAGE, "give either --json or --format, not both");

	if (tr_json_get_bool(call->params, "nanoseconds", false))
		output->text_flags |= TR_ROW_NANOSECONDS;
	if (tr_json_get_bool(call->params, "graph", false))
		output->text_flags |= TR_ROW_GRAPH;
	output->style = call->json ? STYLE_DOCUMENT : tr_rows_get_format(call, formats);
	if (output->text_flags & TR_ROW_GRAPH && output->style != STYLE_TEXT) {
		tr_fail(error, TR_ERROR_USAGE, "--graph is only for text");
		return tr_remedy(error, "in JSON, use the fields depth, calltime and rettime");
	}

	output->rows.is_document = output->style == STYLE_DOCUMENT;
	if (output->style == STYLE_CSV)
		g_string_append(output->rows.text,
				has_boards ? TR_ROW_CSV_HEADER ",board\n" : TR_ROW_CSV_HEADER "\n");
	else if (output->style == STYLE_DOCUMENT)
		g_string_append(output->rows.text,
				"{\"schema\":\"tracerec.events/1\",\"events\":[");
	return true;
}

static enum tr_row_result emit(void *data, const struct tr_event_row *row, GError **error)
{
	struct output *output = data;
	GString *text = output->rows.text;

	if (output->style == STYLE_TEXT) {
		tr_row_append_text(text, row, output->text_flags, output->scratch);
	} else if (row->event->kind == TR_EVENT_GAP) {
		return TR_ROW_MORE;
	} else if (output->style == STYLE_CSV) {
		tr_row_append_csv(text, row, output->scratch);
	} else if (output->style == STYLE_JSONL) {
		g_string_append(text, "{\"schema\":\"tracerec.event/1\",");
		tr_row_append_json(text, row, output->scratch);
		g_string_append(text, "}\n");
	} else {
		g_string_append(text, output->rows.count ? ",\n{" : "\n{");
		tr_row_append_json(text, row, output->scratch);
		g_string_append_c(text, '}');
	}

	if (!tr_rows_added(&output->rows, error))
		return TR_ROW_ERROR;
	return tr_rows_are_full(&output->rows) ? TR_ROW_FULL : TR_ROW_MORE;
}

/* A name that matches nothing is a mistake if nothing else matched, and else worth a warning. */
static bool check_names(struct tr_rows *rows, const struct tr_trace *trace,
			const struct tr_selection *selection, const struct tr_listing *listing,
			GError **error)
{
	g_autoptr(GError) mistake = NULL;

	if (listing->next || tr_selection_check(selection, trace, &mistake)) {
		if (listing->why_empty)
			g_ptr_array_add(rows->warnings, g_strdup(listing->why_empty));
		return true;
	}
	if (!listing->count) {
		g_propagate_error(error, g_steal_pointer(&mistake));
		return false;
	}

	g_ptr_array_add(rows->warnings, g_strdup(mistake->message));
	return true;
}

static json_object *run(struct tr_call *call, GError **error)
{
	g_autoptr(GString) scratch = g_string_new(NULL);
	g_auto(tr_selection) selection = { 0 };
	g_autoptr(tr_trace_lease) lease = NULL;
	g_auto(tr_listing) listing = { 0 };
	struct output output = { .scratch = scratch };
	GError *cause = NULL;

	if (!read_selection(call, &selection, error) || !(lease = tr_call_open_trace(call, error)))
		return NULL;

	tr_rows_init(&output.rows, call, lease->trace);
	if (begin(&output, call, tr_trace_count_machines(lease->trace) > 1, &cause) &&
	    tr_list_events(lease->trace, &selection, emit, &output, &listing, &call->wait,
			   &cause) &&
	    check_names(&output.rows, lease->trace, &selection, &listing, &cause))
		tr_json_set_string(output.rows.members, "next_cursor", listing.next);
	if (cause)
		return tr_rows_finish(&output.rows, NULL, NULL, cause, error);
	if (listing.steps_note)
		g_ptr_array_add(output.rows.warnings, g_steal_pointer(&listing.steps_note));
	return tr_rows_finish(&output.rows, &listing.loss, listing.partial, NULL, error);
}

const struct tr_op tr_op_events = {
	.name = "trace.events",
	.command = "events",
	.summary = "list a trace's events",
	.description =
		"Lists events in time order with their text and fields, chosen by event name, CPU, thread, time and a condition on fields. When the limit cuts the list short, next_cursor goes on from there.",
	.examples = "tracerec events trace.dat -e sched_switch --filter 'next_prio < 100' -n 20\n"
		    "tracerec events my-recording --pid 412 --from 101.6 --to 101.7 --format csv",
	.params = params,
	.result_schema = "events",
	.flags = TR_OP_MCP,
	.run = run,
};
