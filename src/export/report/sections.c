/* SPDX-License-Identifier: MIT */
/* The order and the columns of a report's tables, for text and Markdown alike. */
#include "analysis/labels.h"
#include "base/text.h"
#include "export/report/manifest.h"
#include "query/report/boards.h"

#include <inttypes.h>

#define LAST_REALTIME_PRIO 99
#define NICE_0_PRIO 120

static void id_text(GString *out, const void *item)
{
	const struct tr_report_latency *row = item;

	if (row->kind->id_title)
		g_string_append_printf(out, "%" PRId64, row->id);
}

static void commonest_error_text(GString *out, const void *item)
{
	const GPtrArray *errnos = ((const struct tr_report_latency *)item)->errnos;
	const struct tr_report_errno *error = errnos && errnos->len ? errnos->pdata[0] : NULL;

	if (error && error->name)
		g_string_append(out, error->name);
	else if (error)
		g_string_append_printf(out, "errno %" PRId64, error->number);
}

/* A row that mixes own threads with others is marked if its longest case is an own one. */
static void own_text(GString *out, const void *item)
{
	const struct tr_report_latency *row = item;

	if (row->max_owner)
		g_string_append(out, row->without_own ? "max" : tr_owner_name(row->max_owner));
}

static void add_latencies(struct tr_page *page, const tr_report *report,
			  const struct tr_track_type *kind)
{
	enum tr_report_sort sort = page->style.sort;
	g_autoptr(GPtrArray) rows = tr_report_latencies_new(report, kind, sort);
	const struct tr_column columns[] = {
		{ kind->subject, 0, TR_SHOW(TEXT, tr_report_latency, name) },
		{ kind->id_title ?: "", 1, TR_MAKE(ID, id_text) },
		{ "Own", 1, TR_MAKE(TEXT, own_text) },
		{ "Count", 2, TR_SHOW(COUNT, tr_report_latency, count) },
		{ "Errors", 3, TR_SHOW(COUNT, tr_report_latency, errors) },
		{ "Mostly", 10, TR_MAKE(TEXT, commonest_error_text) },
		{ "Total", (kind->flags & TR_TRACK_SUMS) || sort == TR_SORT_TOTAL ? 3 : 9,
		  TR_SHOW(DURATION, tr_report_latency, total_ns) },
		{ "Self", kind->flags & TR_TRACK_SUMS ? 4 : 15,
		  TR_SHOW(DURATION, tr_report_latency, self_ns) },
		{ "Min", 12, TR_SHOW(DURATION, tr_report_latency, min_ns) },
		{ "Mean", sort == TR_SORT_MEAN ? 3 : 11,
		  TR_SHOW(DURATION, tr_report_latency, mean_ns) },
		{ "p50", 8, TR_SHOW(DURATION, tr_report_latency, p50_ns) },
		{ "p90", 14, TR_SHOW(DURATION, tr_report_latency, p90_ns) },
		{ "p99", sort == TR_SORT_P99 ? 3 : 6,
		  TR_SHOW(DURATION, tr_report_latency, p99_ns) },
		{ "p99.9", 13, TR_SHOW(DURATION, tr_report_latency, p999_ns) },
		{ "Max", 0, TR_SHOW(DURATION, tr_report_latency, max_ns) },
		{ "Max at", 7, TR_SHOW(TIME, tr_report_latency, max_at_ns) },
		{ "", 5, TR_SHOW(HISTOGRAM, tr_report_latency, histogram) },
		{ 0 },
	};
	struct tr_page cut = *page;

	if (kind->flags & TR_TRACK_SEQUENCE && tr_page_add_sequence(page, kind, rows))
		return;

	cut.left_out = report->left_out.latencies[tr_track_type_get_kind(kind)];
	tr_page_table(&cut, kind->title, columns, rows);
	tr_page_add_breakdown(page, kind, rows);
}

static void busiest_text(GString *out, const void *item)
{
	const struct tr_report_cpu *cpu = item;

	for (unsigned int i = 0; i < MIN(cpu->busiest_count, 2); i++)
		g_string_append_printf(out, "%s%s %.0f%%", i ? ", " : "", cpu->busiest[i].who.name,
				       cpu->busiest[i].cpu_percent);
}

static void append_unless_zero(GString *out, int64_t ns)
{
	if (ns)
		g_string_append(out, tr_duration_text(ns).s);
}

static void others_text(GString *out, const void *cpu)
{
	append_unless_zero(out, ((const struct tr_report_cpu *)cpu)->other_ns);
}

