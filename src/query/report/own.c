/* SPDX-License-Identifier: MIT */
/* The "own_threads" of a report: what the recording itself ran on the board. */
#include "analysis/labels.h"
#include "query/report/profile.h"
#include "query/report/rows.h"

#define MAX_NAMES 20

/* The table of processes also has threads that did nothing in this trace. */
static bool is_present(const struct tr_profile *profile, const struct tr_thread *thread)
{
	return (thread->index < profile->threads->len && profile->threads->pdata[thread->index]) ||
	       g_hash_table_contains(profile->own_callers, thread);
}

static uint64_t get_cpu_ns(const struct tr_profile *profile, const struct tr_thread *thread)
{
	const struct tr_thread_sums *sums = thread->index < profile->threads->len ?
						    profile->threads->pdata[thread->index] :
						    NULL;

	return sums ? sums->state_ns[TR_STATE_RUNNING] : 0;
}

static int busiest_first(const void *left, const void *right, void *profile)
{
	uint64_t a = get_cpu_ns(profile, *(void *const *)left);
	uint64_t b = get_cpu_ns(profile, *(void *const *)right);

	return (a < b) - (a > b);
}

static void fill_row(const struct tr_profile *profile, GPtrArray *threads, json_object *row)
{
	bool timed = profile->facts->kinds & TR_BIT(TR_EVENT_SWITCH);
	g_autoptr(GHashTable) named = g_hash_table_new(g_str_hash, g_str_equal);
	json_object *names = tr_json_set_array(row, "names");
	uint64_t cpu_ns = 0;

	g_ptr_array_sort_with_data(threads, busiest_first, (void *)profile);
	for (unsigned int i = 0; i < threads->len; i++) {
		const struct tr_thread *thread = threads->pdata[i];

		cpu_ns += get_cpu_ns(profile, thread);
		if (tr_json_length(names) < MAX_NAMES &&
		    g_hash_table_add(named, (void *)thread->name))
			tr_json_push_string(names, thread->name);
	}
	tr_json_set_int(row, "threads", threads->len);
	tr_row_set_known(row, "cpu_ns", timed ? (int64_t)cpu_ns : -1);
}

void tr_profile_add_own_threads(const struct tr_profile *profile, json_object *report)
{
	const struct tr_threads *all = profile->facts->threads;
	json_object *rows = tr_threads_know_owners(all) ? json_object_new_array() : NULL;

	tr_json_set(report, "own_threads", rows);
	for (unsigned int owner = TR_OWNER_TRACEREC; rows && owner < TR_N_OWNERS; owner++) {
		g_autoptr(GPtrArray) threads = g_ptr_array_new();
		json_object *row;

		for (uint32_t i = 0; i < tr_threads_get_count(all); i++) {
			const struct tr_thread *thread = tr_threads_get(all, i);

			if (thread->owner == owner && is_present(profile, thread))
				g_ptr_array_add(threads, (void *)thread);
		}
		if (!threads->len)
			continue;
		row = tr_json_push_object(rows);
		tr_json_set_string(row, "owner", tr_owner_name(owner));
		fill_row(profile, threads, row);
	}
}
