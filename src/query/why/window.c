/* SPDX-License-Identifier: MIT */
#include "query/why/window.h"

#include "analysis/labels.h"
#include "base/suggest.h"
#include "base/text.h"
#include "base/units.h"
#include "index/moments.h"
#include "query/why/markers.h"
#include "trace/machines.h"

#define SUGGESTED_THREADS 5

struct choice {
	const tr_index *index;
	tr_lane_reader *reader;
	const struct tr_why_query *query;
	int64_t from_ns, to_ns;
	bool *chosen; /* by actor */
	bool any_thread;
};

bool tr_why_query_check(const struct tr_why_query *query, GError **error)
{
	if (query->to_marker && !query->from_marker)
		return tr_fail(error, TR_ERROR_USAGE, "--to-marker needs --from-marker");
	if (query->from_marker && query->worst_wakeup)
		return tr_fail(error, TR_ERROR_USAGE,
			       "markers and --worst-wakeup each choose the window: give only one");
	if ((query->thread && !*query->thread) || (query->from_marker && !*query->from_marker) ||
	    (query->to_marker && !*query->to_marker))
		return tr_fail(error, TR_ERROR_USAGE, "a thread or a marker cannot be empty");
	return true;
}

static bool name_fits(const char *wanted, const char *name, enum tr_fit fit)
{
	if (fit == TR_FIT_EXACT)
		return tr_name_is(wanted, name);
	if (fit == TR_FIT_PATTERN)
		return g_pattern_match_simple(wanted, name);
	return !g_ascii_strcasecmp(wanted, name);
}

static int32_t wanted_tid(const struct tr_why_query *query)
{
	guint64 number;

	if (query->thread &&
	    g_ascii_string_to_unsigned(query->thread, 10, 0, INT32_MAX, &number, NULL))
		return (int32_t)number;
	return query->tid;
}

static int64_t busy_ns(const struct choice *choice, const struct tr_actor *thread)
{
	return tr_lane_get_busy_ns(choice->reader, &thread->lane, choice->from_ns, choice->to_ns);
}

/* Ranks by CPU time; in a trace that has only samples, by those. */
static int busiest_first(const void *left, const void *right, void *data)
{
	const struct tr_actor *a = *(void *const *)left, *b = *(void *const *)right;
	int64_t x = busy_ns(data, a), y = busy_ns(data, b);

	if (x == y) {
		x = (int64_t)a->samples.count;
		y = (int64_t)b->samples.count;
	}
	return (x < y) - (x > y);
}

static GPtrArray *threads_new(const struct choice *choice)
{
	GPtrArray *threads = g_ptr_array_new();

	for (unsigned int i = 0; i < choice->index->n_actors; i++)
		if (tr_index_has_thread(choice->index, tr_index_get_actor(choice->index, i)))
			g_ptr_array_add(threads, (void *)tr_index_get_actor(choice->index, i));
	g_ptr_array_sort_with_data(threads, busiest_first, (void *)choice);
	return threads;
}

static bool suggest_busiest(const struct choice *choice, GError **error)
{
	g_autoptr(GPtrArray) threads = threads_new(choice);
	g_autoptr(GString) list = g_string_new(NULL);

	for (unsigned int i = 0; i < MIN(threads->len, SUGGESTED_THREADS); i++) {
		const struct tr_actor *thread = threads->pdata[i];

		g_string_append(list, i ? ", " : "; the busiest are ");
		tr_text_append_printable(list, thread->name, -1);
		g_string_append_printf(list, " (%d)", thread->id);
	}
	return tr_remedy(error, "choose a thread with --thread%s", list->str);
}

static bool fail_no_thread(const struct choice *choice, GError **error)
{
	g_autoptr(GPtrArray) names = threads_new(choice);
	g_autofree char *near = NULL;

	if (wanted_tid(choice->query) != TR_NO_TID) {
		tr_fail(error, TR_ERROR_NOT_FOUND, "the trace has no thread %d",
			wanted_tid(choice->query));
		return suggest_busiest(choice, error);
	}

	for (unsigned int i = 0; i < names->len; i++)
		names->pdata[i] = (void *)((struct tr_actor *)names->pdata[i])->name;
	near = tr_suggest_new(choice->query->thread, (const char *const *)names->pdata,
			      MIN(names->len, TR_MAX_SUGGESTIONS_FROM));
	tr_fail(error, TR_ERROR_NOT_FOUND, "the trace has no thread named '%s'%s",
		choice->query->thread, near);
	return suggest_busiest(choice, error);
}

