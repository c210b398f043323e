/* SPDX-License-Identifier: MIT */
/* The "user_events" of a report. */
#include "query/report/profile.h"
#include "query/report/rows.h"

static void add_user_event(void *key, void *unused, void *data)
{
	const struct tr_series *series = key;
	tr_report *report = data;

	*tr_rows_add(report->user_events, struct tr_report_user_event) =
		(struct tr_report_user_event){
			.name = tr_report_keep_text(report, series->name),
			.who = tr_report_who_of(report, series->thread),
			.count = (int64_t)series->count,
			.first_ns = (int64_t)series->first_ns,
			.last_ns = (int64_t)series->last_ns,
		};
}

static struct tr_rank rank_user_event(const void *item)
{
	const struct tr_report_user_event *row = item;

	return (struct tr_rank){ row->count, 0, row->name, tr_known_or_zero(row->who.tid) };
}

void tr_report_add_series(tr_report *report, const struct tr_profile *profile)
{
	report->user_events = g_ptr_array_new_with_free_func(g_free);
	g_hash_table_foreach(profile->user_events, add_user_event, report);
	tr_rows_sort(report->user_events, rank_user_event);
}
