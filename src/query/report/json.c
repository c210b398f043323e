/* SPDX-License-Identifier: MIT */
#include "query/report/json.h"

#include "analysis/labels.h"

#include <math.h>

const struct tr_param tr_report_selection_params[] = {
	{ .name = "from",
	  .type = TR_TYPE_DURATION,
	  .help = "Start at this timestamp, in seconds on the trace's clock" },
	{ .name = "to", .type = TR_TYPE_DURATION, .help = "End at this timestamp" },
	{ .name = "cpu",
	  .type = TR_TYPE_INT,
	  .flags = TR_PARAM_LIST | TR_PARAM_COMMAS | TR_PARAM_RANGES,
	  .max = TR_MAX_CPUS - 1,
	  .help = "Only these CPUs" },
	{ .name = "pid",
	  .type = TR_TYPE_INT,
	  .flags = TR_PARAM_LIST | TR_PARAM_COMMAS,
	  .max = INT32_MAX,
	  .help = "Only these threads, or the threads of these processes" },
	{ .name = "name",
	  .type = TR_TYPE_STRING,
	  .flags = TR_PARAM_LIST,
	  .metavar = "GLOB",
	  .help = "Only threads or processes with this name" },
	{ 0 },
};

static GArray *numbers_from_json(json_object *array)
{
	GArray *numbers = g_array_new(false, false, sizeof(int));

	for (size_t i = 0; i < tr_json_length(array); i++) {
		int number = json_object_get_int(tr_json_at(array, i));

		g_array_append_val(numbers, number);
	}
	return numbers;
}

struct tr_report_query tr_report_query_from_json(json_object *params)
{
	const char *sort = tr_json_get_string(params, "sort", "max");
	json_object *names = tr_json_get(params, "name");
	struct tr_report_query query = {
		.selection.from_ns = tr_params_get_ns(params, "from", 0),
		.selection.to_ns = tr_params_get_ns(params, "to", -1),
		.selection.cpus = numbers_from_json(tr_json_get(params, "cpu")),
		.selection.pids = numbers_from_json(tr_json_get(params, "pid")),
		.selection.names = g_ptr_array_new_with_free_func(g_free),
		.deadline_ns = tr_params_get_ns(params, "deadline", 0),
	};

	for (size_t i = 0; i < tr_json_length(names); i++)
		g_ptr_array_add(query.selection.names,
				g_strdup(json_object_get_string(tr_json_at(names, i))));
	for (unsigned int i = 0; tr_report_sorts[i]; i++) {
		if (g_str_equal(sort, tr_report_sorts[i]))
			query.sort = i;
	}
	return query;
}

static void set_known(json_object *object, const char *key, int64_t value)
{
	tr_json_set(object, key, value == TR_UNKNOWN ? NULL : json_object_new_int64(value));
}

static void set_percent(json_object *object, const char *key, double percent)
{
	tr_json_set_number(object, key, percent, 2);
}

/* A thread that is not own has no such member. */
static void set_owner(json_object *object, const char *key, enum tr_owner owner)
{
	if (owner)
		tr_json_set_string(object, key, tr_owner_name(owner));
}

static void set_who(json_object *object, const char *name_key, const struct tr_report_who *who)
{
	set_known(object, "tid", who->tid);
	tr_json_set_string(object, name_key, who->name);
	set_owner(object, "owner", who->owner);
}

json_object *tr_report_rows_to_json(const GPtrArray *rows, tr_report_row_fn *convert, size_t most)
{
	json_object *array = json_object_new_array();

	for (size_t i = 0; i < MIN(rows->len, most); i++)
		tr_json_push(array, convert(rows->pdata[i]));
	return array;
}

