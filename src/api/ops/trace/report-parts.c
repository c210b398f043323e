/* SPDX-License-Identifier: MIT */
/* A report in bounded parts, for IDEs and agents. The service makes it once for each selection. */
#include "api/op.h"
#include "api/ops/trace/report.h"
#include "export/report/formats.h"
#include "query/report/report.h"

#define DEFAULT_LIMIT 20
#define MAX_LIMIT 1000
#define MAX_LOSSES 100

const struct tr_param tr_report_trace_params[] = {
	{ .name = "trace",
	  .type = TR_TYPE_STRING,
	  .flags = TR_PARAM_REQUIRED | TR_PARAM_POSITIONAL | TR_PARAM_READS,
	  .help = "A recording folder, trace.dat, CTF folder, Perfetto trace or perf.data" },
	{ .name = "partial",
	  .type = TR_TYPE_BOOL,
	  .help = "Read what is intact of a damaged or truncated trace" },
	{ 0 },
};

static const struct tr_param part_params[] = {
	TR_PARAMS_INCLUDE(tr_report_trace_params),
	TR_PARAMS_INCLUDE(tr_report_selection_params),
	{ .name = "limit",
	  .type = TR_TYPE_INT,
	  .min = 1,
	  .max = MAX_LIMIT,
	  .help = "The most rows in each list (20); \"omitted\" counts the rest" },
	{ 0 },
};

static const struct tr_param sorted_params[] = {
	TR_PARAMS_INCLUDE(part_params),
	{ .name = "sort",
	  .type = TR_TYPE_CHOICE,
	  .choices = tr_report_sorts,
	  .help = "What makes a latency the worst (max)" },
	{ 0 },
};

static void *build_report(struct tr_trace *trace, struct tr_call *call, GError **error)
{
	return tr_report_new(trace, call->params, &call->wait, error);
}

static void destroy_report(void *report)
{
	json_object_put(report);
}

/* Lent by the lease, and shared between threads. */
static json_object *get_report(struct tr_call *call, tr_trace_lease *lease, GError **error)
{
	g_autoptr(GString) key = g_string_new("report");

	for (const struct tr_param *param = tr_report_selection_params; param->name; param++)
		g_string_append_printf(
			key, " %s",
			tr_json_get_text(tr_json_get(call->params, param->name), false));
	return lease ? tr_trace_lease_derive(lease, key->str, build_report, destroy_report, error) :
		       NULL;
}

static void set_omitted(json_object *result, const char *key, size_t total, size_t limit)
{
	if (total > limit)
		tr_json_set_int(tr_json_get(result, "omitted"), key, (int64_t)(total - limit));
}

static void copy_rows(json_object *result, const char *key, json_object *rows, size_t limit)
{
	json_object *copy = tr_json_set_array(result, key);

	for (size_t i = 0; i < MIN(tr_json_length(rows), limit); i++)
		tr_json_push(copy, tr_json_copy(tr_json_at(rows, i)));
	set_omitted(result, key, tr_json_length(rows), limit);
}

static size_t limit_of(const struct tr_call *call)
{
	return tr_json_get_int(call->params, "limit", DEFAULT_LIMIT);
}

/* Every part repeats the report's loss and notes, so that it can be judged alone. */
static json_object *part_new(const char *schema, json_object *report, size_t losses)
{
	static const char *const keys[] = { "selection", "incomplete", "notes" };
	json_object *result = tr_json_document_new(schema);
	json_object *loss = tr_json_set_object(result, "loss");

	tr_json_set_object(result, "omitted");
	json_object_object_foreach(tr_json_get(report, "loss"), key, value) {
		json_object *copy =
			g_str_equal(key, "details") ? json_object_new_array() : tr_json_copy(value);

		for (size_t i = 0; i < MIN(tr_json_length(value), losses); i++)
			tr_json_push(copy, tr_json_copy(tr_json_at(value, i)));
		set_omitted(result, "loss_details", tr_json_length(value), losses);
		tr_json_set(loss, key, copy);
	}
	for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
		tr_json_set(result, keys[i], tr_json_copy(tr_json_get(report, keys[i])));
	return result;
}

