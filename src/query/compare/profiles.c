/* SPDX-License-Identifier: MIT */
#include "query/compare/profiles.h"

#include "query/report/boards.h"
#include "query/report/samples.h"

#include <math.h>

struct event {
	const char *name;
	int64_t busy_period[TR_N_SIDES];
	GHashTable *shares; /* by function */
};

static void event_free(void *data)
{
	g_hash_table_unref(((struct event *)data)->shares);
	g_free(data);
}

static const char *keep_text(tr_comparison *comparison, const char *text)
{
	return g_string_chunk_insert_const(comparison->strings, text);
}

static struct event *need_event(GPtrArray *events, const char *kept_name)
{
	struct event *event;

	for (unsigned int i = 0; i < events->len; i++) {
		if ((event = events->pdata[i])->name == kept_name)
			return event;
	}
	event = g_new0(struct event, 1);
	event->name = kept_name;
	event->shares = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	g_ptr_array_add(events, event);
	return event;
}

static void add_report(tr_comparison *comparison, GPtrArray *events, enum tr_side side,
		       const tr_report *report)
{
	for (unsigned int i = 0; i < report->profiles->len; i++) {
		const struct tr_report_profile *profile = report->profiles->pdata[i];
		struct event *event = need_event(events, keep_text(comparison, profile->event));
		g_autoptr(GPtrArray) functions = tr_report_functions_new(report, profile);

		tr_period_add(&event->busy_period[side], profile->period - profile->idle_period);
		for (unsigned int j = 0; j < functions->len; j++) {
			const struct tr_report_function *function = functions->pdata[j];
			const char *name = keep_text(comparison, function->name);
			struct tr_compare_share *share = g_hash_table_lookup(event->shares, name);

			if (!function->self_samples)
				continue;
			if (!share) {
				share = g_new0(struct tr_compare_share, 1);
				share->name = name;
				g_hash_table_insert(event->shares, (void *)name, share);
			}
			share->samples[side] += function->self_samples;
			tr_period_add(&share->period[side], function->self_period);
		}
	}
}

static int compare_shares(const void *left, const void *right)
{
	const struct tr_compare_share *a = *(struct tr_compare_share *const *)left;
	const struct tr_compare_share *b = *(struct tr_compare_share *const *)right;
	double of_a = fabs(a->percent[TR_NEW] - a->percent[TR_OLD]);
	double of_b = fabs(b->percent[TR_NEW] - b->percent[TR_OLD]);

	return (of_a < of_b) - (of_a > of_b) ?: strcmp(a->name, b->name);
}

static void add_event(tr_comparison *comparison, const char *group, const struct event *event)
{
	g_autoptr(GPtrArray) rows = g_ptr_array_new();
	struct tr_compare_share *share;
	GHashTableIter iter;

	if (!event->busy_period[TR_OLD] || !event->busy_period[TR_NEW]) {
		g_autofree char *note = g_strdup_printf(
			"%s%sThe %s side has no samples of %s outside idle CPUs, so that event was not compared.",
			group, *group ? ": " : "",
			tr_side_names[event->busy_period[TR_OLD] ? TR_NEW : TR_OLD], event->name);

		g_ptr_array_add(comparison->notes, (void *)keep_text(comparison, note));
		return;
	}
	g_hash_table_iter_init(&iter, event->shares);
	while (g_hash_table_iter_next(&iter, NULL, (void **)&share)) {
		g_hash_table_iter_steal(&iter);
		share->group = *group ? keep_text(comparison, group) : NULL;
		share->event = event->name;
		for (int side = TR_OLD; side < TR_N_SIDES; side++)
			share->percent[side] = 100.0 * (double)share->period[side] /
					       (double)event->busy_period[side];
		g_ptr_array_add(rows, share);
	}
	g_ptr_array_sort(rows, compare_shares);
	g_ptr_array_extend(comparison->shares, rows, NULL, NULL);
}

bool tr_comparison_add_shares(tr_comparison *comparison, const char *group,
			      GPtrArray *const runs[TR_N_SIDES], const char *board,
			      const struct tr_wait *wait, GError **error)
{
	g_autoptr(GPtrArray) events = g_ptr_array_new_with_free_func(event_free);

	for (int side = TR_OLD; side < TR_N_SIDES; side++) {
		for (unsigned int i = 0; i < runs[side]->len; i++) {
			const struct tr_run *run = runs[side]->pdata[i];
			g_autoptr(tr_report) report = tr_report_of_path(run->path, wait, error);
			const struct tr_report_board *one;

			if (!report)
				return false;
			if (!report->boards)
				add_report(comparison, events, side, report);
			for (size_t n = 0; (one = tr_report_get_board(report, n)); n++) {
				if (!board || g_str_equal(one->report->board, board))
					add_report(comparison, events, side, one->report);
			}
		}
	}
	for (unsigned int i = 0; i < events->len; i++)
		add_event(comparison, group, events->pdata[i]);
	return true;
}
