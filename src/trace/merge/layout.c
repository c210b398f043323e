/* SPDX-License-Identifier: MIT */
#include "trace/merge/layout.h"

#include "base/text.h"
#include "base/units.h"
#include "trace/clock.h"
#include "trace/merge/align.h"

#define NS_PER_S INT64_C(1000000000)
/* Added while converting, since a clock gives no time below 0. */
#define LIFT_NS (INT64_MAX / 2)
#define MAX_NAMED_EVENTS 8

struct extent {
	int64_t from_ns, to_ns;
};

G_GNUC_PRINTF(2, 3) static void warn(const struct tr_layout *layout, const char *format, ...)
{
	g_autofree char *text = NULL;
	va_list args;

	va_start(args, format);
	text = g_strdup_vprintf(format, args);
	va_end(args);
	if (!layout->manifest->warnings || !tr_strings_contain(layout->manifest->warnings, text))
		tr_manifest_warn(layout->manifest, text);
}

static int64_t convert(const struct tr_part *part, uint64_t own_ns)
{
	struct tr_clock clock = { .offset_ns = LIFT_NS };
	int64_t ns;

	tr_part_get_clock(part, &clock);
	ns = (int64_t)tr_clock_convert(&clock, own_ns) - LIFT_NS;
	tr_clock_clear(&clock);
	return ns;
}

static struct extent get_extent(const struct tr_layout *layout, const tr_parts *parts, size_t index)
{
	const tr_source *source = layout->pieces[index].source;

	return (struct extent){ convert(parts->parts->pdata[index], source->first_ns),
				convert(parts->parts->pdata[index], source->last_ns) };
}

static void warn_of_clocks(const struct tr_layout *layout, const struct tr_alignment *alignment,
			   const struct tr_layout_piece *piece)
{
	const char *names[] = { alignment->anchor_unsteady ? layout->pieces->entry->machine : NULL,
				alignment->unsteady ? piece->entry->machine : NULL };

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		if (names[i])
			warn(layout,
			     "the clock of %s stepped or changed its rate, which widens its error and distorts its durations; NTP does that to the clocks 'mono' and 'boot', and not to 'mono_raw'",
			     names[i]);
	}
	if (alignment->may_differ && g_str_equal(alignment->aligned_by, "clock"))
		warn(layout,
		     "the clocks '%.40s' of %s and '%.40s' of %s are taken to agree; if they do not, give --offset and one --name for both",
		     alignment->anchor->info->clock ?: "unknown", layout->pieces->entry->origin,
		     alignment->source->info->clock ?: "unknown", piece->entry->origin);
	if (g_str_equal(alignment->aligned_by, "wall"))
		warn(layout,
		     "%s is aligned by wall clocks, so it is off by as much as they disagreed",
		     piece->entry->origin);
}

static bool align(const struct tr_layout *layout, tr_parts *parts, size_t index, GError **error)
{
	const struct tr_layout_piece *first = layout->pieces, *piece = &layout->pieces[index];
	struct tr_alignment alignment = { .anchor = first->source,
					  .source = piece->source,
					  .one_boot = layout->one_boot,
					  .by = layout->by,
					  .offset_ns = piece->offset_ns };

	if (!tr_align(&alignment, parts->parts->pdata[index], error))
		return false;

	tr_string_replace(&piece->entry->aligned_by, alignment.aligned_by);
	piece->entry->error_ns = alignment.error_ns;
	piece->entry->round_trip_ns = alignment.round_trip_ns;
	if (alignment.anchor_error_ns.known) {
		first->entry->error_ns = alignment.anchor_error_ns;
		first->entry->round_trip_ns = alignment.anchor_round_trip_ns;
	}
	warn_of_clocks(layout, &alignment, piece);
	return true;
}

static bool refuse_apart(const struct tr_layout *layout, const tr_parts *parts, size_t index,
			 struct extent rest, GError **error)
{
	const struct tr_manifest_trace *entry = layout->pieces[index].entry;
	struct extent own = get_extent(layout, parts, index);
	bool later = own.from_ns > rest.to_ns;
	uint64_t apart_ns = later ? (uint64_t)own.from_ns - (uint64_t)rest.to_ns :
				    (uint64_t)rest.from_ns - (uint64_t)own.to_ns;

	tr_fail(error, TR_ERROR_USAGE,
		later ? "the traces do not overlap: aligned by %s, %s starts %s after %s ends" :
			"the traces do not overlap: aligned by %s, %s ends %s before %s starts",
		entry->aligned_by, entry->origin,
		tr_duration_text((int64_t)MIN(apart_ns, INT64_MAX)).s,
		layout->count > 2 ? "the rest" : layout->pieces->entry->origin);
	return tr_remedy(
		error,
		"if they were recorded at the same time, give the right --offset; to set two runs side by side, use 'tracerec compare'");
}

/* Each must overlap the first, or one that does so in its turn, for all that can be told. */
static bool check_overlap(const struct tr_layout *layout, const tr_parts *parts, GError **error)
{
	struct extent whole = get_extent(layout, parts, 0);
	size_t apart = 0;

	for (size_t round = 0; round < layout->count; round++) {
		apart = 0;
		for (size_t i = 1; i < layout->count; i++) {
			struct extent own = get_extent(layout, parts, i);
			int64_t doubt_ns = MIN(layout->pieces[i].entry->error_ns.value +
						       layout->pieces->entry->error_ns.value,
					       LIFT_NS / 2);

			if (own.from_ns - doubt_ns > whole.to_ns ||
			    own.to_ns + doubt_ns < whole.from_ns)
				apart = apart ?: i;
			else
				whole = (struct extent){ MIN(whole.from_ns, own.from_ns),
							 MAX(whole.to_ns, own.to_ns) };
		}
	}
	return !apart || refuse_apart(layout, parts, apart, whole, error);
}

