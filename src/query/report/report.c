/* SPDX-License-Identifier: MIT */
/* The report's document, and the sections that describe the trace itself. */
#include "base/units.h"
#include "query/report/profile.h"
#include "query/report/rows.h"
#include "trace/manifest.h"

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

static json_object *common_window_new(const struct tr_profile *profile)
{
	uint64_t from_ns = 0, to_ns = UINT64_MAX;
	json_object *window;

	for (unsigned int i = 0; i < profile->facts->cpus; i++) {
		if (profile->facts->cpu_events[i].count) {
			from_ns = MAX(from_ns, profile->facts->cpu_events[i].first_ns);
			to_ns = MIN(to_ns, profile->facts->cpu_events[i].last_ns);
		}
	}
	if (to_ns == UINT64_MAX || from_ns > to_ns)
		return NULL;

	window = json_object_new_object();
	tr_json_set_int(window, "from_ns", from_ns);
	tr_json_set_int(window, "to_ns", to_ns);
	return window;
}

static void add_clock_steps(const GArray *steps, json_object *rows)
{
	for (unsigned int i = 0; i < steps->len; i++) {
		struct tr_clock_step step = g_array_index(steps, struct tr_clock_step, i);
		json_object *row = tr_json_push_object(rows);

		tr_json_set_int(row, "at_ns", (int64_t)step.at_ns);
		tr_json_set(row, "by_ns", step.by_ns ? json_object_new_int64(step.by_ns) : NULL);
	}
}

static void add_info(const struct tr_profile *profile, json_object *report)
{
	const struct tr_tracker_facts *facts = profile->facts;
	const struct tr_trace_info *given = tr_trace_get_info(profile->trace);
	json_object *info = tr_json_set_object(report, "info");

	tr_json_set_string(info, "path", given->recording ? given->recording : given->path);
	tr_json_set_string(info, "format", given->format);
	tr_json_set_string(info, "version", given->version);
	tr_json_set_string(info, "tracer", given->tracer);
	tr_json_set_string(info, "compression", given->compression);
	tr_json_set_string(info, "os", given->os ? given->os : "Linux");
	tr_json_set_string(info, "kernel", given->kernel);
	tr_json_set_string(info, "arch", given->arch);
	tr_json_set_string(info, "hostname", given->hostname);
	tr_json_set_string(info, "clock", given->clock);
	add_clock_steps(given->clock_steps, tr_json_set_array(info, "clock_steps"));
	tr_json_set_int(info, "cpus", count_cpus(profile));
	tr_json_set_int(info, "events", profile->facts->events);
	tr_row_set_known(info, "start_ns", facts->has_events ? (int64_t)facts->first_ns : -1);
	tr_row_set_known(info, "end_ns", facts->has_events ? (int64_t)facts->last_ns : -1);
	tr_json_set_int(info, "duration_ns", facts->last_ns - facts->first_ns);
	tr_json_set(info, "common_window", common_window_new(profile));
	tr_json_set_string(info, "partial", profile->facts->partial);
}

static int compare_types(const void *left, const void *right, void *counts)
{
	const struct tr_event_type *a = *(void *const *)left, *b = *(void *const *)right;
	uint64_t of_a = g_array_index((GArray *)counts, uint64_t, a->index);
	uint64_t of_b = g_array_index((GArray *)counts, uint64_t, b->index);

	return of_a != of_b ? (of_a > of_b ? -1 : 1) : strcmp(a->name, b->name);
}

static void add_event_counts(const struct tr_profile *profile, json_object *report)
{
	g_autoptr(GPtrArray) types = g_ptr_array_new();
	json_object *counts = tr_json_set_object(report, "event_counts");

	for (uint32_t i = 1; i < profile->type_counts->len; i++) {
		if (g_array_index(profile->type_counts, uint64_t, i))
			g_ptr_array_add(types, (void *)tr_trace_get_type(profile->trace, i));
	}
	g_ptr_array_sort_with_data(types, compare_types, profile->type_counts);
	for (unsigned int i = 0; i < types->len; i++) {
		const struct tr_event_type *type = types->pdata[i];
		g_autoptr(json_object) valid = tr_json_string_new(type->name);
		const char *name = json_object_get_string(valid);

		/* Two systems can have an event of one name. */
		tr_json_set_int(counts, name,
				tr_json_get_int(counts, name, 0) +
					g_array_index(profile->type_counts, uint64_t, type->index));
	}
}

struct scales {
	uint64_t (*weigh)(const void *item, const void *data);
	const void *data;
};

static int heaviest_first(const void *left, const void *right, void *data)
{
	const struct scales *scales = data;
	uint64_t a = scales->weigh(*(void *const *)left, scales->data);
	uint64_t b = scales->weigh(*(void *const *)right, scales->data);

	return (a < b) - (a > b);
}