/* Every CPU is shown, as none is more important than another. */
static void add_cpus(struct tr_page *page, const tr_report *report)
{
	static const struct tr_column columns[] = {
		{ "CPU", 0, TR_SHOW(ID, tr_report_cpu, cpu) },
		{ "Busy", 0, TR_SHOW(PERCENT, tr_report_cpu, busy_percent) },
		{ "Threads", 1, TR_SHOW(DURATION, tr_report_cpu, busy_ns) },
		{ "Others", 5, TR_MAKE(DURATION, others_text) },
		{ "Idle", 2, TR_SHOW(DURATION, tr_report_cpu, idle_ns) },
		{ "Unknown", 3, TR_SHOW(DURATION, tr_report_cpu, unknown_ns) },
		{ "In IRQ", 4, TR_SHOW(DURATION, tr_report_cpu, irq_ns) },
		{ "Softirq", 6, TR_SHOW(DURATION, tr_report_cpu, softirq_ns) },
		{ "Switches", 7, TR_SHOW(COUNT, tr_report_cpu, switches) },
		{ "Busiest", 8, TR_MAKE(TEXT, busiest_text) },
		{ 0 },
	};
	struct tr_page all = *page;

	all.style.top = 0;
	if (report->threads->len)
		tr_page_table(&all, "CPU usage", columns, report->cpus);
}

static void add_levels(struct tr_page *page, const char *title, struct tr_column level,
		       const GPtrArray *rows)
{
	const struct tr_column columns[] = {
		{ "CPU", 0, TR_SHOW(ID, tr_report_level, cpu) },
		level,
		{ "Count", 2, TR_SHOW(COUNT, tr_report_level, count) },
		{ "Time", 1, TR_SHOW(DURATION, tr_report_level, total_ns) },
		{ "Share", 0, TR_SHOW(PERCENT, tr_report_level, percent) },
		{ 0 },
	};

	tr_page_table(page, title, columns, rows);
}

static void add_power(struct tr_page *page, const tr_report *report)
{
	static const struct tr_column khz = { "kHz", 0, TR_SHOW(COUNT, tr_report_level, level) };
	static const struct tr_column state = { "State", 0, TR_SHOW(ID, tr_report_level, level) };
	g_autoptr(GPtrArray) frequencies = g_ptr_array_new();
	g_autoptr(GPtrArray) idle_states = g_ptr_array_new();
	struct tr_page longer = *page;

	for (unsigned int i = 0; i < report->cpus->len; i++) {
		const struct tr_report_cpu *cpu = report->cpus->pdata[i];

		g_ptr_array_extend(frequencies, cpu->frequencies, NULL, NULL);
		g_ptr_array_extend(idle_states, cpu->idle_states, NULL, NULL);
	}
	longer.style.top *= report->cpus->len;
	add_levels(&longer, "CPU frequency", khz, frequencies);
	add_levels(&longer, "Idle states", state, idle_states);
}

/* The table would repeat that of the threads unless some process is known to have several. */
static void add_processes(struct tr_page *page, const tr_report *report)
{
	static const struct tr_column columns[] = {
		{ "Process", 0, TR_SHOW(TEXT, tr_report_process, name) },
		{ "PID", 1, TR_SHOW(ID, tr_report_process, pid) },
		{ "Own", 1, TR_SHOW(OWNER, tr_report_process, owner) },
		{ "Threads", 3, TR_SHOW(COUNT, tr_report_process, threads) },
		{ "CPU", 0, TR_SHOW(PERCENT, tr_report_process, cpu_percent) },
		{ "Running", 2, TR_SHOW(DURATION, tr_report_process, cpu_ns) },
		{ 0 },
	};
	struct tr_page cut = *page;

	cut.left_out = report->left_out.processes;
	for (unsigned int i = 0; i < report->processes->len; i++) {
		if (((const struct tr_report_process *)report->processes->pdata[i])->threads > 1) {
			tr_page_table(&cut, "Processes", columns, report->processes);
			return;
		}
	}
}

static void runnable_text(GString *out, const void *thread)
{
	const int64_t *ns = ((const struct tr_report_thread *)thread)->states_ns;

	append_unless_zero(out, ns[TR_STATE_RUNNABLE] + ns[TR_STATE_PREEMPTED]);
}

static void sleeping_text(GString *out, const void *thread)
{
	const int64_t *ns = ((const struct tr_report_thread *)thread)->states_ns;

	append_unless_zero(out, ns[TR_STATE_SLEEPING] + ns[TR_STATE_IDLE] + ns[TR_STATE_PARKED]);
}

