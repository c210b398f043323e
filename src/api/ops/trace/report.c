/* SPDX-License-Identifier: MIT */
/* tracerec report */
#include "api/ops/trace/report.h"
#include "api/op.h"
#include "api/ops/trace/output.h"
#include "base/staged.h"
#include "export/html/html.h"
#include "export/report/formats.h"
#include "query/report/graph.h"
#include "query/report/json.h"
#include "query/report/samples.h"

#define TEXT_ROWS 10
#define MARKDOWN_ROWS 30
#define FILE_COLUMNS 160

static const char *const formats[] = { "text", "json", "markdown", "csv", "html", "folded", NULL };

static const struct tr_param report_params[] = {
	TR_PARAMS_INCLUDE(tr_report_trace_params),
	{ .name = "format",
	  .type = TR_TYPE_CHOICE,
	  .choices = formats,
	  .help = "The default goes by the name of the output file, or is text" },
	{ .name = "output",
	  .type = TR_TYPE_STRING,
	  .flags = TR_PARAM_WRITES,
	  .short_option = 'o',
	  .metavar = "FILE",
	  .help = "Write to this file" },
	TR_PARAMS_INCLUDE(tr_report_selection_params),
	TR_PARAMS_INCLUDE(tr_report_deadline_params),
	{ .name = "top",
	  .type = TR_TYPE_INT,
	  .max = INT32_MAX,
	  .help = "Rows in each table: 10 in text, 30 in Markdown, all in CSV; 0 for all" },
	{ .name = "sort",
	  .type = TR_TYPE_CHOICE,
	  .choices = tr_report_sorts,
	  .help = "What makes a latency the worst (max)" },
	{ .name = "stacks",
	  .type = TR_TYPE_CHOICE,
	  .choices = tr_report_stack_kinds,
	  .help = "Which stacks to fold; the default is the first kind that the trace has" },
	{ .name = "event",
	  .metavar = "NAME",
	  .help = "Whose samples to fold, where perf sampled on several events" },
	{ 0 },
};

static const char *format_of_name(const char *path)
{
	const char *dot = path ? strrchr(path, '.') : NULL;

	if (dot && g_ascii_strcasecmp(dot + 1, "md") == 0)
		return "markdown";
	if (dot && g_ascii_strcasecmp(dot + 1, "htm") == 0)
		return "html";
	for (size_t i = 0; dot && formats[i]; i++) {
		if (g_ascii_strcasecmp(dot + 1, formats[i]) == 0)
			return formats[i];
	}
	return "text";
}

static const char *choose_format(const struct tr_call *call, GError **error)
{
	const char *format = tr_json_get_string(call->params, "format", NULL);

	if (call->json && format && !g_str_equal(format, "json")) {
		tr_fail(error, TR_ERROR_USAGE, "--json contradicts --format %s", format);
		return NULL;
	}
	if (call->json)
		return "json";
	return format ? format : format_of_name(tr_json_get_string(call->params, "output", NULL));
}

/* The rows that each table shows; 0 for all. */
static size_t top_of(const struct tr_call *call, const char *format)
{
	if (g_str_equal(format, "json"))
		return 0;
	if (g_str_equal(format, "html"))
		return TR_REPORT_MIN_ROWS;
	return tr_json_get_int(call->params, "top",
			       g_str_equal(format, "markdown") ? MARKDOWN_ROWS :
			       g_str_equal(format, "csv")      ? 0 :
								 TEXT_ROWS);
}

/* A report, with all else that its format needs and that could fail. */
typedef struct result {
	tr_report *report;
	const char *format;
	struct tr_report_style style;
	GPtrArray *files;
	char *text; /* of the formats that are made at once: HTML and folded stacks */
	bool saved; /* it went to the output file */
} result;

