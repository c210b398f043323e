/* SPDX-License-Identifier: MIT */
/*
 * Notes on the sections that a report's rows lack. One whose end is not in the trace has no
 * duration, and yet it may be the very hang that was to be caught.
 */
#include "base/units.h"
#include "query/report/profile.h"
#include "query/report/rows.h"
#include "trace/defined-sections.h"

#define MAX_NOTES 3

struct longest {
	const char *name;
	uint64_t start_ns, ns;
};

struct tr_unfinished {
	const struct tr_scope *selection;
	GHashTable *by_name; /* struct longest */
};

static void on_span(void *data, const struct tr_span *span)
{
	struct tr_unfinished *unfinished = data;
	uint64_t exit_ns = span->thread ? span->thread->leader->ended_ns : 0;
	struct longest found = { span->name, span->start_ns, span->end_ns - span->start_ns };
	const struct longest *known;

	if (!span->cut || !span->name || !tr_scope_has_span(unfinished->selection, span))
		return;

	/* What a program leaves open as it exits is no hang. */
	if (exit_ns && exit_ns >= span->start_ns)
		found.ns = MIN(found.ns, exit_ns - span->start_ns);
	known = g_hash_table_lookup(unfinished->by_name, span->name);
	if (found.ns > (known ? known->ns : 0))
		g_hash_table_insert(unfinished->by_name, (void *)span->name,
				    g_memdup2(&found, sizeof(found)));
}

struct tr_unfinished *tr_unfinished_new(const struct tr_scope *selection)
{
	struct tr_unfinished *unfinished = g_new0(struct tr_unfinished, 1);

	unfinished->selection = selection;
	unfinished->by_name = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	return unfinished;
}

struct tr_sink tr_unfinished_get_sink(struct tr_unfinished *unfinished)
{
	return (struct tr_sink){ .data = unfinished,
				 .spans = tr_kinds_with(TR_TRACK_MARKED) &
					  tr_kinds_of_shape(TR_SLICES),
				 .all_cut_spans = true,
				 .span = on_span };
}

void tr_unfinished_free(struct tr_unfinished *unfinished)
{
	if (!unfinished)
		return;

	g_hash_table_unref(unfinished->by_name);
	g_free(unfinished);
}

static struct tr_rank rank_longest(const void *item)
{
	const struct longest *longest = item;

	return (struct tr_rank){ (int64_t)longest->ns, 0, longest->name, 0 };
}

/* The rows of what programs marked, by name. */
static GHashTable *measured_new(const tr_report *report)
{
	GHashTable *rows = g_hash_table_new(g_str_hash, g_str_equal);

	for (unsigned int i = 0; i < report->latencies->len; i++) {
		struct tr_report_latency *row = report->latencies->pdata[i];

		if (row->kind->flags & TR_TRACK_MARKED)
			g_hash_table_insert(rows, (void *)row->name, row);
	}
	return rows;
}

static void note_longest(tr_report *report, const struct tr_profile *profile, GHashTable *measured)
{
	g_autoptr(GPtrArray) all = g_ptr_array_new();
	GHashTableIter iter;
	void *item;

	g_hash_table_iter_init(&iter, profile->unfinished->by_name);
	while (g_hash_table_iter_next(&iter, NULL, &item)) {
		const struct longest *longest = item;
		const struct tr_report_latency *row =
			g_hash_table_lookup(measured, tr_report_keep_text(report, longest->name));

		if (!row || longest->ns > (uint64_t)row->max_ns)
			g_ptr_array_add(all, item);
	}
	tr_rows_sort(all, rank_longest);
	for (unsigned int i = 0; i < MIN(all->len, MAX_NOTES); i++) {
		const struct longest *longest = all->pdata[i];

		tr_report_add_note(
			report,
			"The section %s that began at %s lasted at least %s, longer than any that was measured. Its end is not in the trace.",
			longest->name, tr_timestamp_text(longest->start_ns).s,
			tr_duration_text(longest->ns).s);
	}
	if (all->len > MAX_NOTES)
		tr_report_add_note(report, "The same holds for sections of %u other name%s.",
				   all->len - MAX_NOTES, all->len - MAX_NOTES == 1 ? "" : "s");
}

void tr_report_note_unfinished(tr_report *report, const struct tr_profile *profile)
{
	const GPtrArray *defined = tr_trace_get_defined_sections(profile->trace);
	g_autoptr(GHashTable) measured = measured_new(report);

	for (unsigned int i = 0; i < defined->len; i++) {
		const struct tr_defined_section *section = defined->pdata[i];

		if (!g_hash_table_contains(measured, tr_report_keep_text(report, section->name)))
			tr_report_add_note(
				report,
				"The section %s has no row, because no begin of it was followed by its end. 'tracerec events' shows the events, their fields and the markers' texts.",
				section->name);
	}
	note_longest(report, profile, measured);
}
