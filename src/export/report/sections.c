/* SPDX-License-Identifier: MIT */
/* The order and the columns of a report's tables, for text and Markdown alike. */
#include "export/report/page.h"
#include "query/report/report.h"

#include <inttypes.h>

static void errors_text(GString *out, json_object *row)
{
	if (tr_json_get(row, "errors"))
		g_string_append(out, tr_count_text(tr_json_get_int(row, "errors", 0)).s);
}

static void commonest_error_text(GString *out, json_object *row)
{
	json_object *error = tr_json_at(tr_json_get(row, "errnos"), 0);

	if (tr_json_get(error, "name"))
		g_string_append(out, tr_json_get_string(error, "name", ""));
	else if (error)
		g_string_append_printf(out, "errno %" PRId64, tr_json_get_int(error, "errno", 0));
}

/* A row that mixes own threads with others is marked if its longest case is an own one. */
static void own_text(GString *out, json_object *row)
{
	const char *owner = tr_json_get_string(row, "max_owner", "");

	g_string_append(out, *owner && tr_json_get(row, "without_own") ? "max" : owner);
}

static void add_latencies(struct tr_page *page, json_object *report)
{
	for (const char *const *kind = tr_latency_kinds; *kind; kind++) {
		const struct tr_track_type *type = tr_kinds[tr_kind_find(*kind)];
		const char *sort = page->style.sort ? page->style.sort : "max";
		g_autoptr(GPtrArray) rows = tr_report_latencies_new(report, *kind, sort);
		bool sums = type->flags & TR_TRACK_SUMS;
		const struct tr_column columns[] = {
			{ type->subject, "name", .type = TR_COLUMN_TEXT },
			{ type->id_title ? type->id_title : "", type->id_title ? "id" : NULL,
			  .type = TR_COLUMN_ID, 1 },
			{ "Own", NULL, .type = TR_COLUMN_TEXT, 1, own_text },
			{ "Count", "count", .type = TR_COLUMN_COUNT, 2 },
			{ "Errors", NULL, .type = TR_COLUMN_COUNT, 3, errors_text },
			{ "Mostly", NULL, .type = TR_COLUMN_TEXT, 10, commonest_error_text },
			{ "Total", "total_ns", .type = TR_COLUMN_DURATION,
			  sums || g_str_equal(sort, "total") ? 3 : 9 },
			{ "Self", "self_ns", .type = TR_COLUMN_DURATION, sums ? 4 : 15 },
			{ "Min", "min_ns", .type = TR_COLUMN_DURATION, 12 },
			{ "Mean", "mean_ns", .type = TR_COLUMN_DURATION,
			  g_str_equal(sort, "mean") ? 3 : 11 },
			{ "p50", "p50_ns", .type = TR_COLUMN_DURATION, 8 },
			{ "p90", "p90_ns", .type = TR_COLUMN_DURATION, 14 },
			{ "p99", "p99_ns", .type = TR_COLUMN_DURATION,
			  g_str_equal(sort, "p99") ? 3 : 6 },
			{ "p99.9", "p999_ns", .type = TR_COLUMN_DURATION, 13 },
			{ "Max", "max_ns", .type = TR_COLUMN_DURATION },
			{ "Max at", "max_at_ns", .type = TR_COLUMN_TIME, 7 },
			{ "", "histogram", .type = TR_COLUMN_HISTOGRAM, 5 },
			{ 0 },
		};

		page->left_out = tr_report_count_left_out(report, *kind);
		tr_page_table(page, type->title, columns, rows);
	}
}

static void add_array(struct tr_page *page, const char *title, const struct tr_column *columns,
		      json_object *array)
{
	g_autoptr(GPtrArray) rows = tr_page_rows_new(array);

	tr_page_table(page, title, columns, rows);
}

static void busiest_text(GString *out, json_object *cpu)
{
	json_object *threads = tr_json_get(cpu, "busiest_threads");

	for (size_t i = 0; i < MIN(tr_json_length(threads), 2); i++)
		g_string_append_printf(
			out, "%s%s %.0f%%", i ? ", " : "",
			tr_json_get_string(tr_json_at(threads, i), "name", ""),
			tr_json_get_number(tr_json_at(threads, i), "cpu_percent", 0));
}

