/* SPDX-License-Identifier: MIT */
/* A comparison for people. */
#include "export/report/page.h"

#include <math.h>

static void change_text(GString *out, const void *row)
{
	double percent = ((const struct tr_compare_row *)row)->change_percent;

	if (!isfinite(percent))
		return;
	if (percent >= 100)
		g_string_append_printf(out, "x%.1f", 1 + percent / 100);
	else
		g_string_append_printf(out, "%+.0f%%", percent);
}

static void chance_text(GString *out, const void *row)
{
	double p = ((const struct tr_compare_row *)row)->p_value;

	if (p >= 0.001)
		g_string_append_printf(out, "%.3f", p);
	else if (p >= 0)
		g_string_append(out, "<0.001");
}

static void add_verdict(struct tr_page *page, const tr_comparison *comparison,
			enum tr_verdict verdict, const char *title)
{
	static const struct tr_column columns[] = {
		{ "Job", 0, TR_SHOW(TEXT, tr_compare_row, group) },
		{ "Board", 0, TR_SHOW(TEXT, tr_compare_row, board) },
		{ "Kind", 2, TR_SHOW(TEXT, tr_compare_row, kind) },
		{ "Name", 0, TR_SHOW(TEXT, tr_compare_row, name) },
		{ "Of", 1, TR_SHOW(TEXT, tr_compare_row, statistic) },
		{ "Old", 4, TR_SHOW(DURATION, tr_compare_row, mean_ns[TR_OLD]) },
		{ "New", 3, TR_SHOW(DURATION, tr_compare_row, mean_ns[TR_NEW]) },
		{ "Change", 0, TR_MAKE(NUMBER, change_text) },
		{ "p", 5, TR_MAKE(NUMBER, chance_text) },
		{ 0 },
	};
	g_autoptr(GPtrArray) rows = g_ptr_array_new();

	for (unsigned int i = 0; i < comparison->rows->len; i++) {
		struct tr_compare_row *row = comparison->rows->pdata[i];

		if (row->verdict == verdict)
			g_ptr_array_add(rows, row);
	}
	tr_page_table(page, title, columns, rows);
}

static void points_text(GString *out, const void *row)
{
	const double *percent = ((const struct tr_compare_share *)row)->percent;

	g_string_append_printf(out, "%+.1f", percent[TR_NEW] - percent[TR_OLD]);
}

static void add_shares(struct tr_page *page, const GPtrArray *shares)
{
	static const struct tr_column columns[] = {
		{ "Job", 0, TR_SHOW(TEXT, tr_compare_share, group) },
		{ "Event", 0, TR_SHOW(TEXT, tr_compare_share, event) },
		{ "Function", 0, TR_SHOW(TEXT, tr_compare_share, name) },
		{ "Old", 0, TR_SHOW(PERCENT, tr_compare_share, percent[TR_OLD]) },
		{ "New", 0, TR_SHOW(PERCENT, tr_compare_share, percent[TR_NEW]) },
		{ "Points", 1, TR_MAKE(NUMBER, points_text) },
		{ "Old samples", 2, TR_SHOW(COUNT, tr_compare_share, samples[TR_OLD]) },
		{ "New samples", 2, TR_SHOW(COUNT, tr_compare_share, samples[TR_NEW]) },
		{ 0 },
	};
	g_autoptr(GPtrArray) rows = g_ptr_array_new();

	for (unsigned int i = 0; i < shares->len; i++) {
		struct tr_compare_share *share = shares->pdata[i];
		bool is_last = i + 1 == shares->len;
		const struct tr_compare_share *next = shares->pdata[is_last ? i : i + 1];

		g_ptr_array_add(rows, share);
		if (!is_last && next->event == share->event && next->group == share->group)
			continue;
		tr_page_table(page, "Shares by period, not judged", columns, rows);
		g_ptr_array_set_size(rows, 0);
	}
}

static void add_side(struct tr_page *page, const char *label, const tr_comparison *comparison,
		     enum tr_side side)
{
	unsigned int count = comparison->recordings[side];

	tr_page_fact(page, label, "%s (%u recording%s)", comparison->paths[side], count,
		     count == 1 ? "" : "s");
}

/* The first group with that method, or NULL. */
static const struct tr_compare_group *find_group(const tr_comparison *comparison,
						 enum tr_compare_method method)
{
	for (unsigned int i = 0; i < comparison->groups->len; i++) {
		const struct tr_compare_group *group = comparison->groups->pdata[i];

		if (group->method == method)
			return group;
	}
	return NULL;
}

static void add_methods(struct tr_page *page, const tr_comparison *comparison)
{
	const struct tr_compare_group *repeated = find_group(comparison, TR_COMPARE_T_TEST);
	const struct tr_compare_group *single = find_group(comparison, TR_COMPARE_INTERVALS);
	struct tr_short_text least = tr_duration_text(comparison->min_change_ns);

	if (repeated)
		tr_page_fact(
			page, "Method",
			"t-test over the repetitions, with Holm's correction, at p <= %g; changes over %g%% and %s",
			comparison->alpha, repeated->threshold_percent, least.s);
	if (single)
		tr_page_fact(
			page, "Method",
			"intervals that do not overlap; changes over %g%% and %s. The noise between recordings is unknown with fewer than 3 on each side.",
			single->threshold_percent, least.s);
}

void tr_compare_append_page(GString *out, const tr_comparison *comparison,
			    const struct tr_report_style *style)
{
	struct tr_page page = { out, *style, .incomplete = comparison->incomplete };
	unsigned int worse = comparison->counts[TR_REGRESSION];
	unsigned int compared = tr_comparison_count_compared(comparison);

	add_side(&page, "Old", comparison, TR_OLD);
	add_side(&page, "New", comparison, TR_NEW);
	add_methods(&page, comparison);
	for (unsigned int i = 0; i < comparison->notes->len; i++)
		tr_page_fact(&page, "Note", "%s", (const char *)comparison->notes->pdata[i]);
	if (worse)
		tr_page_alert(&page, "Result", "REGRESSION in %u of %u figures", worse, compared);
	else if (!compared && comparison->shares->len)
		tr_page_fact(&page, "Result", "no latency to judge");
	else
		tr_page_fact(&page, "Result", "no regression in %u figure%s", compared,
			     compared == 1 ? "" : "s");

	add_verdict(&page, comparison, TR_REGRESSION, "Regressions");
	add_verdict(&page, comparison, TR_SUSPECT,
		    "Worse, but within the noise: repeat to find out");
	add_verdict(&page, comparison, TR_IMPROVEMENT, "Improvements");
	add_verdict(&page, comparison, TR_ADDED, "Only in the new");
	add_verdict(&page, comparison, TR_REMOVED, "Only in the old");
	if (!style->top)
		add_verdict(&page, comparison, TR_UNCHANGED, "Unchanged");
	add_shares(&page, comparison->shares);
}
