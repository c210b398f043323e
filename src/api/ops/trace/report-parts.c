/* SPDX-License-Identifier: MIT */
/* A report in bounded parts, for IDEs and agents. The service makes it once for each selection. */
#include "api/op.h"
#include "api/ops/trace/report.h"
#include "export/report/formats.h"
#include "query/report/json.h"
#include "query/report/samples.h"
#include "trace/defined-sections.h"
#include "trace/machines.h"

#define DEFAULT_LIMIT 20
#define MAX_LIMIT 1000
#define MAX_STACKS 20000
#define MAX_LOSSES 100

const struct tr_param tr_report_trace_params[] = {
	{ .name = "trace",
	  .type = TR_TYPE_STRING,
	  .flags = TR_PARAM_REQUIRED | TR_PARAM_POSITIONAL | TR_PARAM_READS,
	  .help = "A recording folder, trace.dat, CTF folder, Perfetto trace, perf.data or text" },
	{ .name = "partial",
	  .type = TR_TYPE_BOOL,
	  .help = "Read what is intact of a damaged or truncated trace" },
	TR_PARAMS_INCLUDE(tr_machine_params),
	TR_PARAMS_INCLUDE(tr_defined_section_params),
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

static const struct tr_param stacks_params[] = {
	TR_PARAMS_INCLUDE(tr_report_trace_params),
	TR_PARAMS_INCLUDE(tr_report_selection_params),
	{ .name = "limit",
	  .type = TR_TYPE_INT,
	  .min = 1,
	  .max = MAX_STACKS,
	  .help = "The most rows in each list (20); \"omitted\" counts the rest" },
	{ .name = "event",
	  .help = "Only this event's samples; by default, the first profile's functions and all stacks" },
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
	g_auto(tr_report_query) query = tr_report_query_from_json(call->params);
	g_autoptr(tr_trace_lease) lease = NULL;

	if (call->context && call->context->has_indexes &&
	    (query.selection.from_ns || query.selection.to_ns != UINT64_MAX)) {
		lease = tr_call_open_trace(call, error);
		query.index = lease ? tr_trace_lease_get_machines(lease, error) : NULL;
		if (!query.index)
			return NULL;
	}
	return tr_report_new(trace, &query, &call->wait, error);
}

static void destroy_report(void *report)
{
	tr_report_free(report);
}

/* Lent by the lease, and shared between threads. */
static const tr_report *get_report(struct tr_call *call, tr_trace_lease *lease, GError **error)
{
	g_autoptr(GString) key = g_string_new("report");

	for (const struct tr_param *param = tr_report_selection_params; param->name; param++)
		g_string_append_printf(
			key, " %s",
			tr_json_get_text(tr_json_get(call->params, param->name), false));
	g_string_append(key, tr_json_get_text(tr_json_get(call->params, "deadline"), false));
	return lease ? tr_trace_lease_derive(lease, key->str, build_report, destroy_report, error) :
		       NULL;
}

/* A result, and its member that counts what was left out. */
struct part {
	json_object *result, *omitted;
	const tr_report *report;
};

static void count_omitted(struct part part, const char *key, size_t total, size_t limit)
{
	if (total > limit)
		tr_json_set_int(part.omitted, key, (int64_t)(total - limit));
}

static void add_rows(struct part part, const char *key, const GPtrArray *rows,
		     tr_report_row_fn *convert, size_t limit)
{
	tr_json_set(part.result, key, tr_report_list_to_json(part.report, rows, convert, limit));
	count_omitted(part, key, rows->len, limit);
}

static size_t limit_of(const struct tr_call *call)
{
	return tr_json_get_int(call->params, "limit", DEFAULT_LIMIT);
}

static enum tr_report_sort sort_of(const struct tr_call *call)
{
	g_auto(tr_report_query) query = tr_report_query_from_json(call->params);

	return query.sort;
}

/* Every part repeats the report's loss and notes, so that it can be judged alone. */
static struct part part_new(const char *schema, const tr_report *report, const GPtrArray *files,
			    size_t most_losses)
{
	struct part part = { .result = tr_json_document_new(schema), .report = report };
	g_autoptr(GPtrArray) notes = tr_report_notes_new(report, files);
	size_t losses = tr_loss_count_details(&report->loss);
	json_object *loss = tr_loss_to_json(&report->loss);

	if (losses > most_losses)
		json_object_array_del_idx(tr_json_get(loss, "details"), most_losses,
					  losses - most_losses);
	tr_json_set(part.result, "loss", loss);
	part.omitted = tr_json_set_object(part.result, "omitted");
	count_omitted(part, "loss_details", losses, most_losses);
	tr_json_set(part.result, "selection", tr_report_selection_to_json(report->selection));
	tr_json_set_bool(part.result, "incomplete", report->incomplete);
	tr_json_set(part.result, "notes", tr_json_strings_new(notes));
	return part;
}

/* Only what concerns the sections that were asked for; NULL stands for all. */
static void add_missing(struct part part, const tr_report *report, const char *const *sections)
{
	json_object *rows = tr_json_set_array(part.result, "missing");

	for (unsigned int i = 0; i < report->missing->len; i++) {
		const struct tr_report_missing *row = report->missing->pdata[i];

		if (!sections || g_strv_contains(sections, row->section))
			tr_json_push(rows,
				     tr_report_row_to_json(report, row, tr_report_missing_to_json));
	}
}

static json_object *run_info(struct tr_call *call, GError **error)
{
	g_autoptr(tr_trace_lease) lease = tr_call_open_trace(call, error);
	const tr_report *report = get_report(call, lease, error);
	size_t limit = limit_of(call);
	struct part part;

	if (!report)
		return NULL;
	part = part_new("trace-info/1", report, NULL, MAX_LOSSES);
	tr_json_set(part.result, "info", tr_report_info_to_json(&report->info));
	if (report->boards) {
		tr_json_set(part.result, "boards", tr_report_boards_to_json(report));
		tr_json_set(part.result, "clock_error_ns", tr_report_clock_error_to_json(report));
	}
	tr_json_set(part.result, "recording", tr_manifest_to_json(report->recording));
	tr_json_set(part.result, "event_counts", tr_report_event_counts_to_json(report, limit));
	count_omitted(part, "event_counts", report->event_counts->len, limit);
	add_rows(part, "user_events", report->user_events, tr_report_user_event_to_json, limit);
	add_rows(part, "counters", report->counters, tr_report_counter_to_json, limit);
	add_missing(part, report, NULL);
	return part.result;
}

static void add_periodic(struct part part, const tr_report *report, size_t limit)
{
	size_t omitted = 0;
	json_object *rows;

	add_rows(part, "periodic_threads", report->periodic, tr_report_periodic_to_json, limit);
	rows = tr_json_get(part.result, "periodic_threads");
	for (size_t i = 0; i < tr_json_length(rows); i++) {
		json_object *misses = tr_json_get(tr_json_at(rows, i), "misses");
		size_t beyond = tr_json_length(misses) - MIN(tr_json_length(misses), limit);

		if (beyond)
			json_object_array_del_idx(misses, limit, beyond);
		omitted += beyond;
	}
	count_omitted(part, "misses", omitted, 0);
}

/* A report names few of the kinds that its trace has no events of, but this one was asked for. */
static void add_unrecorded(struct part part, const tr_report *report, const char *kind)
{
	json_object *rows = tr_json_get(part.result, "missing");
	bool is_linux = !g_strcmp0(report->info.os, "Linux");
	struct tr_report_missing row = {
		.section = kind,
		.title = kind,
		.record_with = is_linux ? tr_track_type_find(kind)->options : NULL,
	};

	if (!report->selection && !json_object_array_length(rows))
		tr_json_push(rows, tr_report_missing_to_json(&row));
}

static json_object *latencies_of_kind(struct tr_call *call, const char *kind, GError **error)
{
	g_autoptr(tr_trace_lease) lease = tr_call_open_trace(call, error);
	const tr_report *report = get_report(call, lease, error);
	const char *const *kinds = kind ? (const char *[]){ kind, NULL } : tr_latency_kinds;
	/* Without a kind, long sleeps in system calls would crowd out all the rest. */
	size_t limit = tr_json_get_int(call->params, "limit", kind ? DEFAULT_LIMIT : 5);
	struct part part;
	json_object *list;

	if (!report)
		return NULL;
	part = part_new("hotspots/1", report, NULL, 0);
	tr_json_set_string(part.result, "wakeup_source", report->wakeup_source);
	list = tr_json_set_array(part.result, "latencies");
	for (size_t i = 0; kinds[i]; i++) {
		g_autoptr(GPtrArray) rows = tr_report_latencies_new(
			report, tr_track_type_find(kinds[i]), sort_of(call));

		for (size_t k = 0; k < MIN(rows->len, limit); k++)
			tr_json_push(list, tr_report_row_to_json(report, rows->pdata[k],
								 tr_report_latency_to_json));
		count_omitted(part, kinds[i], rows->len, limit);
	}
	if (!g_strcmp0(kind, "cycle"))
		add_periodic(part, report, limit);
	add_missing(part, report, kinds);
	if (kind && !json_object_array_length(list))
		add_unrecorded(part, report, kind);
	return part.result;
}

static json_object *run_hotspots(struct tr_call *call, GError **error)
{
	return latencies_of_kind(call, tr_json_get_string(call->params, "kind", NULL), error);
}

static json_object *run_syscalls(struct tr_call *call, GError **error)
{
	return latencies_of_kind(call, "syscall", error);
}

static json_object *run_periodic(struct tr_call *call, GError **error)
{
	g_autoptr(tr_trace_lease) lease = tr_call_open_trace(call, error);
	const tr_report *report = get_report(call, lease, error);
	struct part part;

	if (!report)
		return NULL;
	part = part_new("periodic/1", report, NULL, 0);
	add_periodic(part, report, limit_of(call));
	add_missing(part, report, (const char *[]){ "cycle", NULL });
	if (!report->periodic->len)
		add_unrecorded(part, report, "cycle");
	return part.result;
}

static json_object *run_cpu_usage(struct tr_call *call, GError **error)
{
	g_autoptr(tr_trace_lease) lease = tr_call_open_trace(call, error);
	const tr_report *report = get_report(call, lease, error);
	size_t limit = limit_of(call);
	struct part part;

	if (!report)
		return NULL;
	part = part_new("cpu-usage/1", report, NULL, 0);
	add_rows(part, "cpus", report->cpus, tr_report_cpu_to_json, limit);
	add_rows(part, "processes", report->processes, tr_report_process_to_json, limit);
	add_rows(part, "threads", report->threads, tr_report_thread_to_json, limit);
	add_missing(part, report, (const char *[]){ "threads", NULL });
	return part.result;
}

/* Those on a CPU are of one event, unless `profile` is NULL. */
static GPtrArray *stacks_new(const tr_report *report, const struct tr_report_profile *profile)
{
	GPtrArray *rows = g_ptr_array_new();

	for (unsigned int i = 0; i < report->stacks->len; i++) {
		struct tr_report_stack *row = report->stacks->pdata[i];

		if (!profile || row->kind != TR_STACK_ON_CPU ||
		    g_str_equal(row->event, profile->event))
			g_ptr_array_add(rows, row);
	}
	return rows;
}

static json_object *run_stacks(struct tr_call *call, GError **error)
{
	g_autoptr(tr_trace_lease) lease = tr_call_open_trace(call, error);
	const tr_report *report = get_report(call, lease, error);
	const char *event = tr_json_get_string(call->params, "event", NULL);
	g_autoptr(GPtrArray) functions = NULL, stacks = NULL;
	const struct tr_report_profile *profile;
	size_t limit = limit_of(call);
	struct part part;

	if (!report)
		return NULL;
	profile = tr_report_find_profile(report, event, event ? error : NULL);
	if (event && !profile)
		return NULL;

	functions = tr_report_functions_new(report, profile);
	stacks = stacks_new(report, event ? profile : NULL);
	part = part_new("stacks/1", report, NULL, 0);
	tr_json_set(part.result, "samples", tr_report_samples_to_json(report));
	tr_json_set(part.result, "profiles", tr_report_profiles_to_json(report, limit));
	add_rows(part, "hot_functions", functions, tr_report_function_to_json, limit);
	add_rows(part, "stacks", stacks, tr_report_stack_to_json, limit);
	add_missing(part, report, (const char *[]){ "stacks", NULL });
	return part.result;
}

static json_object *run_timing_record(struct tr_call *call, GError **error)
{
	g_autoptr(tr_trace_lease) lease = tr_call_open_trace(call, error);
	const tr_report *report = get_report(call, lease, error);
	g_autoptr(GPtrArray) files =
		report ? tr_report_files_new(lease->trace, &call->wait, error) : NULL;
	const char *format = tr_json_get_string(call->params, "format", "markdown");
	const struct tr_report_style style = {
		.markdown = true,
		.top = limit_of(call),
		.sort = sort_of(call),
		.files = files,
	};
	g_autoptr(GString) text = g_string_new(NULL);
	struct part part;

	if (!files)
		return NULL;

	part = part_new("timing-record/1", report, files, 0);
	if (g_str_equal(format, "csv"))
		count_omitted(part, "rows", tr_report_append_csv(text, report, &style), 0);
	else
		tr_report_append_page(text, report, &style);
	tr_json_set_string(part.result, "format", format);
	tr_json_set_string(part.result, "text", text->str);
	return part.result;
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
	TR_PARAMS_INCLUDE(tr_report_deadline_params),
	{ 0 },
};

const struct tr_op tr_op_trace_hotspots = {
	.name = "trace.hotspots",
	.summary =
		"list the worst latencies: wakeups, interrupts, sections, cycles, disks, locks and more",
	.description =
		"Each row has a count, percentiles, the maximum and when it ended, all in "
		"nanoseconds. The kind cycle adds the periodic threads and their missed deadlines.",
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

static const struct tr_param periodic_params[] = {
	TR_PARAMS_INCLUDE(part_params),
	TR_PARAMS_INCLUDE(tr_report_deadline_params),
	{ 0 },
};

const struct tr_op tr_op_trace_periodic = {
	.name = "trace.periodic",
	.summary = "list the periodic threads with their period, jitter and missed deadlines",
	.description = "Needs no markers. Record the events sched and timer.",
	.params = periodic_params,
	.result_schema = "periodic",
	.run = run_periodic,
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
	.params = stacks_params,
	.result_schema = "stacks",
	.flags = TR_OP_MCP,
	.run = run_stacks,
};

static const struct tr_param timing_record_params[] = {
	TR_PARAMS_INCLUDE(sorted_params),
	TR_PARAMS_INCLUDE(tr_report_deadline_params),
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