static void others_text(GString *out, json_object *cpu)
{
	if (tr_json_get_int(cpu, "other_ns", 0))
		g_string_append(out, tr_duration_text(tr_json_get_int(cpu, "other_ns", 0)).s);
}

/* Every CPU is shown, as none is more important than another. */
static void add_cpus(struct tr_page *page, json_object *report)
{
	static const struct tr_column columns[] = {
		{ "CPU", "cpu", .type = TR_COLUMN_ID },
		{ "Busy", "busy_percent", .type = TR_COLUMN_PERCENT },
		{ "Threads", "busy_ns", .type = TR_COLUMN_DURATION, 1 },
		{ "Others", NULL, .type = TR_COLUMN_DURATION, 5, others_text },
		{ "Idle", "idle_ns", .type = TR_COLUMN_DURATION, 2 },
		{ "Unknown", "unknown_ns", .type = TR_COLUMN_DURATION, 3 },
		{ "In IRQ", "irq_ns", .type = TR_COLUMN_DURATION, 4 },
		{ "Softirq", "softirq_ns", .type = TR_COLUMN_DURATION, 6 },
		{ "Switches", "switches", .type = TR_COLUMN_COUNT, 7 },
		{ "Busiest", NULL, .type = TR_COLUMN_TEXT, 8, busiest_text },
		{ 0 },
	};
	struct tr_page all = *page;

	all.style.top = 0;
	if (tr_json_length(tr_json_get(report, "threads")))
		add_array(&all, "CPU usage", columns, tr_json_get(report, "cpus"));
}

static void add_residency(struct tr_page *page, json_object *report, const char *section,
			  const char *title, struct tr_column level)
{
	const struct tr_column columns[] = {
		{ "CPU", "cpu", .type = TR_COLUMN_ID },
		level,
		{ "Count", "count", .type = TR_COLUMN_COUNT, 2 },
		{ "Time", "total_ns", .type = TR_COLUMN_DURATION, 1 },
		{ "Share", "percent", .type = TR_COLUMN_PERCENT },
		{ 0 },
	};
	g_autoptr(json_object) rows = json_object_new_array();
	json_object *cpus = tr_json_get(report, "cpus");
	struct tr_page longer = *page;

	for (size_t i = 0; i < tr_json_length(cpus); i++) {
		json_object *levels = tr_json_get(tr_json_at(cpus, i), section);

		for (size_t k = 0; k < tr_json_length(levels); k++) {
			json_object *row = tr_json_copy(tr_json_at(levels, k));

			tr_json_set_int(row, "cpu", tr_json_get_int(tr_json_at(cpus, i), "cpu", 0));
			tr_json_push(rows, row);
		}
	}
	longer.style.top *= tr_json_length(cpus);
	add_array(&longer, title, columns, rows);
}

/* The table would repeat that of the threads unless some process is known to have several. */
static void add_processes(struct tr_page *page, json_object *processes)
{
	static const struct tr_column columns[] = {
		{ "Process", "name", .type = TR_COLUMN_TEXT },
		{ "PID", "pid", .type = TR_COLUMN_ID, 1 },
		{ "Own", "owner", .type = TR_COLUMN_TEXT, 1 },
		{ "Threads", "threads", .type = TR_COLUMN_COUNT, 3 },
		{ "CPU", "cpu_percent", .type = TR_COLUMN_PERCENT },
		{ "Running", "cpu_ns", .type = TR_COLUMN_DURATION, 2 },
		{ 0 },
	};

	for (size_t i = 0; i < tr_json_length(processes); i++) {
		if (tr_json_get_int(tr_json_at(processes, i), "threads", 0) > 1) {
			add_array(page, "Processes", columns, processes);
			return;
		}
	}
}

static void states_text(GString *out, json_object *thread, const char *const *states)
{
	int64_t ns = 0;

	for (; *states; states++)
		ns += tr_json_get_int(tr_json_get(thread, "states_ns"), *states, 0);
	if (ns)
		g_string_append(out, tr_duration_text(ns).s);
}

static void runnable_text(GString *out, json_object *thread)
{
	states_text(out, thread, (const char *[]){ "runnable", "preempted", NULL });
}