json_object *tr_report_info_to_json(const struct tr_report_info *info)
{
	json_object *object = json_object_new_object();
	json_object *steps, *window = NULL;

	tr_json_set_string(object, "path", info->path);
	tr_json_set_string(object, "format", info->format);
	tr_json_set_string(object, "version", info->version);
	tr_json_set_string(object, "tracer", info->tracer);
	tr_json_set_string(object, "compression", info->compression);
	tr_json_set_string(object, "os", info->os);
	tr_json_set_string(object, "kernel", info->kernel);
	tr_json_set_string(object, "arch", info->arch);
	tr_json_set_string(object, "hostname", info->hostname);
	tr_json_set_string(object, "clock", info->clock);
	steps = tr_json_set_array(object, "clock_steps");
	for (unsigned int i = 0; i < info->clock_steps->len; i++) {
		struct tr_clock_step step =
			g_array_index(info->clock_steps, struct tr_clock_step, i);
		json_object *row = tr_json_push_object(steps);

		tr_json_set_int(row, "at_ns", (int64_t)step.at_ns);
		set_known(row, "by_ns", step.by_ns ?: TR_UNKNOWN);
	}
	tr_json_set_int(object, "cpus", info->cpus);
	tr_json_set_int(object, "events", info->events);
	set_known(object, "start_ns", info->start_ns);
	set_known(object, "end_ns", info->end_ns);
	tr_json_set_int(object, "duration_ns", info->duration_ns);
	if (info->common_from_ns != TR_UNKNOWN) {
		window = json_object_new_object();
		tr_json_set_int(window, "from_ns", info->common_from_ns);
		tr_json_set_int(window, "to_ns", info->common_to_ns);
	}
	tr_json_set(object, "common_window", window);
	tr_json_set_string(object, "partial", info->partial);
	if (info->definitions->len)
		tr_json_set(object, "defined_sections", tr_json_strings_new(info->definitions));
	return object;
}

static void set_numbers(json_object *object, const char *key, const GArray *numbers)
{
	json_object *array = tr_json_set_array(object, key);

	for (unsigned int i = 0; i < numbers->len; i++)
		tr_json_push(array, json_object_new_int(g_array_index(numbers, int, i)));
}

json_object *tr_report_selection_to_json(const struct tr_report_selection *selection)
{
	json_object *object;

	if (!selection)
		return NULL;

	object = json_object_new_object();
	set_numbers(object, "cpu", selection->cpus);
	set_numbers(object, "pid", selection->pids);
	tr_json_set(object, "name", tr_json_strings_new(selection->names));
	tr_json_set_int(object, "from_ns", (int64_t)selection->from_ns);
	tr_json_set_int(object, "to_ns", (int64_t)selection->to_ns);
	return object;
}

json_object *tr_report_samples_to_json(const tr_report *report)
{
	json_object *object = json_object_new_object();

	tr_json_set_int(object, "on_cpu", report->samples[TR_STACK_ON_CPU]);
	tr_json_set_int(object, "idle", report->idle_samples);
	tr_json_set_int(object, "off_cpu", report->samples[TR_STACK_OFF_CPU]);
	tr_json_set_int(object, "event", report->samples[TR_STACK_AT_EVENT]);
	return object;
}

json_object *tr_report_event_counts_to_json(const tr_report *report, size_t most)
{
	json_object *object = json_object_new_object();

	for (size_t i = 0; i < MIN(report->event_counts->len, most); i++) {
		const struct tr_report_event_count *row = report->event_counts->pdata[i];

		tr_json_set_int(object, row->name, row->count);
	}
	return object;
}

static json_object *errno_to_json(const void *item)
{
	const struct tr_report_errno *row = item;
	json_object *object = json_object_new_object();

	tr_json_set_int(object, "errno", row->number);
	tr_json_set_string(object, "name", row->name);
	tr_json_set_int(object, "count", row->count);
	return object;
}

static json_object *histogram_to_json(const struct tr_report_histogram *histogram)
{
	json_object *object = json_object_new_object();
	json_object *counts;

	tr_json_set_int(object, "first_log2_ns", histogram->first_log2_ns);
	counts = tr_json_set_array(object, "counts");
	for (int i = 0; i < histogram->length; i++)
		tr_json_push(counts, json_object_new_uint64(histogram->counts[i]));
	return object;
}

static void set_values(json_object *row, const struct tr_report_value *values)
{
	json_object *all = tr_json_set_object(row, "values");

	for (const struct tr_report_value *value = values; value < values + TR_MAX_SPAN_ARGS;
	     value++) {
		json_object *object = value->arg ? tr_json_set_object(all, value->arg->name) : NULL;

		if (!object)
			continue;
		tr_json_set_int(object, "count", value->count);
		tr_json_set_int(object, "total", value->total);
		tr_json_set_int(object, "mean", value->mean);
		tr_json_set_int(object, "max", value->max);
		tr_json_set_number(object, "per_second", value->per_second, 2);
	}
}

static json_object *part_to_json(const void *item)
{
	const struct tr_report_part *row = item;
	json_object *object = json_object_new_object();

	set_known(object, "pid", row->pid);
	tr_json_set_string(object, "name", row->name);
	set_owner(object, "owner", row->owner);
	tr_json_set_int(object, "count", row->count);
	tr_json_set_int(object, "total_ns", row->total_ns);
	tr_json_set_int(object, "max_ns", row->max_ns);
	if (row->of->values)
		set_values(object, row->values);
	return object;
}