static void blocked_text(GString *out, const void *thread)
{
	const int64_t *ns = ((const struct tr_report_thread *)thread)->states_ns;

	append_unless_zero(out, ns[TR_STATE_BLOCKED]);
}

static void stopped_text(GString *out, const void *thread)
{
	const int64_t *ns = ((const struct tr_report_thread *)thread)->states_ns;

	append_unless_zero(out, ns[TR_STATE_STOPPED] + ns[TR_STATE_TRACED]);
}

/* As chrt, nice and `why` give it: the kernel's own numbers run the other way. */
static void priority_text(GString *out, const void *thread)
{
	int64_t prio = ((const struct tr_report_thread *)thread)->prio;

	if (prio == TR_UNKNOWN)
		return;
	if (prio < 0)
		g_string_append(out, "deadline");
	else if (prio <= LAST_REALTIME_PRIO)
		g_string_append_printf(out, "rt %d", (int)(LAST_REALTIME_PRIO - prio));
	else if (prio == NICE_0_PRIO)
		g_string_append(out, "normal");
	else
		g_string_append_printf(out, "nice %d", (int)(prio - NICE_0_PRIO));
}

static void add_threads(struct tr_page *page, const tr_report *report)
{
	static const struct tr_column in_words = { "Prio", 7, TR_MAKE(TEXT, priority_text) };
	static const struct tr_column as_number = { "Prio", 7,
						    TR_SHOW(ID, tr_report_thread, prio) };
	const struct tr_column columns[] = {
		{ "Thread", 0, TR_SHOW(TEXT, tr_report_thread, who.name) },
		{ "TID", 1, TR_SHOW(ID, tr_report_thread, who.tid) },
		{ "Own", 1, TR_SHOW(OWNER, tr_report_thread, who.owner) },
		g_str_equal(report->info.os, "Linux") ? in_words : as_number,
		{ "CPU", 0, TR_SHOW(PERCENT, tr_report_thread, cpu_percent) },
		{ "Running", 2, TR_SHOW(DURATION, tr_report_thread, cpu_ns) },
		{ "Runnable", 3, TR_MAKE(DURATION, runnable_text) },
		{ "Sleeping", 5, TR_MAKE(DURATION, sleeping_text) },
		{ "Blocked", 4, TR_MAKE(DURATION, blocked_text) },
		{ "Stopped", 6, TR_MAKE(DURATION, stopped_text) },
		{ "Switches", 8, TR_SHOW(COUNT, tr_report_thread, switches) },
		{ "Preempted", 9, TR_SHOW(COUNT, tr_report_thread, preemptions) },
		{ 0 },
	};
	struct tr_page cut = *page;

	cut.left_out = report->left_out.threads;
	tr_page_table(&cut, "Threads: time in each state", columns, report->threads);
}

static void add_events(struct tr_page *page, const tr_report *report)
{
	static const struct tr_column user_events[] = {
		{ "Event", 0, TR_SHOW(TEXT, tr_report_user_event, name) },
		{ "Thread", 1, TR_SHOW(TEXT, tr_report_user_event, who.name) },
		{ "TID", 2, TR_SHOW(ID, tr_report_user_event, who.tid) },
		{ "Count", 0, TR_SHOW(COUNT, tr_report_user_event, count) },
		{ "First", 3, TR_SHOW(TIME, tr_report_user_event, first_ns) },
		{ "Last", 4, TR_SHOW(TIME, tr_report_user_event, last_ns) },
		{ 0 },
	};
	static const struct tr_column counts[] = {
		{ "Event", 0, TR_SHOW(TEXT, tr_report_event_count, name) },
		{ "Count", 0, TR_SHOW(COUNT, tr_report_event_count, count) },
		{ 0 },
	};

	tr_page_table(page, "User events", user_events, report->user_events);
	tr_page_table(page, "Events", counts, report->event_counts);
}

static void remedy_text(GString *out, const void *item)
{
	const struct tr_report_missing *row = item;

	if (row->recorded)
		g_string_append(out, "(recorded, but nothing to measure)");
	else if (row->record_with)
		g_string_append(out, row->record_with);
}

static void add_missing(struct tr_page *page, const tr_report *report)
{
	static const struct tr_column columns[] = {
		{ "For", 0, TR_SHOW(TEXT, tr_report_missing, title) },
		{ "Record with", 1, TR_MAKE(TEXT, remedy_text) },
		{ 0 },
	};

	tr_page_table(page, "No data", columns, report->missing);
}