static void sleeping_text(GString *out, json_object *thread)
{
	states_text(out, thread, (const char *[]){ "sleeping", "idle", "parked", NULL });
}

static void blocked_text(GString *out, json_object *thread)
{
	states_text(out, thread, (const char *[]){ "blocked", NULL });
}

static void stopped_text(GString *out, json_object *thread)
{
	states_text(out, thread, (const char *[]){ "stopped", "traced", NULL });
}

static void add_threads(struct tr_page *page, json_object *threads)
{
	static const struct tr_column columns[] = {
		{ "Thread", "name", .type = TR_COLUMN_TEXT },
		{ "TID", "tid", .type = TR_COLUMN_ID, 1 },
		{ "Own", "owner", .type = TR_COLUMN_TEXT, 1 },
		{ "Prio", "prio", .type = TR_COLUMN_ID, 7 },
		{ "CPU", "cpu_percent", .type = TR_COLUMN_PERCENT },
		{ "Running", "cpu_ns", .type = TR_COLUMN_DURATION, 2 },
		{ "Runnable", NULL, .type = TR_COLUMN_DURATION, 3, runnable_text },
		{ "Sleeping", NULL, .type = TR_COLUMN_DURATION, 5, sleeping_text },
		{ "Blocked", NULL, .type = TR_COLUMN_DURATION, 4, blocked_text },
		{ "Stopped", NULL, .type = TR_COLUMN_DURATION, 6, stopped_text },
		{ "Switches", "switches", .type = TR_COLUMN_COUNT, 8 },
		{ "Preempted", "preemptions", .type = TR_COLUMN_COUNT, 9 },
		{ 0 },
	};

	add_array(page, "Threads: time in each state", columns, threads);
}

static void add_series(struct tr_page *page, json_object *report)
{
	static const struct tr_column user_events[] = {
		{ "Event", "name", .type = TR_COLUMN_TEXT },
		{ "Thread", "thread", .type = TR_COLUMN_TEXT, 1 },
		{ "TID", "tid", .type = TR_COLUMN_ID, 2 },
		{ "Count", "count", .type = TR_COLUMN_COUNT },
		{ "First", "first_ns", .type = TR_COLUMN_TIME, 3 },
		{ "Last", "last_ns", .type = TR_COLUMN_TIME, 4 },
		{ 0 },
	};
	static const struct tr_column counters[] = {
		{ "Counter", "name", .type = TR_COLUMN_TEXT },
		{ "PID", "pid", .type = TR_COLUMN_ID, 1 },
		{ "CPU", "cpu", .type = TR_COLUMN_ID, 2 },
		{ "Count", "count", .type = TR_COLUMN_COUNT, 5 },
		{ "Min", "min", .type = TR_COLUMN_NUMBER, 4 },
		{ "Max", "max", .type = TR_COLUMN_NUMBER },
		{ "Last", "last", .type = TR_COLUMN_NUMBER, 3 },
		{ 0 },
	};

	add_array(page, "User events", user_events, tr_json_get(report, "user_events"));
	add_array(page, "Counters", counters, tr_json_get(report, "counters"));
}

static void add_event_counts(struct tr_page *page, json_object *counts)
{
	static const struct tr_column columns[] = {
		{ "Event", "name", .type = TR_COLUMN_TEXT },
		{ "Count", "count", .type = TR_COLUMN_COUNT },
		{ 0 },
	};
	g_autoptr(json_object) rows = json_object_new_array();

	json_object_object_foreach(counts, name, count) {
		json_object *row = tr_json_push_object(rows);

		tr_json_set_string(row, "name", name);
		tr_json_set_int(row, "count", json_object_get_int64(count));
	}
	add_array(page, "Events", columns, rows);
}

static void remedy_text(GString *out, json_object *row)
{
	if (tr_json_get_bool(row, "recorded", false))
		g_string_append(out, "(recorded, but nothing to measure)");
	else
		g_string_append(out, tr_json_get_string(row, "record_with", ""));
}