static bool choose_threads(struct choice *choice, GError **error)
{
	int32_t tid = wanted_tid(choice->query);
	bool found = choice->any_thread;

	for (enum tr_fit fit = 0; fit < TR_N_FITS && (!fit || !found); fit++) {
		for (unsigned int i = 0; i < choice->index->n_actors; i++) {
			const struct tr_actor *actor = tr_index_get_actor(choice->index, i);

			choice->chosen[i] = tr_index_has_thread(choice->index, actor) &&
					    (choice->any_thread || actor->id == tid ||
					     (tid == TR_NO_TID &&
					      name_fits(choice->query->thread, actor->name, fit)));
			found |= choice->chosen[i];
		}
	}
	return found || fail_no_thread(choice, error);
}

static bool choose_wakeup(const struct choice *choice, struct tr_window *window, GError **error)
{
	bool passed_over = false;

	window->kind = TR_WINDOW_WAKEUP;
	for (unsigned int i = 0; i < choice->index->n_actors; i++) {
		const struct tr_actor *actor = tr_index_get_actor(choice->index, i);
		struct tr_wakeups wakeups;

		if (!choice->chosen[i])
			continue;
		wakeups =
			tr_index_sum_wakeups(choice->index, actor, choice->from_ns, choice->to_ns);
		if (choice->any_thread && actor->owner)
			passed_over |= wakeups.count > 0;
		else
			tr_window_offer(window, i, wakeups.from_ns, wakeups.to_ns, wakeups.count);
	}
	if (window->thread)
		return true;

	if (passed_over) {
		tr_fail(error, TR_ERROR_NOT_FOUND,
			"only tracerec's own threads or the SSH server's were seen to wake up and run");
		return suggest_busiest(choice, error);
	}
	if (!tr_index_has(choice->index, TR_EVENT_WAKEUP) &&
	    !tr_index_has(choice->index, TR_EVENT_WAKING)) {
		tr_fail(error, TR_ERROR_NOT_FOUND,
			"the trace has no wakeup events, which --events sched records, so there is no worst wakeup");
		if (choice->any_thread)
			return suggest_busiest(choice, error);
		return tr_remedy(error,
				 "leave out --worst-wakeup to see what the thread did instead");
	}
	if (!choice->any_thread) {
		tr_fail(error, TR_ERROR_NOT_FOUND, "that thread has no wakeup from %s to %s",
			tr_timestamp_text(choice->from_ns).s, tr_timestamp_text(choice->to_ns).s);
		return tr_remedy(error, "leave out --worst-wakeup to see what it did instead");
	}
	tr_fail(error, TR_ERROR_NOT_FOUND, "no thread was seen to wake up and run from %s to %s",
		tr_timestamp_text(choice->from_ns).s, tr_timestamp_text(choice->to_ns).s);
	return suggest_busiest(choice, error);
}

/* Of the chosen threads that live in the window, the busiest. */
static bool choose_one_thread(const struct choice *choice, struct tr_window *window, GError **error)
{
	const tr_index *index = choice->index;
	const struct tr_actor *absent = NULL;

	window->thread = TR_NOBODY;
	for (unsigned int i = 0; i < index->n_actors; i++) {
		const struct tr_actor *thread = tr_index_get_actor(index, i);
		const struct tr_actor *best = tr_index_get_actor(index, window->thread);

		if (!choice->chosen[i])
			continue;
		if (thread->last_ns <= choice->from_ns ||
		    (thread->creator && thread->first_ns >= choice->to_ns)) {
			absent = thread;
			continue;
		}
		window->namesakes += window->thread != TR_NOBODY;
		if (!window->thread || busiest_first(&thread, &best, (void *)choice) < 0)
			window->thread = i;
	}
	if (window->thread || !absent)
		return true;

	return tr_fail(error, TR_ERROR_NOT_FOUND,
		       "thread %d does not live in that window, but from %s to %s", absent->id,
		       tr_timestamp_text(absent->first_ns).s, tr_timestamp_text(absent->last_ns).s);
}

