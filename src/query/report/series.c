/* SPDX-License-Identifier: MIT */
/* The "user_events" and "counters" of a report. */
#include "query/report/profile.h"
#include "query/report/rows.h"

#include <math.h>

static void set_value(json_object *row, const char *key, double value)
{
	tr_json_set_number(row, key, value, value == floor(value) ? 0 : 6);
}

static void add_series(GHashTable *table, json_object *rows, bool counters)
{
	GHashTableIter iter;
	void *key;

	g_hash_table_iter_init(&iter, table);
	while (g_hash_table_iter_next(&iter, &key, NULL)) {
		const struct tr_series *series = key;
		json_object *row = tr_json_push_object(rows);

		tr_json_set_string(row, "name", series->name);
		tr_json_set_int(row, "count", series->count);
		tr_json_set_int(row, "first_ns", series->first_ns);
		tr_json_set_int(row, "last_ns", series->last_ns);
		if (!counters) {
			tr_row_set_thread(row, "thread", series->thread);
			continue;
		}
		tr_row_set_known(row, "pid", series->pid);
		tr_row_set_known(row, "cpu", series->cpu);
		set_value(row, "min", series->min);
		set_value(row, "max", series->max);
		set_value(row, "last", series->last);
	}
	if (counters)
		tr_rows_sort_array(rows, "cpu", NULL);
	tr_rows_sort_array(rows, "count", counters ? "pid" : NULL);
}

void tr_profile_add_series(const struct tr_profile *profile, json_object *report)
{
	add_series(profile->user_events, tr_json_set_array(report, "user_events"), false);
	add_series(profile->counters, tr_json_set_array(report, "counters"), true);
}