static void result_free(result *made)
{
	tr_report_free(made->report);
	g_clear_pointer(&made->files, g_ptr_array_unref);
	free(made->text);
	g_free(made);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(result, result_free)

static bool make_html(result *made, const struct tr_index *index, const struct tr_wait *wait,
		      GError **error)
{
	size_t size;
	FILE *text = open_memstream(&made->text, &size);
	bool written = text && tr_html_write(index, made->report, text, wait, error);

	if (!text || (fclose(text) && written))
		return tr_fail_errno(error, TR_ERROR_FAILED, "cannot hold the page");
	return written;
}

static bool has_other_event(const tr_report *report, const struct tr_report_profile *profile)
{
	for (unsigned int i = 0; i < report->profiles->len; i++) {
		const struct tr_report_profile *other = report->profiles->pdata[i];

		if (!g_str_equal(other->event, profile->event))
			return true;
	}
	return false;
}

static bool make_folded(result *made, const struct tr_call *call, struct tr_trace *trace,
			const struct tr_report_query *query, GError **error)
{
	const char *kind = tr_json_get_string(call->params, "stacks", NULL);
	bool graph = kind ? g_str_equal(kind, tr_report_stack_kinds[TR_STACK_GRAPH]) :
			    !made->report->stacks->len;
	const char *event = tr_json_get_string(call->params, "event", NULL);
	const struct tr_report_profile *profile =
		tr_report_find_profile(made->report, event, event ? error : NULL);
	g_autoptr(GString) text = g_string_new(NULL);

	if (event && !profile)
		return false;
	if (!event && has_other_event(made->report, profile) &&
	    (!kind || g_str_equal(kind, tr_report_stack_kinds[TR_STACK_ON_CPU])))
		tr_notify(call->observer, TR_NOTICE_WARNING,
			  "these are only the samples of %s; --event chooses another",
			  profile->event);
	if (graph &&
	    !tr_report_add_graph(made->report, trace, &query->selection, &call->wait, error))
		return false;
	if (!tr_report_append_folded(text, made->report, kind, profile, error))
		return false;

	/* Folded stacks cannot hold a note of the loss, so it becomes a warning. */
	if (made->report->incomplete)
		tr_notify(call->observer, TR_NOTICE_WARNING,
			  "the trace has lost events, so these stacks are incomplete");
	made->text = g_string_free(g_steal_pointer(&text), false);
	return true;
}

static bool fill_result(result *made, const struct tr_call *call, tr_trace_lease *lease,
			GError **error)
{
	struct tr_trace *trace = lease->trace;
	g_auto(tr_report_query) query = tr_report_query_from_json(call->params);
	bool html = g_str_equal(made->format, "html");

	/* The page ranks by the maximum, whatever --sort says. */
	made->style.sort = query.sort = html ? TR_SORT_MAX : query.sort;
	made->style.top = query.top = top_of(call, made->format);
	made->style.markdown = g_str_equal(made->format, "markdown");
	if (html && !(query.index = tr_trace_lease_get_machines(lease, error)))
		return false;
	made->report = tr_report_new(trace, &query, &call->wait, error);
	if (!made->report)
		return false;

	if (html)
		return make_html(made, query.index, &call->wait, error);
	if (g_str_equal(made->format, "folded"))
		return make_folded(made, call, trace, &query, error);
	if (!made->style.markdown && !g_str_equal(made->format, "csv"))
		return true;
	made->style.files = made->files = tr_report_files_new(trace, &call->wait, error);
	return made->files;
}

static void write_result(const result *made, FILE *out, int columns, bool colour)
{
	g_autoptr(GString) text = g_string_new(NULL);
	struct tr_report_style style = made->style;

	style.columns = columns;
	style.colour = colour;
	if (made->text)
		fputs(made->text, out);
	else if (g_str_equal(made->format, "json"))
		tr_report_print_json(out, made->report);
	else if (g_str_equal(made->format, "csv"))
		tr_report_append_csv(text, made->report, &style);
	else
		tr_report_append_page(text, made->report, &style);
	fputs(text->str, out);
}

static void *make_report(struct tr_call *call, GError **error)
{
	const char *output = tr_json_get_string(call->params, "output", NULL);
	const char *format = choose_format(call, error);
	g_autoptr(tr_trace_lease) lease = format ? tr_call_open_trace(call, error) : NULL;
	g_autoptr(result) made = g_new0(result, 1);
	g_autoptr(tr_staged) file = NULL;

	if (!lease)
		return NULL;
	if (output && !g_str_equal(output, "-")) {
		if (!tr_output_path_check(output, lease->whole, error))
			return NULL;
		file = tr_staged_new(output, 0666, error);
		if (!file)
			return NULL;
	}

	made->format = format;
	if (!fill_result(made, call, lease, error))
		return NULL;
	if (file) {
		write_result(made, tr_staged_get_stream(file), FILE_COLUMNS, false);
		if (!tr_staged_publish(file, error))
			return NULL;
		made->saved = true;
	}
	return g_steal_pointer(&made);
}

static json_object *result_to_json(const struct tr_call *call, const void *made)
{
	return tr_report_to_json(((const result *)made)->report);
}

static void print_result(const struct tr_call *call, const void *made)
{
	if (!((const result *)made)->saved)
		write_result(made, call->out, call->columns, call->colour);
}

static const struct tr_result_type result_type = {
	.to_json = result_to_json,
	.print = print_result,
	.prints_json = true,
	.free = (GDestroyNotify)result_free,
};

const struct tr_op tr_op_report = {
	.name = "trace.report",
	.command = "report",
	.summary = "say what is in a trace: loss, worst latencies, CPU usage, hot stacks",
	.description =
		"Times wakeups, interrupts, marked sections, cycles and kernel waits, and adds up where "
		"each CPU and thread spent its time. Nothing is measured across lost events. Markdown "
		"and CSV are the timing record: they also carry the board, the commands and the hashes.",
	.examples = "tracerec report trace.dat\n"
		    "tracerec report trace.dat --name cyclictest --sort p99\n"
		    "tracerec report trace.dat -o timing.md\n"
		    "tracerec report trace.dat --format html -o report.html\n"
		    "tracerec report perf.data --format folded",
	.params = report_params,
	.result_schema = "report",
	.flags = TR_OP_NO_RPC,
	.make = make_report,
	.result_type = &result_type,
};
