/* SPDX-License-Identifier: MIT */
#include "query/why/markers.h"

#include "base/suggest.h"
#include "index/moments.h"
#include "index/spans.h"

struct pairing {
	const struct tr_marker_search *search;
	const char *to;
	enum tr_fit from_fit, to_fit;
	struct tr_index_marker *open;  /* by actor; without a text where none is open */
	struct tr_index_marker *fresh; /* by actor, its first start since any thread's end */
	uint32_t latest;
	int64_t end_ns;
	int64_t shared_end_ns; /* of the latest marker that ended another thread's start */
};

static bool fits(const char *wanted, const char *text, enum tr_fit fit)
{
	if (!text)
		return false;
	if (fit == TR_FIT_EXACT)
		return !strcmp(wanted, text);
	if (fit == TR_FIT_PATTERN)
		return strpbrk(wanted, "*?") && g_pattern_match_simple(wanted, text);
	return strstr(text, wanted);
}

static bool is_preferred(const struct tr_marker_search *search, uint32_t actor)
{
	return !search->preferred || search->preferred[actor];
}

static bool any_marker_fits(const tr_index *index, const char *wanted, enum tr_fit fit)
{
	struct tr_sequence_scan scan;

	for (bool more = tr_markers_start(&scan, index, 0); more; more = tr_sequence_next(&scan)) {
		if (fits(wanted, tr_markers_get(&scan).text, fit))
			return true;
	}
	return false;
}

static bool fail_no_marker(const tr_index *index, const char *wanted, GError **error)
{
	g_autoptr(GPtrArray) texts = g_ptr_array_new();
	g_autofree char *near = NULL;
	struct tr_sequence_scan scan;

	for (bool more = tr_markers_start(&scan, index, 0);
	     more && texts->len < TR_MAX_SUGGESTIONS_FROM; more = tr_sequence_next(&scan))
		g_ptr_array_add(texts, (void *)tr_markers_get(&scan).text);
	if (!texts->len) {
		tr_fail(error, TR_ERROR_NOT_FOUND, "the trace has no markers");
		return tr_remedy(error,
				 "have the program write to trace_marker while it is recorded");
	}
	near = tr_suggest_new(wanted, (const char *const *)texts->pdata, texts->len);
	return tr_fail(error, TR_ERROR_NOT_FOUND, "no marker contains '%s'%s", wanted, near);
}

/* The strictest way in which some marker fits, so that "frame 1" does not find "frame 10". */
static bool find_fit(const tr_index *index, const char *wanted, enum tr_fit *fit, GError **error)
{
	for (*fit = 0; *fit < TR_N_FITS; ++*fit) {
		if (any_marker_fits(index, wanted, *fit))
			return true;
	}
	return fail_no_marker(index, wanted, error);
}

/*
 * The marker at that moment; without a text if there is none. On a coarse clock there can be
 * several, and then it is one of that thread, and one that holds the name, unless that is NULL.
 */
static struct tr_index_marker get_marker_at(const tr_index *index, uint64_t ts_ns, uint32_t actor,
					    const char *name)
{
	struct tr_index_marker found = { (int64_t)ts_ns, NULL, actor };
	struct tr_sequence_scan scan;
	int best = -1;

	for (bool more = tr_markers_start(&scan, index, found.ts_ns);
	     more && tr_markers_get(&scan).ts_ns == found.ts_ns; more = tr_sequence_next(&scan)) {
		struct tr_index_marker marker = tr_markers_get(&scan);
		int score = 2 * (marker.actor == actor) + (name && strstr(marker.text, name));

		if (score > best)
			found = marker;
		best = MAX(best, score);
	}
	return found;
}

static void offer_section(const struct tr_marker_search *search, const struct tr_span *section,
			  const char *begin_text, struct tr_window *window)
{
	uint32_t actor = tr_index_find_actor(search->index, section->thread);
	struct tr_index_marker end = get_marker_at(search->index, section->end_ns, actor, NULL);

	if (section->cut || (int64_t)section->start_ns < search->from_ns ||
	    end.ts_ns > search->to_ns || !is_preferred(search, end.actor))
		return;
	if (tr_window_offer(window, end.actor, (int64_t)section->start_ns, end.ts_ns, 1)) {
		window->from_marker = begin_text ?: section->name;
		window->to_marker = end.text ?: "its end";
	}
}

/* A section fits by the marker that began it, or by its name. Returns whether any does. */
static bool offer_sections(const struct tr_marker_search *search, enum tr_fit fit, bool by_name,
			   struct tr_window *window)
{
	const tr_index *index = search->index;
	g_autoptr(tr_span_scan) scan = tr_span_scan_new(
		index, tr_kinds_with(TR_TRACK_MARKED) & tr_kinds_of_shape(TR_SLICES), 0,
		UINT64_MAX);
	const struct tr_span *section;
	bool any = false;

	while ((section = tr_span_scan_next(scan))) {
		uint32_t actor = tr_index_find_actor(index, section->thread);
		const char *text =
			get_marker_at(index, section->start_ns, actor, section->name).text;

		if (fits(search->from, text, fit) ||
		    (by_name && fits(search->from, section->name, fit))) {
			offer_section(search, section, text, window);
			any = true;
		}
	}
	return any;
}