static bool choose_times(const struct choice *choice, struct tr_window *window, GError **error)
{
	const struct tr_why_query *query = choice->query;
	bool has_from = query->from_ns != TR_NO_TIME;
	bool has_to = query->to_ns != TR_NO_TIME;
	const struct tr_actor *thread;

	if (!choose_one_thread(choice, window, error))
		return false;

	thread = tr_index_get_actor(choice->index, window->thread);
	window->kind = has_from || has_to ? TR_WINDOW_TIMES : TR_WINDOW_LIFETIME;
	window->from_ns = MAX(choice->from_ns, choice->index->start_ns);
	window->to_ns = MIN(choice->to_ns, thread->last_ns);
	if (thread->creator || (!has_from && thread->first_ns < window->to_ns))
		window->from_ns = MAX(window->from_ns, thread->first_ns);
	window->shortened = (has_from && window->from_ns != query->from_ns) ||
			    (has_to && window->to_ns != query->to_ns);
	if (window->to_ns > window->from_ns)
		return true;
	return tr_fail(error, TR_ERROR_NOT_FOUND, "thread %d is seen for no time at all",
		       thread->id);
}

static bool choose_markers(struct choice *choice, struct tr_window *window, GError **error)
{
	const struct tr_marker_search search = {
		.index = choice->index,
		.from = choice->query->from_marker,
		.to = choice->query->to_marker,
		.from_ns = choice->from_ns,
		.to_ns = choice->to_ns,
		.preferred = choice->any_thread ? NULL : choice->chosen,
	};

	if (!tr_markers_choose_window(&search, window, error))
		return false;
	if (choice->chosen[window->thread])
		return true;
	if (choice->any_thread) {
		tr_fail(error, TR_ERROR_NOT_FOUND,
			"the trace does not say which thread wrote the marker");
		return suggest_busiest(choice, error);
	}
	choice->from_ns = window->from_ns;
	choice->to_ns = window->to_ns;
	return choose_one_thread(choice, window, error);
}

static bool choose_on_machine(const tr_index *index, tr_lane_reader *reader,
			      const struct tr_why_query *query, struct tr_window *window,
			      GError **error)
{
	g_autofree bool *chosen = g_new0(bool, index->n_actors);
	struct choice choice = { index,
				 reader,
				 query,
				 query->from_ns,
				 query->to_ns,
				 chosen,
				 !query->thread && query->tid == TR_NO_TID };

	*window = (struct tr_window){ 0 };
	if (!tr_index_has(index, TR_EVENT_SWITCH) && !tr_index_has(index, TR_EVENT_SAMPLE)) {
		tr_fail(error, TR_ERROR_NOT_FOUND,
			"the trace has no context switches, so it does not show what threads did");
		return tr_remedy(error, "record again with --events sched,irq");
	}
	if (!tr_index_resolve_range(index, &choice.from_ns, &choice.to_ns, error) ||
	    !choose_threads(&choice, error))
		return false;

	if (query->from_marker)
		return choose_markers(&choice, window, error);
	if (query->worst_wakeup || choice.any_thread)
		return choose_wakeup(&choice, window, error);
	return choose_times(&choice, window, error);
}

/* The longest wakeup or stretch between markers may be on any machine, but a thread is on one. */
static bool take_better(const tr_index *index, const struct tr_why_query *query,
			struct tr_window *best, struct tr_window other, GError **error)
{
	bool is_longest = other.kind == TR_WINDOW_WAKEUP || other.kind == TR_WINDOW_MARKERS;
	uint64_t candidates = best->candidates + other.candidates;

	if (best->thread && (!is_longest || wanted_tid(query) != TR_NO_TID)) {
		tr_fail(error, TR_ERROR_USAGE, "both %s and %s have such a thread",
			tr_index_get_actor(index, best->thread)->board,
			tr_index_get_actor(index, other.thread)->board);
		return tr_remedy(error, "choose one with --board");
	}
	if (!best->thread || other.to_ns - other.from_ns > best->to_ns - best->from_ns)
		*best = other;
	best->candidates = candidates;
	return true;
}

bool tr_window_choose(const tr_index *index, tr_lane_reader *reader,
		      const struct tr_why_query *query, struct tr_window *window, GError **error)
{
	g_autoptr(GError) failures = NULL;
	unsigned int machine = 0;

	if (query->board && !tr_trace_find_machine(index->whole, query->board, &machine, error))
		return false;
	if (query->board || index->n_machines == 1)
		return choose_on_machine(index->machines[machine], reader, query, window, error);

	*window = (struct tr_window){ 0 };
	for (; machine < index->n_machines; machine++) {
		GError *cause = NULL;
		struct tr_window own;

		if (!choose_on_machine(index->machines[machine], reader, query, &own, &cause))
			tr_error_add_board(&failures, index->machines[machine]->board, cause);
		else if (!take_better(index, query, window, own, error))
			return false;
	}
	if (!window->thread)
		g_propagate_error(error, g_steal_pointer(&failures));
	return window->thread;
}
