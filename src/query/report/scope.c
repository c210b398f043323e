/* SPDX-License-Identifier: MIT */
#include "query/report/scope.h"

#include "analysis/labels.h"
#include "analysis/tracker.h"
#include "base/suggest.h"
#include "index/index.h"
#include "trace/cut.h"

static bool choose_by_id(GByteArray *flags, const struct tr_threads *threads, int id,
			 GError **error)
{
	bool found = false;

	for (uint32_t i = 0; i < flags->len; i++) {
		const struct tr_thread *thread = tr_threads_get(threads, i);

		if (thread->tid == id || thread->pid == id)
			flags->data[i] = found = true;
	}
	return found || tr_fail(error, TR_ERROR_NOT_FOUND,
				"the trace has no thread or process with the id %d", id);
}

static bool fail_unnamed(const struct tr_threads *threads, const char *pattern, GError **error)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
	g_autofree void **names = NULL;
	g_autofree char *near = NULL;
	unsigned int count;

	for (uint32_t i = 0; i < tr_threads_get_count(threads); i++)
		g_hash_table_add(seen, (void *)tr_threads_get(threads, i)->name);
	names = g_hash_table_get_keys_as_array(seen, &count);
	near = tr_suggest_new(pattern, (const char *const *)names, count);
	return tr_fail(error, TR_ERROR_NOT_FOUND, "the trace has no thread or process named '%s'%s",
		       pattern, near);
}

static bool choose_by_name(GByteArray *flags, const struct tr_threads *threads, const char *pattern,
			   GError **error)
{
	bool found = false;

	for (uint32_t i = 0; i < flags->len; i++) {
		const struct tr_thread *thread = tr_threads_get(threads, i);

		if (tr_name_matches(pattern, thread->name) ||
		    tr_name_matches(pattern, tr_thread_get_process_name(thread)))
			flags->data[i] = found = true;
	}
	return found || fail_unnamed(threads, pattern, error);
}

static GByteArray *flags_new(unsigned int count)
{
	return g_byte_array_new_take(g_malloc0(count), count);
}

/* Returns whether to go on. */
static bool note_found(const struct tr_report_selection *selection, void *item, bool found)
{
	if (found && selection->found)
		g_hash_table_add(selection->found, item);
	return found || selection->found;
}

static bool choose_threads(struct tr_scope *scope, const struct tr_threads *threads,
			   const struct tr_report_selection *selection, GError **error)
{
	GError **fatal = selection->found ? NULL : error;

	scope->threads = flags_new(tr_threads_get_count(threads));
	for (unsigned int i = 0; selection->pids && i < selection->pids->len; i++) {
		int *id = &g_array_index(selection->pids, int, i);

		if (!note_found(selection, id, choose_by_id(scope->threads, threads, *id, fatal)))
			return false;
	}
	for (unsigned int i = 0; selection->names && i < selection->names->len; i++) {
		char *name = selection->names->pdata[i];

		if (!note_found(selection, name,
				choose_by_name(scope->threads, threads, name, fatal)))
			return false;
	}
	return true;
}

static bool find_threads(struct tr_scope *scope, struct tr_trace *trace,
			 const struct tr_report_selection *selection, const struct tr_wait *wait,
			 GError **error)
{
	g_autoptr(tr_tracker) tracker = tr_tracker_new(trace, NULL);
	g_autoptr(tr_cursor) cursor = tr_cursor_new(trace, 0, wait, error);

	return cursor && tr_tracker_run(tracker, cursor, error) &&
	       choose_threads(scope, tr_tracker_get_threads(tracker), selection, error);
}

bool tr_scope_init(struct tr_scope *scope, struct tr_trace *trace, const struct tr_index *index,
		   const struct tr_report_selection *selection, const struct tr_wait *wait,
		   GError **error)
{
	const struct tr_cut_range cut = tr_cut_get_range(trace);
	bool by_thread;

	*scope = (struct tr_scope){ .from_ns = cut.from_ns,
				    .to_ns = cut.to_ns ?: UINT64_MAX,
				    .narrowed = cut.from_ns || cut.to_ns };
	if (!selection)
		return true;
	if (selection->from_ns > selection->to_ns)
		return tr_fail(error, TR_ERROR_USAGE, "the time range ends before it starts");

	scope->from_ns = MAX(scope->from_ns, selection->from_ns);
	scope->to_ns = MIN(scope->to_ns, selection->to_ns);
	for (unsigned int i = 0; selection->cpus && i < selection->cpus->len; i++) {
		if (!scope->cpus)
			scope->cpus = flags_new(TR_MAX_CPUS);
		scope->cpus->data[g_array_index(selection->cpus, int, i)] = true;
	}
	by_thread = (selection->pids && selection->pids->len) ||
		    (selection->names && selection->names->len);
	scope->narrowed = by_thread || scope->cpus || scope->from_ns || scope->to_ns != UINT64_MAX;
	if (by_thread && index)
		return choose_threads(scope, index->facts.threads, selection, error);
	return !by_thread || find_threads(scope, trace, selection, wait, error);
}

void tr_scope_clear(struct tr_scope *scope)
{
	g_clear_pointer(&scope->cpus, g_byte_array_unref);
	g_clear_pointer(&scope->threads, g_byte_array_unref);
}
