/* SPDX-License-Identifier: MIT */
/* tracerec report */
#include "api/ops/trace/report.h"
#include "api/op.h"
#include "api/ops/trace/output.h"
#include "base/staged.h"
#include "export/html/html.h"
#include "export/report/formats.h"
#include "query/report/report.h"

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
	if (g_str_equal(format, "html"))
		return TR_REPORT_MIN_ROWS;
	return tr_json_get_int(call->params, "top",
			       g_str_equal(format, "markdown") ? MARKDOWN_ROWS :
			       g_str_equal(format, "csv")      ? 0 :
								 TEXT_ROWS);
}

static bool write_report(struct tr_call *call, struct tr_trace *trace, json_object *report,
			 const char *format, FILE *out, GError **error)
{
	g_autoptr(GString) text = g_string_new(NULL);
	bool markdown = g_str_equal(format, "markdown");
	bool csv = g_str_equal(format, "csv");
	const struct tr_report_style style = {
		.markdown = markdown,
		.columns = out == call->out ? call->columns : FILE_COLUMNS,
		.colour = out == call->out && call->colour,
		.top = top_of(call, format),
		.sort = tr_json_get_string(call->params, "sort", NULL),
	};

	if ((markdown || csv) && !tr_report_add_files(report, trace, &call->wait, error))
		return false;

	if (g_str_equal(format, "html"))
		return tr_html_write(trace, report, out, &call->wait, error);
	if (csv)
		tr_report_append_csv(text, report, &style);
	else if (!g_str_equal(format, "folded"))
		tr_report_append_page(text, report, &style);
	else if (!tr_report_append_folded(text, report,
					  tr_json_get_string(call->params, "stacks", NULL), error))
		return false;

	/* Folded stacks cannot hold a note of the loss, so it becomes a warning. */
	if (g_str_equal(format, "folded") && tr_json_get_bool(report, "incomplete", false))
		tr_notify(call->observer, TR_NOTICE_WARNING,
			  "the trace has lost events, so these stacks are incomplete");
	fputs(text->str, out);
	return true;
}

static bool make_report(struct tr_call *call, struct tr_trace *trace, const char *format, FILE *out,
			GError **error)
{
	g_autoptr(json_object) report = NULL;
	const char *sort = NULL;

	if (g_str_equal(format, "json"))
		return tr_report_write_json(out, trace, call->params, &call->wait, error);

	/* The page ranks by the maximum, whatever --sort says. */
	if (!g_str_equal(format, "html"))
		sort = tr_json_get_string(call->params, "sort", NULL);
	report = tr_report_top_new(trace, call->params, top_of(call, format), sort, &call->wait,
				   error);
	return report && write_report(call, trace, report, format, out, error);
}

static json_object *run_report(struct tr_call *call, GError **error)
{
	const char *output = tr_json_get_string(call->params, "output", NULL);
	const char *format = choose_format(call, error);
	g_autoptr(tr_trace_lease) lease = format ? tr_call_open_trace(call, error) : NULL;
	g_autoptr(tr_staged) file = NULL;

	if (!lease)
		return NULL;
	if (output && !g_str_equal(output, "-")) {
		if (!tr_output_path_check(output, lease->trace, error))
			return NULL;
		file = tr_staged_new(output, 0666, error);
		if (!file)
			return NULL;
	}

	if (!make_report(call, lease->trace, format, file ? tr_staged_get_stream(file) : call->out,
			 error) ||
	    (file && !tr_staged_publish(file, error)))
		return NULL;
	call->printed = true;
	return NULL;
}

const struct tr_op tr_op_report = {
	.name = "trace.report",
	.command = "report",
	.summary = "say what is in a trace: loss, worst latencies, CPU usage, hot stacks",
	.description =
		"Times wakeups, interrupt handlers, system calls, functions and locks, and adds up where "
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
	.run = run_report,
};
