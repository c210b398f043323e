/* SPDX-License-Identifier: MIT */
/* The "own_threads" of a report: what the recording itself ran on the board. */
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

static void add_owner(tr_report *report, const struct tr_profile *profile, enum tr_owner owner,
		      GPtrArray *threads)
{
	bool timed = profile->facts->kinds & TR_BIT(TR_EVENT_SWITCH);
	g_autoptr(GHashTable) named = g_hash_table_new(g_str_hash, g_str_equal);
	struct tr_report_owner *row = tr_rows_add(report->owners, struct tr_report_owner);
	uint64_t cpu_ns = 0;

	row->owner = owner;
	row->names = g_ptr_array_new();
	g_ptr_array_sort_with_data(threads, busiest_first, (void *)profile);
	for (unsigned int i = 0; i < threads->len; i++) {
		const struct tr_thread *thread = threads->pdata[i];

		cpu_ns += get_cpu_ns(profile, thread);
		if (row->names->len < MAX_NAMES && g_hash_table_add(named, (void *)thread->name))
			g_ptr_array_add(row->names,
					(void *)tr_report_keep_text(report, thread->name));
	}
	row->threads = threads->len;
	row->cpu_ns = timed ? (int64_t)cpu_ns : TR_UNKNOWN;
}

static void owner_free(void *row)
{
	g_ptr_array_unref(((struct tr_report_owner *)row)->names);
	g_free(row);
}

void tr_report_add_owners(tr_report *report, const struct tr_profile *profile)
{
	const struct tr_threads *all = profile->facts->threads;

	if (!tr_threads_know_owners(all))
		return;

	report->owners = g_ptr_array_new_with_free_func(owner_free);
	for (unsigned int owner = TR_OWNER_TRACEREC; owner < TR_N_OWNERS; owner++) {
		g_autoptr(GPtrArray) threads = g_ptr_array_new();

		for (uint32_t i = 0; i < tr_threads_get_count(all); i++) {
			const struct tr_thread *thread = tr_threads_get(all, i);

			if (thread->owner == owner && is_present(profile, thread))
				g_ptr_array_add(threads, (void *)thread);
		}
		if (threads->len)
			add_owner(report, profile, owner, threads);
	}
}