void tr_profile_keep_top(const struct tr_profile *profile, json_object *report, const char *section,
			 GPtrArray *items, uint64_t (*weigh)(const void *item, const void *data),
			 const void *data)
{
	if (!profile->most_rows || items->len <= profile->most_rows)
		return;

	if (!tr_json_get(report, "left_out"))
		tr_json_set_object(report, "left_out");
	tr_json_set_int(tr_json_get(report, "left_out"), section,
			(int64_t)(items->len - profile->most_rows));
	g_ptr_array_sort_with_data(items, heaviest_first, &(struct scales){ weigh, data });
	g_ptr_array_set_size(items, (int)profile->most_rows);
}

size_t tr_report_count_left_out(json_object *report, const char *section)
{
	return (size_t)tr_json_get_int(tr_json_get(report, "left_out"), section, 0);
}

static json_object *document_new(const struct tr_profile *profile, json_object *selection,
				 GError **error)
{
	g_autoptr(json_object) report = tr_json_document_new("report/1");
	const struct tr_loss *loss;
	json_object *selected;

	if (!check_selection(profile, error))
		return NULL;

	add_info(profile, report);
	tr_json_set(report, "recording",
		    tr_manifest_to_json(tr_trace_get_info(profile->trace)->manifest));
	selected = tr_scope_to_json(&profile->selection, selection);
	if (selected) {
		tr_json_set_int(selected, "from_ns", tr_profile_get_start(profile));
		tr_json_set_int(selected, "to_ns", tr_profile_get_end(profile));
	}
	tr_json_set(report, "selection", selected);

	loss = profile->facts->loss;
	tr_json_set(report, "loss", tr_loss_to_json(loss));
	tr_json_set_bool(report, "incomplete",
			 tr_loss_count_details(loss) || profile->facts->partial);
	add_event_counts(profile, report);
	tr_profile_add_latencies(profile, report);
	tr_profile_add_usage(profile, report);
	tr_profile_add_own_threads(profile, report);
	tr_profile_add_series(profile, report);
	tr_stacks_add_to_report(profile->stacks, report);
	tr_profile_add_notes(profile, report);
	return g_steal_pointer(&report);
}

json_object *tr_report_top_new(struct tr_trace *trace, json_object *selection, size_t top,
			       const char *sort, const struct tr_wait *wait, GError **error)
{
	g_autoptr(tr_profile) profile = tr_profile_new(trace, selection, wait, error);

	if (!profile)
		return NULL;

	profile->most_rows = top ? MAX(top, TR_REPORT_MIN_ROWS) : 0;
	profile->sort = sort;
	return document_new(profile, selection, error);
}

bool tr_report_write_json(FILE *out, struct tr_trace *trace, json_object *selection,
			  const struct tr_wait *wait, GError **error)
{
	g_autoptr(tr_profile) profile = tr_profile_new(trace, selection, wait, error);
	g_autoptr(json_object) report = NULL;

	if (!profile)
		return false;

	profile->defer_rows = true;
	report = document_new(profile, selection, error);
	if (report)
		tr_json_print(out, report);
	return report;
}

json_object *tr_report_new(struct tr_trace *trace, json_object *selection,
			   const struct tr_wait *wait, GError **error)
{
	return tr_report_top_new(trace, selection, 0, NULL, wait, error);
}

json_object *tr_report_of_path(const char *path, const struct tr_wait *wait, GError **error)
{
	g_autoptr(tr_trace) trace = tr_trace_open(path, 0, wait, error);

	return trace ? tr_report_top_new(trace, NULL, 1, NULL, wait, error) : NULL;
}

json_object *tr_report_summary_new(json_object *report)
{
	const size_t most = 4;
	json_object *summary = tr_json_document_new("summary/1");
	json_object *info = tr_json_get(report, "info");
	json_object *hot = tr_json_at(tr_json_get(report, "hot_functions"), 0);
	json_object *hotspots = json_object_new_array();

	for (size_t i = 0; tr_latency_kinds[i] && tr_json_length(hotspots) < most; i++) {
		g_autoptr(GPtrArray) rows = tr_report_worst_new(report, tr_latency_kinds[i]);

		if (rows->len)
			tr_json_push(hotspots, tr_json_copy(rows->pdata[0]));
	}
	tr_json_set_string(summary, "path", tr_json_get_string(info, "path", ""));
	tr_json_set_int(summary, "events", tr_json_get_int(info, "events", 0));
	tr_json_set_int(summary, "duration_ns", tr_json_get_int(info, "duration_ns", 0));
	tr_json_set(summary, "loss", tr_json_copy(tr_json_get(report, "loss")));
	tr_json_set(summary, "clock_steps", tr_json_copy(tr_json_get(info, "clock_steps")));
	tr_json_set(summary, "own_threads", tr_json_copy(tr_json_get(report, "own_threads")));
	tr_json_set(summary, "hotspots", hotspots);
	tr_json_set(summary, "hot_function", hot ? tr_json_copy(hot) : NULL);
	return summary;
}
