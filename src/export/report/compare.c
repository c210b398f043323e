/* SPDX-License-Identifier: MIT */
/* A comparison for people. */
#include "export/report/page.h"

#include <inttypes.h>

static void change_text(GString *out, json_object *row)
{
	double percent = tr_json_get_number(row, "change_percent", 0);

	if (percent >= 100)
		g_string_append_printf(out, "x%.1f", 1 + percent / 100);
	else if (tr_json_get(row, "change_percent"))
		g_string_append_printf(out, "%+.0f%%", percent);
}

static void chance_text(GString *out, json_object *row)
{
	double p = tr_json_get_number(row, "p_value", -1);

	if (p >= 0.001)
		g_string_append_printf(out, "%.3f", p);
	else if (p >= 0)
		g_string_append(out, "<0.001");
}

static void add_verdict(struct tr_page *page, json_object *result, const char *verdict,
			const char *title)
{
	static const struct tr_column columns[] = {
		{ "Job", "group", .type = TR_COLUMN_TEXT },
		{ "Kind", "kind", .type = TR_COLUMN_TEXT, 2 },
		{ "Name", "name", .type = TR_COLUMN_TEXT },
		{ "Of", "statistic", .type = TR_COLUMN_TEXT, 1 },
		{ "Old", "old_ns", .type = TR_COLUMN_DURATION, 4 },
		{ "New", "new_ns", .type = TR_COLUMN_DURATION, 3 },
		{ "Change", NULL, .type = TR_COLUMN_NUMBER, 0, change_text },
		{ "p", NULL, .type = TR_COLUMN_NUMBER, 5, chance_text },
		{ 0 },
	};
	g_autoptr(GPtrArray) rows = g_ptr_array_new();
	json_object *all = tr_json_get(result, "rows");

	for (size_t i = 0; i < tr_json_length(all); i++) {
		if (g_str_equal(tr_json_get_string(tr_json_at(all, i), "verdict", ""), verdict))
			g_ptr_array_add(rows, tr_json_at(all, i));
	}
	tr_page_table(page, title, columns, rows);
}

static void add_side(struct tr_page *page, const char *label, json_object *side)
{
	int64_t count = tr_json_get_int(side, "recordings", 0);

	tr_page_fact(page, label, "%s (%" PRId64 " recording%s)",
		     tr_json_get_string(side, "path", ""), count, count == 1 ? "" : "s");
}

/* The threshold of the groups with that method, or -1 if there are none. */
static double threshold_of(json_object *result, const char *method)
{
	json_object *groups = tr_json_get(result, "groups");

	for (size_t i = 0; i < tr_json_length(groups); i++) {
		if (g_str_equal(tr_json_get_string(tr_json_at(groups, i), "method", ""), method))
			return tr_json_get_number(tr_json_at(groups, i), "threshold_percent", 0);
	}
	return -1;
}

static void add_methods(struct tr_page *page, json_object *result)
{
	struct tr_short_text least = tr_duration_text(tr_json_get_int(result, "min_change_ns", 0));

	if (threshold_of(result, "t-test") >= 0)
		tr_page_fact(
			page, "Method",
			"t-test over the repetitions, with Holm's correction, at p <= %g; changes over %g%% and %s",
			tr_json_get_number(result, "alpha", 0), threshold_of(result, "t-test"),
			least.s);
	if (threshold_of(result, "intervals") >= 0)
		tr_page_fact(
			page, "Method",
			"intervals that do not overlap; changes over %g%% and %s. The noise between recordings is unknown with fewer than 3 on each side.",
			threshold_of(result, "intervals"), least.s);
}

void tr_compare_append_page(GString *out, json_object *result, const struct tr_report_style *style)
{
	struct tr_page page = { out, *style,
				.incomplete = tr_json_get_bool(result, "incomplete", false) };
	json_object *counts = tr_json_get(result, "counts");
	json_object *notes = tr_json_get(result, "notes");
	int64_t worse = tr_json_get_int(counts, "regression", 0);
	int64_t compared = worse + tr_json_get_int(counts, "suspect", 0) +
			   tr_json_get_int(counts, "improvement", 0) +
			   tr_json_get_int(counts, "unchanged", 0);

	add_side(&page, "Old", tr_json_get(result, "old"));
	add_side(&page, "New", tr_json_get(result, "new"));
	add_methods(&page, result);
	for (size_t i = 0; i < tr_json_length(notes); i++)
		tr_page_fact(&page, "Note", "%s", json_object_get_string(tr_json_at(notes, i)));
	if (worse)
		tr_page_alert(&page, "Result", "REGRESSION in %" PRId64 " of %" PRId64 " figures",
			      worse, compared);
	else
		tr_page_fact(&page, "Result", "no regression in %" PRId64 " figure%s", compared,
			     compared == 1 ? "" : "s");

	add_verdict(&page, result, "regression", "Regressions");
	add_verdict(&page, result, "suspect", "Worse, but within the noise: repeat to find out");
	add_verdict(&page, result, "improvement", "Improvements");
	add_verdict(&page, result, "added", "Only in the new");
	add_verdict(&page, result, "removed", "Only in the old");
	if (!style->top)
		add_verdict(&page, result, "unchanged", "Unchanged");
}