/* Only what concerns the sections that were asked for. */
static void copy_missing(json_object *result, json_object *report, const char *const *sections)
{
	json_object *missing = tr_json_get(report, "missing");
	json_object *copy = tr_json_set_array(result, "missing");

	for (size_t i = 0; i < tr_json_length(missing); i++) {
		json_object *row = tr_json_at(missing, i);

		if (!sections || g_strv_contains(sections, tr_json_get_string(row, "section", "")))
			tr_json_push(copy, tr_json_copy(row));
	}
}

static json_object *run_info(struct tr_call *call, GError **error)
{
	g_autoptr(tr_trace_lease) lease = tr_call_open_trace(call, error);
	json_object *report = get_report(call, lease, error);
	json_object *result, *counts;

	if (!report)
		return NULL;
	result = part_new("trace-info/1", report, MAX_LOSSES);
	tr_json_set(result, "info", tr_json_copy(tr_json_get(report, "info")));
	tr_json_set(result, "recording", tr_json_copy(tr_json_get(report, "recording")));
	counts = tr_json_set_object(result, "event_counts");
	json_object_object_foreach(tr_json_get(report, "event_counts"), name, count) {
		if ((size_t)json_object_object_length(counts) < limit_of(call))
			tr_json_set(counts, name, tr_json_copy(count));
	}
	set_omitted(result, "event_counts",
		    json_object_object_length(tr_json_get(report, "event_counts")), limit_of(call));
	copy_rows(result, "user_events", tr_json_get(report, "user_events"), limit_of(call));
	copy_rows(result, "counters", tr_json_get(report, "counters"), limit_of(call));
	copy_missing(result, report, NULL);
	return result;
}

static json_object *latencies_of_kind(struct tr_call *call, const char *kind, GError **error)
{
	g_autoptr(tr_trace_lease) lease = tr_call_open_trace(call, error);
	json_object *report = get_report(call, lease, error);
	const char *sort = tr_json_get_string(call->params, "sort", NULL);
	const char *const *kinds = kind ? (const char *[]){ kind, NULL } : tr_latency_kinds;
	/* Without a kind, long sleeps in system calls would crowd out all the rest. */
	size_t limit = tr_json_get_int(call->params, "limit", kind ? DEFAULT_LIMIT : 5);
	json_object *result, *list;

	if (!report)
		return NULL;
	result = part_new("hotspots/1", report, 0);
	tr_json_set(result, "wakeup_source", tr_json_copy(tr_json_get(report, "wakeup_source")));
	list = tr_json_set_array(result, "latencies");
	for (size_t i = 0; kinds[i]; i++) {
		g_autoptr(GPtrArray) rows = tr_report_latencies_new(report, kinds[i], sort);

		for (size_t k = 0; k < MIN(rows->len, limit); k++)
			tr_json_push(list, tr_json_copy(rows->pdata[k]));
		set_omitted(result, kinds[i], rows->len, limit);
	}
	copy_missing(result, report, kinds);
	return result;
}

static json_object *run_hotspots(struct tr_call *call, GError **error)
{
	return latencies_of_kind(call, tr_json_get_string(call->params, "kind", NULL), error);
}

static json_object *run_syscalls(struct tr_call *call, GError **error)
{
	return latencies_of_kind(call, "syscall", error);
}

static json_object *run_cpu_usage(struct tr_call *call, GError **error)
{
	g_autoptr(tr_trace_lease) lease = tr_call_open_trace(call, error);
	json_object *report = get_report(call, lease, error);
	json_object *result;

	if (!report)
		return NULL;
	result = part_new("cpu-usage/1", report, 0);
	copy_rows(result, "cpus", tr_json_get(report, "cpus"), limit_of(call));
	copy_rows(result, "processes", tr_json_get(report, "processes"), limit_of(call));
	copy_rows(result, "threads", tr_json_get(report, "threads"), limit_of(call));
	copy_missing(result, report, (const char *[]){ "threads", NULL });
	return result;
}