static void add_missing(struct tr_page *page, json_object *missing)
{
	static const struct tr_column columns[] = {
		{ "For", "title", .type = TR_COLUMN_TEXT },
		{ "Record with", NULL, .type = TR_COLUMN_TEXT, 1, remedy_text },
		{ 0 },
	};
	struct tr_page all = { .out = page->out, .style = page->style };

	all.style.top = 0;
	add_array(&all, "No data", columns, missing);
}

static void append_range(GString *options, int64_t from_ns, int64_t to_ns)
{
	g_string_append_printf(options, "--from %s --to %s ", tr_timestamp_text(from_ns).s,
			       tr_timestamp_text(to_ns).s);
}

/* Without these the next command would fail on a damaged trace, or speak of another time. */
static GString *carried_options_new(json_object *report)
{
	json_object *info = tr_json_get(report, "info");
	json_object *selection = tr_json_get(report, "selection");
	int64_t from_ns = tr_json_get_int(selection, "from_ns", 0);
	int64_t to_ns = tr_json_get_int(selection, "to_ns", 0);
	GString *options = g_string_new(tr_json_get(info, "partial") ? "--partial " : "");

	if (selection && to_ns - from_ns < tr_json_get_int(info, "duration_ns", 0))
		append_range(options, from_ns, to_ns);
	return options;
}

/* `why` has no --cpu, --pid or --name, so it is told the very case that tops the table. */
static GString *why_options_new(json_object *report, json_object *worst)
{
	bool partial = tr_json_get(tr_json_get(report, "info"), "partial");
	GString *options = g_string_new(partial ? "--partial " : "");
	int64_t end_ns = tr_json_get_int(worst, "max_at_ns", 0);

	if (tr_json_get(report, "selection")) {
		g_string_append_printf(options, "--thread %" PRId64 " ",
				       tr_json_get_int(worst, "id", 0));
		append_range(options, end_ns - tr_json_get_int(worst, "max_ns", 0), end_ns);
	}
	return options;
}

static void add_next_steps(struct tr_page *page, json_object *report)
{
	const char *path = tr_json_get_string(tr_json_get(report, "info"), "path", "");
	g_autoptr(GPtrArray) wakeups = tr_report_worst_new(report, "wakeup");
	g_autoptr(GString) html = carried_options_new(report);
	g_autoptr(GString) first = wakeups->len ? why_options_new(report, wakeups->pdata[0]) :
						  carried_options_new(report);

	if (!tr_json_get_int(tr_json_get(report, "info"), "events", 0))
		return;
	g_string_append_c(page->out, '\n');
	g_string_append(html, "-o report.html");
	tr_page_add_next(page, "Next", wakeups->len ? "why" : "events", path,
			 g_strchomp(first->str));
	tr_page_add_next(page, "", "report", path, html->str);
}

void tr_report_append_page(GString *out, json_object *report, const struct tr_report_style *style)
{
	struct tr_page page = { out, *style,
				.incomplete = tr_json_get_bool(report, "incomplete", false) };

	if (style->markdown)
		g_string_append(out, "# Timing record\n\n");
	tr_page_add_header(&page, report);
	/* Otherwise the first row of each table is the worst case. */
	if (tr_json_length(tr_json_get(report, "own_threads"))) {
		g_autoptr(json_object) summary = tr_report_summary_new(report);

		tr_page_add_worst(&page, summary);
	}
	add_latencies(&page, report);
	tr_page_add_stacks(&page, report);
	add_cpus(&page, report);
	page.left_out = tr_report_count_left_out(report, "processes");
	add_processes(&page, tr_json_get(report, "processes"));
	page.left_out = tr_report_count_left_out(report, "threads");
	add_threads(&page, tr_json_get(report, "threads"));
	page.left_out = 0;
	add_residency(&page, report, "frequencies", "CPU frequency",
		      (struct tr_column){ "kHz", "khz", .type = TR_COLUMN_COUNT });
	add_residency(&page, report, "idle_states", "Idle states",
		      (struct tr_column){ "State", "state", .type = TR_COLUMN_ID });
	add_series(&page, report);
	add_event_counts(&page, tr_json_get(report, "event_counts"));
	add_missing(&page, tr_json_get(report, "missing"));
	if (style->markdown)
		tr_page_add_provenance(&page, report);
	else
		add_next_steps(&page, report);
}