static void add_files(struct tr_page *page)
{
	static const struct tr_column columns[] = {
		{ "File", 0, TR_SHOW(TEXT, tr_report_file, path) },
		{ "Bytes", 0, TR_SHOW(COUNT, tr_report_file, bytes) },
		{ "SHA-256", 0, TR_SHOW(TEXT, tr_report_file, sha256) },
		{ "Manifest", 0, TR_SHOW(TEXT, tr_report_file, manifest) },
		{ 0 },
	};

	tr_page_table(page, "Files", columns, page->style.files);
}

static void append_range(GString *options, uint64_t from_ns, uint64_t to_ns)
{
	g_string_append_printf(options, "--from %s --to %s ", tr_timestamp_text(from_ns).s,
			       tr_timestamp_text(to_ns).s);
}

static GString *options_new(const tr_report *report, const char *board)
{
	GString *options = g_string_new(report->info.partial ? "--partial " : "");

	if (board) {
		g_string_append(options, "--board ");
		tr_shell_append(options, board);
		g_string_append_c(options, ' ');
	}
	return options;
}

/* Without these the next command would fail on a damaged trace, or speak of another time. */
static GString *carried_options_new(const tr_report *report)
{
	const struct tr_report_selection *selection = report->selection;
	GString *options = options_new(report, report->board);

	if (selection && selection->to_ns - selection->from_ns < (uint64_t)report->info.duration_ns)
		append_range(options, selection->from_ns, selection->to_ns);
	return options;
}

/* `why` has no --cpu, --pid or --name, so it is told the very case that tops the table. */
static GString *why_options_new(const tr_report *report, const struct tr_report_latency *worst)
{
	GString *options =
		options_new(report, report->board ?: tr_report_get_row_board(report, worst));

	if (report->selection) {
		g_string_append_printf(options, "--thread %" PRId64 " ", worst->id);
		append_range(options, worst->max_at_ns - worst->max_ns, worst->max_at_ns);
	}
	return options;
}

static void add_next_steps(struct tr_page *page, const tr_report *report)
{
	g_autoptr(GPtrArray) wakeups = tr_report_worst_new(report, tr_kinds[TR_SPAN_WAKEUP]);
	g_autoptr(GString) html = carried_options_new(report);
	g_autoptr(GString) first = wakeups->len ? why_options_new(report, wakeups->pdata[0]) :
						  carried_options_new(report);

	if (!report->info.events)
		return;
	g_string_append_c(page->out, '\n');
	for (unsigned int i = 0; i < report->info.definitions->len; i++) {
		g_string_append(html, "--define-section ");
		tr_shell_append(html, report->info.definitions->pdata[i]);
		g_string_append_c(html, ' ');
	}
	g_string_append(html, "-o report.html");
	tr_page_add_next(page, "Next", wakeups->len ? "why" : "events", report->info.path,
			 g_strchomp(first->str));
	tr_page_add_next(page, "", "report", report->info.path, html->str);
}

void tr_page_add_sections(struct tr_page *page, const tr_report *report)
{
	tr_page_add_header(page, report);
	/* Otherwise the first row of each table is the worst case. */
	if (report->owners && report->owners->len)
		tr_page_add_worst(page, report);
	tr_page_add_periodic(page, report);
	for (size_t i = 0; tr_latency_types[i]; i++)
		add_latencies(page, report, tr_latency_types[i]);
	tr_page_add_counts(page, report);
	tr_page_add_counters(page, report);
	tr_page_add_messages(page, report);
	tr_page_add_stacks(page, report);
	add_cpus(page, report);
	add_processes(page, report);
	add_threads(page, report);
	add_power(page, report);
	add_events(page, report);

	/* What follows is no measurement, so it is neither incomplete nor cut short. */
	page->incomplete = false;
	page->style.top = 0;
	add_missing(page, report);
}

void tr_report_append_page(GString *out, const tr_report *report,
			   const struct tr_report_style *style)
{
	struct tr_page page = { out, *style, .incomplete = report->incomplete };

	if (style->markdown)
		g_string_append(out, "# Timing record\n\n");
	if (report->boards)
		tr_page_add_each_board(&page, report);
	else
		tr_page_add_sections(&page, report);
	page.incomplete = false;
	page.style.top = 0;
	if (style->markdown) {
		add_files(&page);
		tr_page_add_request(&page, report);
	} else {
		add_next_steps(&page, report);
	}
}