static json_object *run_stacks(struct tr_call *call, GError **error)
{
	g_autoptr(tr_trace_lease) lease = tr_call_open_trace(call, error);
	json_object *report = get_report(call, lease, error);
	json_object *result;

	if (!report)
		return NULL;
	result = part_new("stacks/1", report, 0);
	tr_json_set(result, "samples", tr_json_copy(tr_json_get(report, "samples")));
	copy_rows(result, "hot_functions", tr_json_get(report, "hot_functions"), limit_of(call));
	copy_rows(result, "stacks", tr_json_get(report, "stacks"), limit_of(call));
	copy_missing(result, report, (const char *[]){ "stacks", NULL });
	return result;
}

static json_object *run_timing_record(struct tr_call *call, GError **error)
{
	g_autoptr(tr_trace_lease) lease = tr_call_open_trace(call, error);
	json_object *shared = get_report(call, lease, error);
	const char *format = tr_json_get_string(call->params, "format", "markdown");
	const struct tr_report_style style = {
		.markdown = true,
		.top = limit_of(call),
		.sort = tr_json_get_string(call->params, "sort", NULL),
	};
	g_autoptr(json_object) report = tr_json_copy(shared);
	g_autoptr(GString) text = g_string_new(NULL);
	json_object *result;

	if (!report || !tr_report_add_files(report, lease->trace, &call->wait, error))
		return NULL;

	result = part_new("timing-record/1", report, 0);
	if (g_str_equal(format, "csv"))
		set_omitted(result, "rows", tr_report_append_csv(text, report, &style), 0);
	else
		tr_report_append_page(text, report, &style);
	tr_json_set_string(result, "format", format);
	tr_json_set_string(result, "text", text->str);
	return result;
}

const struct tr_op tr_op_trace_info = {
	.name = "trace.info",
	.summary = "describe a trace: its system, span, event counts and loss",
	.description =
		"Start here. \"missing\" lists what the trace cannot answer, with the options "
		"that would record it.",
	.params = part_params,
	.result_schema = "trace-info",
	.flags = TR_OP_MCP,
	.run = run_info,
};

static const struct tr_param hotspots_params[] = {
	TR_PARAMS_INCLUDE(sorted_params),
	{ .name = "kind",
	  .type = TR_TYPE_CHOICE,
	  .choices = tr_latency_kinds,
	  .help = "One kind of latency; without it, the worst 5 of each kind" },
	{ 0 },
};

const struct tr_op tr_op_trace_hotspots = {
	.name = "trace.hotspots",
	.summary = "list the worst wakeup, interrupt, system call, function and lock latencies",
	.description = "Each row has a count, percentiles, the maximum and when it ended, all in "
		       "nanoseconds.",
	.params = hotspots_params,
	.result_schema = "hotspots",
	.flags = TR_OP_MCP,
	.run = run_hotspots,
};

const struct tr_op tr_op_trace_syscalls = {
	.name = "trace.syscalls",
	.summary = "list system calls with their latencies and errors",
	.description = "The time of a call includes any that it slept.",
	.params = sorted_params,
	.result_schema = "hotspots",
	.run = run_syscalls,
};

const struct tr_op tr_op_trace_cpu_usage = {
	.name = "trace.cpu_usage",
	.summary = "give the usage of each CPU, process and thread, and the time in each state",
	.description = "The busiest processes and threads come first. 100 percent is one CPU.",
	.params = part_params,
	.result_schema = "cpu-usage",
	.flags = TR_OP_MCP,
	.run = run_cpu_usage,
};

const struct tr_op tr_op_trace_stacks = {
	.name = "trace.stacks",
	.summary = "list the hottest functions and call stacks, and where threads block",
	.description = "Frames are listed from the outermost inwards.",
	.params = part_params,
	.result_schema = "stacks",
	.flags = TR_OP_MCP,
	.run = run_stacks,
};

static const struct tr_param timing_record_params[] = {
	TR_PARAMS_INCLUDE(sorted_params),
	{ .name = "format",
	  .type = TR_TYPE_CHOICE,
	  .choices = (const char *const[]){ "markdown", "csv", NULL },
	  .help = "The form of the text (markdown)" },
	{ 0 },
};

const struct tr_op tr_op_trace_timing_record = {
	.name = "trace.timing_record",
	.summary = "write the report as text to attach to a bug or a release",
	.description = "It carries the board, the commands, the hashes of the files and the loss.",
	.params = timing_record_params,
	.result_schema = "timing-record",
	.run = run_timing_record,
};