/* The start that a marker ends: its own thread's, or with two texts that of the latest writer. */
static struct tr_index_marker close_pair(struct pairing *pairing,
					 const struct tr_index_marker *marker)
{
	uint32_t actor = marker->actor;
	struct tr_index_marker start = pairing->open[actor];

	if (!fits(pairing->to, marker->text, pairing->to_fit))
		return (struct tr_index_marker){ 0 };
	if (!start.text && pairing->search->to) {
		actor = pairing->latest;
		if (pairing->fresh[actor].ts_ns >= pairing->end_ns)
			start = pairing->fresh[actor];
		pairing->shared_end_ns = marker->ts_ns;
	}
	pairing->open[actor].text = pairing->fresh[actor].text = NULL;
	pairing->end_ns = marker->ts_ns;
	return start;
}

static void keep_first_since(struct tr_index_marker *kept, struct tr_index_marker marker,
			     int64_t since_ns)
{
	if (!kept->text || kept->ts_ns < since_ns)
		*kept = marker;
}

static void offer_pairs(struct pairing pairing, struct tr_window *window)
{
	const struct tr_marker_search *search = pairing.search;
	const tr_index *index = search->index;
	g_autofree struct tr_index_marker *open = g_new0(struct tr_index_marker, index->n_actors);
	g_autofree struct tr_index_marker *fresh = g_new0(struct tr_index_marker, index->n_actors);
	int64_t lost_until_ns = INT64_MIN;
	struct tr_sequence_scan scan;
	size_t gap = 0;

	pairing.open = open;
	pairing.fresh = fresh;
	pairing.end_ns = pairing.shared_end_ns = INT64_MIN;
	for (bool more = tr_markers_start(&scan, index, search->from_ns);
	     more && tr_markers_get(&scan).ts_ns <= search->to_ns; more = tr_sequence_next(&scan)) {
		struct tr_index_marker marker = tr_markers_get(&scan), start;

		if (!is_preferred(search, marker.actor))
			continue;

		/* A gap could hide the markers that really belong to these two. */
		for (; gap < index->n_gaps && index->gaps[gap].from_ns < marker.ts_ns; gap++)
			lost_until_ns = MAX(lost_until_ns, index->gaps[gap].to_ns);

		start = close_pair(&pairing, &marker);
		if (start.text && start.ts_ns >= lost_until_ns &&
		    tr_window_offer(window, marker.actor, start.ts_ns, marker.ts_ns, 1)) {
			window->from_marker = start.text;
			window->to_marker = marker.text;
		}
		if (!fits(search->from, marker.text, pairing.from_fit))
			continue;
		keep_first_since(&open[marker.actor], marker,
				 MAX(lost_until_ns, pairing.shared_end_ns));
		keep_first_since(&fresh[marker.actor], marker, MAX(lost_until_ns, pairing.end_ns));
		pairing.latest = marker.actor;
	}
}

static bool offer_all(const struct tr_marker_search *search, struct tr_window *window,
		      GError **error)
{
	struct pairing pairing = { search, search->to, .latest = TR_NOBODY };

	if (search->to) {
		if (!find_fit(search->index, search->from, &pairing.from_fit, error) ||
		    !find_fit(search->index, search->to, &pairing.to_fit, error))
			return false;
		offer_pairs(pairing, window);
		return true;
	}

	for (enum tr_fit fit = 0; fit < TR_N_FITS; fit++) {
		bool has_marker = any_marker_fits(search->index, search->from, fit);

		if (offer_sections(search, fit, !has_marker, window))
			return true;
		if (has_marker) {
			offer_pairs(
				(struct pairing){ search, search->from, fit, fit, .open = NULL },
				window);
			return true;
		}
	}
	return fail_no_marker(search->index, search->from, error);
}

bool tr_markers_choose_window(const struct tr_marker_search *search, struct tr_window *window,
			      GError **error)
{
	struct tr_marker_search of_all = *search;

	of_all.preferred = NULL;
	window->kind = TR_WINDOW_MARKERS;
	if (!offer_all(search, window, error) ||
	    (!window->from_marker && search->preferred && !offer_all(&of_all, window, error)))
		return false;
	return window->from_marker ||
	       tr_fail(error, TR_ERROR_NOT_FOUND, "no marker '%s' is followed by '%s'%s",
		       search->from, search->to ?: search->from,
		       search->index->n_gaps ? " with no events lost in between" : "");
}

bool tr_markers_choose_first(const struct tr_marker_search *search, struct tr_window *window,
			     GError **error)
{
	struct tr_sequence_scan scan;
	enum tr_fit fit;

	if (!find_fit(search->index, search->from, &fit, error))
		return false;
	for (bool more = tr_markers_start(&scan, search->index, 0); more;
	     more = tr_sequence_next(&scan)) {
		if (fits(search->from, tr_markers_get(&scan).text, fit) && !window->candidates++)
			window->from_ns = window->to_ns = tr_markers_get(&scan).ts_ns;
	}
	return true;
}