static json_object *count_to_json(const void *item)
{
	const struct tr_report_count *row = item;
	json_object *object = json_object_new_object();

	tr_json_set_string(object, "kind", row->kind->name);
	tr_json_set(object, "id", json_object_new_uint64(row->id));
	tr_json_set_string(object, "name", row->name);
	tr_json_set_int(object, "count", row->count);
	tr_json_set_number(object, "per_second", row->per_second, 2);
	return object;
}

static json_object *message_to_json(const void *item)
{
	const struct tr_report_message *row = item;
	json_object *object = json_object_new_object();

	tr_json_set_string(object, "kind", row->kind->name);
	tr_json_set_string(object, "level", tr_log_level_name(row->level));
	tr_json_set_string(object, "text", row->text);
	tr_json_set_int(object, "count", row->count);
	tr_json_set_int(object, "first_ns", row->first_ns);
	tr_json_set_int(object, "last_ns", row->last_ns);
	return object;
}

json_object *tr_report_latency_to_json(const void *item)
{
	const struct tr_report_latency *row = item;
	json_object *object = json_object_new_object();

	tr_json_set_string(object, "kind", row->kind->name);
	tr_json_set(object, "id",
		    row->kind->flags & TR_TRACK_ADDRESS ? json_object_new_uint64(row->id) :
							  json_object_new_int64(row->id));
	tr_json_set_string(object, "name", row->name);
	tr_json_set_int(object, "count", row->count);
	tr_json_set_int(object, "total_ns", row->total_ns);
	tr_json_set_int(object, "min_ns", row->min_ns);
	tr_json_set_int(object, "mean_ns", row->mean_ns);
	tr_json_set_int(object, "p50_ns", row->p50_ns);
	tr_json_set_int(object, "p90_ns", row->p90_ns);
	tr_json_set_int(object, "p99_ns", row->p99_ns);
	tr_json_set_int(object, "p999_ns", row->p999_ns);
	tr_json_set_int(object, "max_ns", row->max_ns);
	tr_json_set_int(object, "max_at_ns", row->max_at_ns);
	set_known(object, "max_cpu", row->max_cpu);
	set_known(object, "max_tid", row->max_tid);
	if (row->self_ns != TR_UNKNOWN)
		tr_json_set_int(object, "self_ns", row->self_ns);
	if (row->errnos) {
		set_known(object, "errors", row->errors);
		tr_json_set(object, "errnos",
			    tr_report_rows_to_json(row->errnos, errno_to_json, SIZE_MAX));
	}
	if (row->values)
		set_values(object, row->values);
	if (row->processes)
		tr_json_set(object, "processes",
			    tr_report_rows_to_json(row->processes, part_to_json, SIZE_MAX));
	tr_json_set(object, "histogram", histogram_to_json(&row->histogram));
	set_owner(object, "max_owner", row->max_owner);
	if (row->without_own)
		tr_json_set(object, "without_own", tr_report_latency_to_json(row->without_own));
	return object;
}

static void set_levels(json_object *cpu, const char *section, const char *key,
		       const GPtrArray *rows)
{
	json_object *array = tr_json_set_array(cpu, section);

	for (unsigned int i = 0; i < rows->len; i++) {
		const struct tr_report_level *row = rows->pdata[i];
		json_object *object = tr_json_push_object(array);

		tr_json_set_int(object, key, row->level);
		tr_json_set_int(object, "count", row->count);
		tr_json_set_int(object, "total_ns", row->total_ns);
		set_percent(object, "percent", row->percent);
	}
}

json_object *tr_report_cpu_to_json(const void *item)
{
	const struct tr_report_cpu *row = item;
	json_object *object = json_object_new_object();
	json_object *threads;

	tr_json_set_int(object, "cpu", row->cpu);
	tr_json_set_int(object, "events", row->events);
	set_known(object, "first_ns", row->first_ns);
	set_known(object, "last_ns", row->last_ns);
	tr_json_set_int(object, "busy_ns", row->busy_ns);
	tr_json_set_int(object, "idle_ns", row->idle_ns);
	tr_json_set_int(object, "other_ns", row->other_ns);
	tr_json_set_int(object, "unknown_ns", row->unknown_ns);
	set_percent(object, "busy_percent", row->busy_percent);
	set_known(object, "irq_ns", row->irq_ns);
	set_known(object, "softirq_ns", row->softirq_ns);
	tr_json_set_int(object, "switches", row->switches);

	threads = tr_json_set_array(object, "busiest_threads");
	for (unsigned int i = 0; i < row->busiest_count; i++) {
		json_object *thread = tr_json_push_object(threads);

		set_who(thread, "name", &row->busiest[i].who);
		tr_json_set_int(thread, "cpu_ns", row->busiest[i].cpu_ns);
		set_percent(thread, "cpu_percent", row->busiest[i].cpu_percent);
	}
	set_levels(object, "frequencies", "khz", row->frequencies);
	set_levels(object, "idle_states", "state", row->idle_states);
	return object;
}

