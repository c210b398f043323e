/* SPDX-License-Identifier: MIT */
#include "query/report/scope.h"

#include "analysis/labels.h"
#include "analysis/tracker.h"
#include "base/suggest.h"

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

/* `wanted` is an id or a pattern. */
static bool thread_matches(const struct tr_thread *thread, json_object *wanted)
{
	const char *pattern;

	if (json_object_is_type(wanted, json_type_int))
		return thread->tid == json_object_get_int(wanted) ||
		       thread->pid == json_object_get_int(wanted);

	pattern = json_object_get_string(wanted);
	return tr_name_matches(pattern, thread->name) ||
	       tr_name_matches(pattern, tr_thread_get_process_name(thread));
}

static bool fail_unmatched(const struct tr_threads *threads, json_object *wanted, GError **error)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
	g_autofree void **names = NULL;
	g_autofree char *near = NULL;
	unsigned int count;

	if (json_object_is_type(wanted, json_type_int))
		return tr_fail(error, TR_ERROR_NOT_FOUND,
			       "the trace has no thread or process with the id %d",
			       json_object_get_int(wanted));

	for (uint32_t i = 0; i < tr_threads_get_count(threads); i++)
		g_hash_table_add(seen, (void *)tr_threads_get(threads, i)->name);
	names = g_hash_table_get_keys_as_array(seen, &count);
	near = tr_suggest_new(json_object_get_string(wanted), (const char *const *)names, count);
	return tr_fail(error, TR_ERROR_NOT_FOUND, "the trace has no thread or process named '%s'%s",
		       json_object_get_string(wanted), near);
}

static bool choose_threads(GByteArray *flags, const struct tr_threads *threads, json_object *list,
			   GError **error)
{
	for (size_t i = 0; i < tr_json_length(list); i++) {
		bool found = false;

		for (uint32_t index = 0; index < flags->len; index++) {
			if (thread_matches(tr_threads_get(threads, index), tr_json_at(list, i)))
				flags->data[index] = found = true;
		}
		if (!found)
			return fail_unmatched(threads, tr_json_at(list, i), error);
	}
	return true;
}

static GByteArray *flags_new(unsigned int count)
{
	return g_byte_array_new_take(g_malloc0(count), count);
}

static bool find_threads(struct tr_scope *selection, struct tr_trace *trace, json_object *params,
			 const struct tr_wait *wait, GError **error)
{
	g_autoptr(tr_tracker) tracker = tr_tracker_new(trace, NULL);
	g_autoptr(tr_cursor) cursor = tr_cursor_new(trace, 0, wait, error);
	const struct tr_threads *threads = tr_tracker_get_threads(tracker);

	if (!cursor || !tr_tracker_run(tracker, cursor, error))
		return false;

	selection->threads = flags_new(tr_threads_get_count(threads));
	return choose_threads(selection->threads, threads, tr_json_get(params, "pid"), error) &&
	       choose_threads(selection->threads, threads, tr_json_get(params, "name"), error);
}

bool tr_scope_init(struct tr_scope *selection, struct tr_trace *trace, json_object *params,
		   const struct tr_wait *wait, GError **error)
{
	json_object *cpus = tr_json_get(params, "cpu");
	bool by_thread = tr_json_length(tr_json_get(params, "pid")) ||
			 tr_json_length(tr_json_get(params, "name"));

	*selection = (struct tr_scope){
		.from_ns = tr_params_get_ns(params, "from", 0),
		.to_ns = tr_params_get_ns(params, "to", -1),
	};
	if (selection->from_ns > selection->to_ns)
		return tr_fail(error, TR_ERROR_USAGE, "the time range ends before it starts");

	if (tr_json_length(cpus))
		selection->cpus = flags_new(TR_MAX_CPUS);
	for (size_t i = 0; i < tr_json_length(cpus); i++)
		selection->cpus->data[json_object_get_int(tr_json_at(cpus, i))] = true;

	selection->narrowed = by_thread || selection->cpus || selection->from_ns ||
			      selection->to_ns != UINT64_MAX;
	return !by_thread || find_threads(selection, trace, params, wait, error);
}

void tr_scope_clear(struct tr_scope *selection)
{
	g_clear_pointer(&selection->cpus, g_byte_array_unref);
	g_clear_pointer(&selection->threads, g_byte_array_unref);
}

json_object *tr_scope_to_json(const struct tr_scope *selection, json_object *params)
{
	static const char *const lists[] = { "cpu", "pid", "name" };
	json_object *object;

	if (!selection->narrowed)
		return NULL;

	object = json_object_new_object();
	for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
		json_object *list = tr_json_get(params, lists[i]);

		tr_json_set(object, lists[i], list ? tr_json_copy(list) : json_object_new_array());
	}
	return object;
}
