/* SPDX-License-Identifier: MIT */
#include "query/why/window.h"

#include "analysis/labels.h"
#include "base/suggest.h"
#include "base/text.h"
#include "base/units.h"

#define SUGGESTED_THREADS 5
#define MAX_SUGGESTIONS_FROM 2000

struct choice {
	const tr_timeline *timeline;
	const struct tr_why_query *query;
	int64_t from_ns, to_ns;
	bool *chosen; /* by actor */
	bool any_thread;
};

enum fit { FIT_EXACT, FIT_PATTERN, FIT_LOOSE, N_FITS };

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

static bool name_fits(const char *wanted, const char *name, enum fit fit)
{
	if (fit == FIT_EXACT)
		return tr_name_is(wanted, name);
	if (fit == FIT_PATTERN)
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
	return tr_lane_get_busy_ns(&thread->lane, choice->from_ns, choice->to_ns);
}

/* Ranks by CPU time; in a trace that has only samples, by those. */
static int busiest_first(const void *left, const void *right, void *data)
{
	const struct tr_actor *a = *(void *const *)left, *b = *(void *const *)right;
	int64_t x = busy_ns(data, a), y = busy_ns(data, b);

	if (x == y) {
		x = a->samples ? a->samples->len : 0;
		y = b->samples ? b->samples->len : 0;
	}
	return (x < y) - (x > y);
}

static GPtrArray *threads_new(const struct choice *choice)
{
	const GPtrArray *actors = choice->timeline->actors;
	GPtrArray *threads = g_ptr_array_new();

	for (unsigned int i = 0; i < actors->len; i++)
		if (tr_timeline_get_actor(choice->timeline, i)->kind == TR_ACTOR_THREAD)
			g_ptr_array_add(threads, actors->pdata[i]);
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
			      MIN(names->len, MAX_SUGGESTIONS_FROM));
	tr_fail(error, TR_ERROR_NOT_FOUND, "the trace has no thread named '%s'%s",
		choice->query->thread, near);
	return suggest_busiest(choice, error);
}

static bool choose_threads(struct choice *choice, GError **error)
{
	int32_t tid = wanted_tid(choice->query);
	bool found = choice->any_thread;

	for (enum fit fit = 0; fit < N_FITS && (!fit || !found); fit++) {
		for (unsigned int i = 0; i < choice->timeline->actors->len; i++) {
			const struct tr_actor *actor = tr_timeline_get_actor(choice->timeline, i);

			choice->chosen[i] = actor->kind == TR_ACTOR_THREAD &&
					    (choice->any_thread || actor->id == tid ||
					     (tid == TR_NO_TID &&
					      name_fits(choice->query->thread, actor->name, fit)));
			found |= choice->chosen[i];
		}
	}
	return found || fail_no_thread(choice, error);
}

static void offer(struct tr_window *window, uint32_t thread, int64_t from_ns, int64_t to_ns)
{
	window->candidates++;
	if (to_ns - from_ns > window->to_ns - window->from_ns) {
		window->thread = thread;
		window->from_ns = from_ns;
		window->to_ns = to_ns;
	}
}