json_object *tr_report_process_to_json(const void *item)
{
	const struct tr_report_process *row = item;
	json_object *object = json_object_new_object();

	tr_json_set_int(object, "pid", row->pid);
	tr_json_set_string(object, "name", row->name);
	set_owner(object, "owner", row->owner);
	tr_json_set_bool(object, "pid_known", row->pid_known);
	tr_json_set_int(object, "threads", row->threads);
	tr_json_set_int(object, "cpu_ns", row->cpu_ns);
	set_percent(object, "cpu_percent", row->cpu_percent);
	return object;
}

json_object *tr_report_thread_to_json(const void *item)
{
	const struct tr_report_thread *row = item;
	json_object *object = json_object_new_object();
	json_object *states;

	set_who(object, "name", &row->who);
	set_known(object, "pid", row->pid);
	set_known(object, "prio", row->prio);
	tr_json_set_int(object, "cpu_ns", row->cpu_ns);
	set_percent(object, "cpu_percent", row->cpu_percent);
	tr_json_set_int(object, "switches", row->switches);
	tr_json_set_int(object, "preemptions", row->preemptions);
	states = tr_json_set_object(object, "states_ns");
	for (unsigned int state = 0; state < TR_N_THREAD_STATES; state++) {
		if (row->states_ns[state])
			tr_json_set_int(states, tr_thread_state_name(state), row->states_ns[state]);
	}
	return object;
}

static json_object *owner_to_json(const void *item)
{
	const struct tr_report_owner *row = item;
	json_object *object = json_object_new_object();

	set_owner(object, "owner", row->owner);
	tr_json_set(object, "names", tr_json_strings_new(row->names));
	tr_json_set_int(object, "threads", row->threads);
	set_known(object, "cpu_ns", row->cpu_ns);
	return object;
}

json_object *tr_report_user_event_to_json(const void *item)
{
	const struct tr_report_user_event *row = item;
	json_object *object = json_object_new_object();

	tr_json_set_string(object, "name", row->name);
	tr_json_set_int(object, "count", row->count);
	tr_json_set_int(object, "first_ns", row->first_ns);
	tr_json_set_int(object, "last_ns", row->last_ns);
	set_who(object, "thread", &row->who);
	return object;
}

static void set_value(json_object *object, const char *key, double value)
{
	tr_json_set(object, key,
		    isnan(value) ? NULL : json_object_new_double_s(value, tr_value_text(value).s));
}

json_object *tr_report_counter_to_json(const void *item)
{
	const struct tr_report_counter *row = item;
	json_object *object = json_object_new_object();

	tr_json_set_string(object, "name", row->name);
	tr_json_set_int(object, "count", row->count);
	tr_json_set_int(object, "first_ns", row->first_ns);
	tr_json_set_int(object, "last_ns", row->last_ns);
	set_known(object, "pid", row->pid);
	set_known(object, "cpu", row->cpu);
	set_value(object, "min", row->min);
	set_value(object, "max", row->max);
	set_value(object, "last", row->last);
	set_value(object, "first", row->first);
	set_value(object, "mean", row->mean);
	set_value(object, "time_mean", row->time_mean);
	tr_json_set_int(object, "min_at_ns", row->min_at_ns);
	tr_json_set_int(object, "max_at_ns", row->max_at_ns);
	tr_json_set_string(object, "unit", row->unit);
	tr_json_set_string(object, "process", row->process);
	return object;
}

json_object *tr_report_stack_to_json(const void *item)
{
	static const char *const kinds[TR_N_STACK_KINDS] = { "on_cpu", "off_cpu", "event",
							     "graph" };
	const struct tr_report_stack *row = item;
	json_object *object = json_object_new_object();
	json_object *frames;

	tr_json_set_string(object, "kind", kinds[row->kind]);
	if (row->kind == TR_STACK_AT_EVENT || row->kind == TR_STACK_ON_CPU)
		tr_json_set_string(object, "event", row->event);
	set_who(object, "name", &row->who);
	set_known(object, "pid", row->pid);
	tr_json_set_string(object, "process", row->process);
	tr_json_set_int(object, "samples", row->samples);
	if (row->kind == TR_STACK_ON_CPU)
		tr_json_set_int(object, "period", row->period);
	if (row->kind == TR_STACK_OFF_CPU)
		tr_json_set_int(object, "blocked_ns", row->blocked_ns);
	frames = tr_json_set_array(object, "frames");
	for (size_t i = 0; i < row->depth; i++)
		tr_json_push_string(frames, row->frames[i]);
	return object;
}