/* What happened before the first machine's clock started has no time on it. */
static void lift_above_zero(const struct tr_layout *layout, tr_parts *parts)
{
	int64_t earliest_ns = 0, lift_ns;

	for (size_t i = 0; i < layout->count; i++)
		earliest_ns = MIN(earliest_ns, get_extent(layout, parts, i).from_ns);
	if (!earliest_ns)
		return;

	lift_ns = (-earliest_ns / NS_PER_S + 1) * NS_PER_S;
	for (size_t i = 0; i < layout->count; i++) {
		struct tr_part *part = parts->parts->pdata[i];

		if (!part->snapshots)
			tr_part_add_snapshot(part, (struct tr_part_snapshot){ 0 });
		for (size_t n = 0; n < part->snapshots->len; n++)
			((struct tr_part_snapshot *)part->snapshots->pdata[n])->offset_ns +=
				lift_ns;
	}
	warn(layout, "the times are %s later than in %s, so that none is below 0",
	     tr_duration_text(lift_ns).s, layout->pieces->entry->origin);
}

static void describe(const struct tr_layout *layout, tr_parts *parts, size_t index)
{
	const tr_source *source = layout->pieces[index].source;
	struct tr_manifest_trace *entry = layout->pieces[index].entry;
	struct tr_part *part = parts->parts->pdata[index];
	struct extent extent = get_extent(layout, parts, index);
	double length_ns = (double)(source->last_ns - source->first_ns);

	entry->offset_ns = TR_KNOWN_INT(extent.from_ns - (int64_t)source->first_ns);
	if (entry->aligned_by && entry->round_trip_ns.known && length_ns > 0)
		entry->drift_ppb = TR_KNOWN_INT(
			(int64_t)(((double)(extent.to_ns - extent.from_ns) / length_ns - 1) * 1e9));
	part->aligned_by = g_strdup(entry->aligned_by);
	part->error_ns = entry->error_ns;
	if (!layout->one_boot)
		part->machine = g_strdup(entry->machine);
}

static void leave_out_repeats(const struct tr_layout *layout, tr_parts *parts, size_t earlier,
			      size_t later)
{
	const struct tr_layout_piece *pieces = layout->pieces;
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	g_autofree char *list = NULL;

	tr_source_find_repeats(pieces[earlier].source, parts->parts->pdata[earlier],
			       pieces[later].source, parts->parts->pdata[later], names);
	if (!names->len)
		return;

	if (names->len > MAX_NAMED_EVENTS) {
		g_ptr_array_set_size(names, MAX_NAMED_EVENTS);
		g_ptr_array_add(names, "more");
	}
	list = tr_strings_join_new(names, ", ");
	warn(layout, "while both recorded them, these events are read from %s and not from %s: %s",
	     pieces[earlier].entry->origin, pieces[later].entry->origin, list);
}

/* Where no trace has switches, the last thread on each CPU would seem to run on and on. */
static void confine_to_switches(const struct tr_layout *layout, tr_parts *parts)
{
	struct extent window = { INT64_MAX, 0 };

	for (size_t i = 0; i < layout->count; i++) {
		struct extent own = get_extent(layout, parts, i);

		if (layout->pieces[i].source->switches->len)
			window = (struct extent){ MIN(window.from_ns, own.from_ns),
						  MAX(window.to_ns, own.to_ns) };
	}
	for (size_t i = 0; i < layout->count && window.from_ns <= window.to_ns; i++) {
		struct extent own = get_extent(layout, parts, i);
		int64_t outside_ns =
			MAX(window.from_ns - own.from_ns, 0) + MAX(own.to_ns - window.to_ns, 0);

		if (!outside_ns)
			continue;
		parts->from_ns = TR_KNOWN_INT(window.from_ns);
		parts->to_ns = TR_KNOWN_INT(window.to_ns);
		warn(layout,
		     "%s of %s lie outside the time in which the scheduler was traced, and are left out; its copy opens alone, and has all",
		     tr_duration_text(outside_ns).s, layout->pieces[i].entry->origin);
	}
}

tr_parts *tr_layout_parts_new(const struct tr_layout *layout, GError **error)
{
	g_autoptr(tr_parts) parts = tr_parts_new(NULL);

	parts->recorded_apart = layout->one_boot;
	for (size_t i = 0; i < layout->count; i++) {
		tr_parts_add(parts, layout->pieces[i].entry->path, NULL);
		if (i && !align(layout, parts, i, error))
			return NULL;
	}
	if (!layout->may_lie_apart && !check_overlap(layout, parts, error))
		return NULL;

	lift_above_zero(layout, parts);
	if (layout->one_boot)
		confine_to_switches(layout, parts);
	for (size_t i = 0; i < layout->count; i++) {
		describe(layout, parts, i);
		for (size_t earlier = 0; layout->one_boot && earlier < i; earlier++)
			leave_out_repeats(layout, parts, earlier, i);
	}
	return g_steal_pointer(&parts);
}