static bool choose_wakeup(const struct choice *choice, struct tr_window *window, GError **error)
{
	bool passed_over = false;

	window->kind = TR_WINDOW_WAKEUP;
	for (unsigned int i = 0; i < choice->timeline->actors->len; i++) {
		const struct tr_actor *actor = tr_timeline_get_actor(choice->timeline, i);
		const GArray *wakeups = actor->wakeups;

		for (unsigned int n = 0; choice->chosen[i] && wakeups && n < wakeups->len; n++) {
			struct tr_wakeup wakeup = g_array_index(wakeups, struct tr_wakeup, n);

			if (wakeup.from_ns < choice->from_ns || wakeup.to_ns > choice->to_ns)
				continue;
			if (choice->any_thread && actor->owner)
				passed_over = true;
			else
				offer(window, i, wakeup.from_ns, wakeup.to_ns);
		}
	}
	if (window->thread)
		return true;

	if (passed_over) {
		tr_fail(error, TR_ERROR_NOT_FOUND,
			"only tracerec's own threads or the SSH server's were seen to wake up and run");
		return suggest_busiest(choice, error);
	}
	if (!tr_timeline_has(choice->timeline, TR_EVENT_WAKEUP) &&
	    !tr_timeline_has(choice->timeline, TR_EVENT_WAKING)) {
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
	const tr_timeline *timeline = choice->timeline;
	const struct tr_actor *absent = NULL;

	window->thread = TR_NOBODY;
	for (unsigned int i = 0; i < timeline->actors->len; i++) {
		const struct tr_actor *thread = tr_timeline_get_actor(timeline, i);

		if (!choice->chosen[i])
			continue;
		if (thread->last_ns <= choice->from_ns ||
		    (thread->creator && thread->first_ns >= choice->to_ns)) {
			absent = thread;
			continue;
		}
		window->namesakes += window->thread != TR_NOBODY;
		if (!window->thread ||
		    busiest_first(&thread, &timeline->actors->pdata[window->thread],
				  (void *)choice) < 0)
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
	bool has_from = query->from_ns != TR_TIMELINE_NO_TIME;
	bool has_to = query->to_ns != TR_TIMELINE_NO_TIME;
	const struct tr_actor *thread;

	if (!choose_one_thread(choice, window, error))
		return false;

	thread = tr_timeline_get_actor(choice->timeline, window->thread);
	window->kind = has_from || has_to ? TR_WINDOW_TIMES : TR_WINDOW_LIFETIME;
	window->from_ns = MAX(choice->from_ns, choice->timeline->start_ns);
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

static bool marker_fits(const char *wanted, const char *text, enum fit fit)
{
	if (fit == FIT_EXACT)
		return !strcmp(wanted, text);
	if (fit == FIT_PATTERN)
		return g_pattern_match_simple(wanted, text);
	return strstr(text, wanted);
}

/* The strictest way in which some marker fits, so that "frame 1" does not find "frame 10". */
static bool find_fit(const tr_timeline *timeline, const char *wanted, enum fit *fit, GError **error)
{
	const GArray *markers = timeline->markers;
	g_autoptr(GPtrArray) texts = g_ptr_array_new();
	g_autofree char *near = NULL;

	for (*fit = 0; *fit < N_FITS; ++*fit)
		for (unsigned int i = 0; i < markers->len; i++)
			if (marker_fits(wanted, g_array_index(markers, struct tr_marker, i).text,
					*fit))
				return true;

	if (!markers->len) {
		tr_fail(error, TR_ERROR_NOT_FOUND, "the trace has no markers");
		return tr_remedy(error,
				 "have the program write to trace_marker while it is recorded");
	}
	for (unsigned int i = 0; i < MIN(markers->len, MAX_SUGGESTIONS_FROM); i++)
		g_ptr_array_add(texts, (void *)g_array_index(markers, struct tr_marker, i).text);
	near = tr_suggest_new(wanted, (const char *const *)texts->pdata, texts->len);
	return tr_fail(error, TR_ERROR_NOT_FOUND, "no marker contains '%s'%s", wanted, near);
}

struct pairing {
	const char *from, *to; /* `to` is NULL for sections: "B|pid|name" up to its "E" */
	enum fit from_fit, to_fit;
	bool own_only; /* pass over the markers of threads that were not chosen */
	struct open_marker {
		const struct tr_marker *marker;
		int depth;
	} * open; /* by actor */
	const struct tr_marker *latest;
};

static bool starts_section(const char *text)
{
	return g_str_has_prefix(text, "B|");
}

/* The start that `marker` ends: its own thread's, or else the latest that is still open. */
static const struct tr_marker *close_pair(struct pairing *pairing, const struct tr_marker *marker)
{
	struct open_marker *own = &pairing->open[marker->actor];

	if (!pairing->to && own->marker && starts_section(own->marker->text)) {
		if (starts_section(marker->text))
			own->depth++;
		else if (marker->text[0] == 'E' && (!marker->text[1] || marker->text[1] == '|'))
			own->depth--;
		return own->depth < 0 ? g_steal_pointer(&own->marker) : NULL;
	}

	if (!pairing->to)
		return marker_fits(pairing->from, marker->text, pairing->from_fit) ?
			       g_steal_pointer(&own->marker) :
			       NULL;
	if (!marker_fits(pairing->to, marker->text, pairing->to_fit))
		return NULL;
	if (!own->marker && pairing->latest)
		own = &pairing->open[pairing->latest->actor];
	return g_steal_pointer(&own->marker);
}

static void pair_markers(const struct choice *choice, struct pairing pairing,
			 struct tr_window *window)
{
	const tr_timeline *timeline = choice->timeline;
	g_autofree struct open_marker *open = g_new0(struct open_marker, timeline->actors->len);
	unsigned int gap = 0;
	int64_t lost_until_ns = INT64_MIN;

	pairing.open = open;
	for (unsigned int i = 0; i < timeline->markers->len; i++) {
		const struct tr_marker *marker =
			&g_array_index(timeline->markers, struct tr_marker, i);
		const struct tr_marker *start;

		if (marker->ts_ns < choice->from_ns || marker->ts_ns > choice->to_ns ||
		    (pairing.own_only && !choice->chosen[marker->actor]))
			continue;

		/* A gap could hide the markers that really belong to these two. */
		for (; gap < timeline->gaps->len; gap++) {
			struct tr_timeline_gap next =
				g_array_index(timeline->gaps, struct tr_timeline_gap, gap);

			if (next.from_ns >= marker->ts_ns)
				break;
			lost_until_ns = MAX(lost_until_ns, next.to_ns);
		}

		start = close_pair(&pairing, marker);
		if (start && start->ts_ns >= lost_until_ns) {
			offer(window, marker->actor, start->ts_ns, marker->ts_ns);
			if (window->from_ns == start->ts_ns && window->to_ns == marker->ts_ns) {
				window->from_marker = start->text;
				window->to_marker = marker->text;
			}
		}
		if (marker_fits(pairing.from, marker->text, pairing.from_fit) &&
		    (pairing.to || !open[marker->actor].marker)) {
			open[marker->actor] = (struct open_marker){ marker, 0 };
			pairing.latest = marker;
		}
	}
}

static bool choose_markers(struct choice *choice, struct tr_window *window, GError **error)
{
	struct pairing pairing = { .from = choice->query->from_marker,
				   .to = choice->query->to_marker,
				   .own_only = !choice->any_thread };

	if (!find_fit(choice->timeline, pairing.from, &pairing.from_fit, error) ||
	    (pairing.to && !find_fit(choice->timeline, pairing.to, &pairing.to_fit, error)))
		return false;

	window->kind = TR_WINDOW_MARKERS;
	pair_markers(choice, pairing, window);
	if (!window->from_marker && pairing.own_only) {
		pairing.own_only = false;
		pair_markers(choice, pairing, window);
	}
	if (!window->from_marker)
		return tr_fail(error, TR_ERROR_NOT_FOUND, "no marker '%s' is followed by '%s'%s",
			       pairing.from, pairing.to ? pairing.to : pairing.from,
			       choice->timeline->gaps->len ? " with no events lost in between" :
							     "");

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

bool tr_window_choose(const tr_timeline *timeline, const struct tr_why_query *query,
		      struct tr_window *window, GError **error)
{
	g_autofree bool *chosen = g_new0(bool, timeline->actors->len);
	struct choice choice = { timeline,     query,  query->from_ns,
				 query->to_ns, chosen, !query->thread && query->tid == TR_NO_TID };

	*window = (struct tr_window){ 0 };
	if (!tr_timeline_has(timeline, TR_EVENT_SWITCH) &&
	    !tr_timeline_has(timeline, TR_EVENT_SAMPLE)) {
		tr_fail(error, TR_ERROR_NOT_FOUND,
			"the trace has no context switches, so it does not show what threads did");
		return tr_remedy(error, "record again with --events sched,irq");
	}
	if (!tr_timeline_resolve_range(timeline, &choice.from_ns, &choice.to_ns, error) ||
	    !choose_threads(&choice, error))
		return false;

	if (query->from_marker)
		return choose_markers(&choice, window, error);
	if (query->worst_wakeup || choice.any_thread)
		return choose_wakeup(&choice, window, error);
	return choose_times(&choice, window, error);
}