json_object *tr_report_missing_to_json(const void *item)
{
	const struct tr_report_missing *row = item;
	json_object *object = json_object_new_object();

	tr_json_set_string(object, "section", row->section);
	tr_json_set_string(object, "title", row->title);
	tr_json_set_bool(object, "recorded", row->recorded);
	tr_json_set_string(object, "record_with", row->record_with);
	return object;
}

/* Where the document's members go: into an object, or straight to a stream after its first. */
struct document {
	const tr_report *report;
	json_object *object;
	FILE *out;
};

/* Takes the value. */
static void put(const struct document *document, const char *key, json_object *value)
{
	if (document->object) {
		tr_json_set(document->object, key, value);
		return;
	}
	fprintf(document->out, ",\n  \"%s\": ", key);
	tr_json_print_nested(document->out, value, 1);
	json_object_put(value);
}

static void put_rows(const struct document *document, const char *key, const GPtrArray *rows,
		     tr_report_row_fn *convert)
{
	if (document->object || !rows || !rows->len) {
		put(document, key,
		    rows ? tr_report_list_to_json(document->report, rows, convert, SIZE_MAX) :
			   NULL);
		return;
	}
	fprintf(document->out, ",\n  \"%s\": [", key);
	for (unsigned int i = 0; i < rows->len; i++) {
		g_autoptr(json_object) row =
			tr_report_row_to_json(document->report, rows->pdata[i], convert);

		fputs(i ? ",\n    " : "\n    ", document->out);
		tr_json_print_nested(document->out, row, 2);
	}
	fputs("\n  ]", document->out);
}

static void put_members(const struct document *document, const tr_report *report)
{
	put(document, "info", tr_report_info_to_json(&report->info));
	if (report->boards) {
		put(document, "boards", tr_report_boards_to_json(report));
		put(document, "clock_error_ns", tr_report_clock_error_to_json(report));
	}
	put(document, "recording", tr_manifest_to_json(report->recording));
	put(document, "selection", tr_report_selection_to_json(report->selection));
	put(document, "loss", tr_loss_to_json(&report->loss));
	put(document, "incomplete", json_object_new_boolean(report->incomplete));
	put(document, "event_counts", tr_report_event_counts_to_json(report, SIZE_MAX));
	put(document, "wakeup_source", tr_json_string_new(report->wakeup_source));
	put_rows(document, "latencies", report->latencies, tr_report_latency_to_json);
	put_rows(document, "counts", report->counts, count_to_json);
	put_rows(document, "periodic_threads", report->periodic, tr_report_periodic_to_json);
	if (report->messages->len)
		put_rows(document, "messages", report->messages, message_to_json);
	put_rows(document, "cpus", report->cpus, tr_report_cpu_to_json);
	put_rows(document, "processes", report->processes, tr_report_process_to_json);
	put_rows(document, "threads", report->threads, tr_report_thread_to_json);
	put_rows(document, "own_threads", report->owners, owner_to_json);
	put_rows(document, "user_events", report->user_events, tr_report_user_event_to_json);
	put_rows(document, "counters", report->counters, tr_report_counter_to_json);
	put(document, "samples", tr_report_samples_to_json(report));
	put(document, "profiles", tr_report_profiles_to_json(report, SIZE_MAX));
	put_rows(document, "hot_functions", report->functions, tr_report_function_to_json);
	put_rows(document, "stacks", report->stacks, tr_report_stack_to_json);
	put(document, "notes", tr_json_strings_new(report->notes));
	put_rows(document, "missing", report->missing, tr_report_missing_to_json);
}

json_object *tr_report_to_json(const tr_report *report)
{
	const struct document document = { report, .object = tr_json_document_new("report/1") };

	put_members(&document, report);
	return document.object;
}

void tr_report_print_json(FILE *out, const tr_report *report)
{
	fputs("{\n  \"schema\": \"tracerec.report/1\"", out);
	put_members(&(struct document){ report, .out = out }, report);
	fputs("\n}\n", out);
}
