/* SPDX-License-Identifier: MIT */
/* A report, and the sections that describe the trace itself. */
#include "base/units.h"
#include "query/report/boards.h"
#include "query/report/profile.h"
#include "query/report/rows.h"
#include "trace/machines.h"

static unsigned int count_cpus(const struct tr_profile *profile)
{
	return MAX(tr_trace_get_info(profile->trace)->cpus, profile->facts->cpus);
}

/* A selection that misses the trace would give an empty report that looks like a good one. */
static bool check_selection(const struct tr_profile *profile, GError **error)
{
	const struct tr_tracker_facts *facts = profile->facts;
	const GByteArray *cpus = profile->selection.cpus;

	if (tr_profile_get_start(profile) > tr_profile_get_end(profile))
		return tr_fail(error, TR_ERROR_USAGE,
			       "the time range lies outside the trace, which runs from %s to %s",
			       tr_timestamp_text(facts->first_ns).s,
			       tr_timestamp_text(facts->last_ns).s);
	for (unsigned int i = count_cpus(profile); cpus && i < cpus->len; i++) {
		if (cpus->data[i])
			return tr_fail(error, TR_ERROR_USAGE,
				       "the trace has no CPU %u: it has %u, counted from 0", i,
				       count_cpus(profile));
	}
	return true;
}

static void find_common_window(struct tr_report_info *info, const struct tr_profile *profile)
{
	uint64_t from_ns = 0, to_ns = UINT64_MAX;
	bool exists;

	for (unsigned int i = 0; i < profile->facts->cpus; i++) {
		if (profile->facts->cpu_events[i].count) {
			from_ns = MAX(from_ns, profile->facts->cpu_events[i].first_ns);
			to_ns = MIN(to_ns, profile->facts->cpu_events[i].last_ns);
		}
	}
	exists = to_ns != UINT64_MAX && from_ns <= to_ns;
	info->common_from_ns = exists ? (int64_t)from_ns : TR_UNKNOWN;
	info->common_to_ns = exists ? (int64_t)to_ns : TR_UNKNOWN;
}

static void add_definitions(tr_report *report, const struct tr_trace *trace)
{
	g_auto(GStrv) lines = g_strsplit(tr_trace_get_definitions(trace), "\n", -1);

	report->info.definitions = g_ptr_array_new();
	for (char **line = lines; *line && **line; line++)
		g_ptr_array_add(report->info.definitions,
				(void *)tr_report_keep_text(report, *line));
}

static void add_info(tr_report *report, const struct tr_profile *profile)
{
	const struct tr_tracker_facts *facts = profile->facts;
	const struct tr_trace_info *given = tr_trace_get_info(profile->trace);

	report->info = (struct tr_report_info){
		.path = tr_report_keep_text(report, tr_trace_get_name(profile->trace)),
		.format = tr_report_keep_text(report, given->format),
		.version = tr_report_keep_text(report, given->version),
		.tracer = tr_report_keep_text(report, given->tracer),
		.compression = tr_report_keep_text(report, given->compression),
		.os = tr_report_keep_text(report, given->os ?: "Linux"),
		.kernel = tr_report_keep_text(report, given->kernel),
		.arch = tr_report_keep_text(report, given->arch),
		.hostname = tr_report_keep_text(report, given->hostname),
		.clock = tr_report_keep_text(report, given->clock),
		.clock_steps = g_array_copy(given->clock_steps),
		.cpus = count_cpus(profile),
		.events = (int64_t)profile->facts->events,
		.start_ns = tr_unless_negative(facts->has_events ? (int64_t)facts->first_ns : -1),
		.end_ns = tr_unless_negative(facts->has_events ? (int64_t)facts->last_ns : -1),
		.duration_ns = (int64_t)(facts->last_ns - facts->first_ns),
		.partial = tr_report_keep_text(report, profile->facts->partial),
	};
	find_common_window(&report->info, profile);
	add_definitions(report, profile->trace);
}

static GArray *numbers_copy(GArray *numbers)
{
	return numbers ? g_array_copy(numbers) : g_array_new(false, false, sizeof(int));
}

static void add_selection(tr_report *report, const struct tr_profile *profile,
			  const struct tr_report_selection *asked)
{
	struct tr_report_selection *selection = g_new0(struct tr_report_selection, 1);

	selection->from_ns = tr_profile_get_start(profile);
	selection->to_ns = tr_profile_get_end(profile);
	selection->cpus = numbers_copy(asked->cpus);
	selection->pids = numbers_copy(asked->pids);
	selection->names = g_ptr_array_new();
	for (unsigned int i = 0; asked->names && i < asked->names->len; i++)
		g_ptr_array_add(selection->names,
				(void *)tr_report_keep_text(report, asked->names->pdata[i]));
	report->selection = selection;
}

static void add_loss(tr_report *report, const struct tr_loss *loss)
{
	report->loss = tr_loss_copy(loss);
	report->incomplete = tr_loss_count_details(loss) || report->info.partial;
}

static int compare_types(const void *left, const void *right, void *counts)
{
	const struct tr_event_type *a = *(void *const *)left, *b = *(void *const *)right;
	uint64_t of_a = g_array_index((GArray *)counts, uint64_t, a->index);
	uint64_t of_b = g_array_index((GArray *)counts, uint64_t, b->index);

	return of_a != of_b ? (of_a > of_b ? -1 : 1) : strcmp(a->name, b->name);
}

static void add_event_counts(tr_report *report, const struct tr_profile *profile)
{
	g_autoptr(GPtrArray) types = g_ptr_array_new();
	g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);

	for (uint32_t i = 1; i < profile->type_counts->len; i++) {
		if (g_array_index(profile->type_counts, uint64_t, i))
			g_ptr_array_add(types, (void *)tr_trace_get_type(profile->trace, i));
	}
	g_ptr_array_sort_with_data(types, compare_types, profile->type_counts);

	report->event_counts = g_ptr_array_new_with_free_func(g_free);
	for (unsigned int i = 0; i < types->len; i++) {
		const struct tr_event_type *type = types->pdata[i];
		const char *name = tr_report_keep_text(report, type->name);
		/* Two systems can have an event of one name. */
		struct tr_report_event_count *row = g_hash_table_lookup(by_name, name);

		if (!row) {
			row = tr_rows_add(report->event_counts, struct tr_report_event_count);
			row->name = name;
			g_hash_table_insert(by_name, (void *)name, row);
		}
		row->count += g_array_index(profile->type_counts, int64_t, type->index);
	}
}

static tr_report *machine_report_new(struct tr_trace *trace, const struct tr_report_query asked,
				     const struct tr_wait *wait, GError **error)
{
	g_autoptr(tr_profile) profile = tr_profile_new(trace, &asked, wait, error);
	const tr_manifest *manifest = tr_trace_get_info(trace)->manifest;
	tr_report *report;

	if (!profile || !check_selection(profile, error))
		return NULL;

	report = g_new0(tr_report, 1);
	report->strings = g_string_chunk_new(4096);
	report->recording = manifest ? tr_manifest_copy(manifest) : NULL;
	report->deadline_ns = asked.deadline_ns;
	report->board = tr_report_keep_text(report, tr_trace_get_own_board(trace));
	add_info(report, profile);
	if (profile->selection.narrowed)
		add_selection(report, profile, &asked.selection);
	add_loss(report, profile->facts->loss);
	add_event_counts(report, profile);
	tr_report_add_latencies(report, profile, &asked);
	tr_report_add_counts(report, profile);
	tr_report_add_messages(report, profile);
	tr_report_add_usage(report, profile, &asked);
	tr_report_add_owners(report, profile);
	tr_report_add_series(report, profile);
	tr_report_add_counters(report, profile);
	tr_report_add_stacks(report, profile->stacks);
	tr_report_add_notes(report, profile);
	tr_report_add_periodic(report, profile->periodic);
	return report;
}

tr_report *tr_report_new(struct tr_trace *trace, const struct tr_report_query *query,
			 const struct tr_wait *wait, GError **error)
{
	const struct tr_report_query asked = query ? *query : TR_REPORT_QUERY_INIT;

	if (tr_trace_count_machines(trace) > 1)
		return tr_report_join_new(trace, &asked, wait, error);
	return machine_report_new(tr_trace_get_machine(trace, 0), asked, wait, error);
}

tr_report *tr_report_of_path(const char *path, const struct tr_wait *wait, GError **error)
{
	g_autoptr(tr_trace) trace = tr_trace_open(path, 0, wait, error);
	struct tr_report_query query = TR_REPORT_QUERY_INIT;

	query.top = 1;
	return trace ? tr_report_new(trace, &query, wait, error) : NULL;
}

static void selection_clear(struct tr_report_selection *selection)
{
	g_clear_pointer(&selection->cpus, g_array_unref);
	g_clear_pointer(&selection->pids, g_array_unref);
	g_clear_pointer(&selection->names, g_ptr_array_unref);
}

void tr_report_query_clear(struct tr_report_query *query)
{
	selection_clear(&query->selection);
}

void tr_report_free(tr_report *report)
{
	if (!report)
		return;

	tr_report_boards_free(report->boards);
	/* A join that failed has no more than that. */
	if (!report->notes) {
		g_string_chunk_free(report->strings);
		g_free(report);
		return;
	}

	g_ptr_array_unref(report->notes);
	g_ptr_array_unref(report->missing);
	g_ptr_array_unref(report->stacks);
	g_ptr_array_unref(report->functions);
	g_ptr_array_unref(report->profiles);
	g_ptr_array_unref(report->counters);
	g_ptr_array_unref(report->user_events);
	g_clear_pointer(&report->owners, g_ptr_array_unref);
	g_ptr_array_unref(report->periodic);
	g_ptr_array_unref(report->threads);
	g_ptr_array_unref(report->processes);
	g_ptr_array_unref(report->cpus);
	g_ptr_array_unref(report->counts);
	g_ptr_array_unref(report->messages);
	g_ptr_array_unref(report->latencies);
	g_ptr_array_unref(report->event_counts);
	tr_loss_clear(&report->loss);
	if (report->selection)
		selection_clear(report->selection);
	g_free(report->selection);
	tr_manifest_free(report->recording);
	g_array_unref(report->info.clock_steps);
	g_ptr_array_unref(report->info.definitions);
	g_string_chunk_free(report->strings);
	g_free(report);
}
