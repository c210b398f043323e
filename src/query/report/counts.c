/* SPDX-License-Identifier: MIT */
/* The "counts" of a report: how often each instant of a TR_TRACK_COUNTED type happened. */
#include "analysis/labels.h"
#include "query/report/profile.h"
#include "query/report/rows.h"

struct count {
	const struct tr_thread *thread; /* if the type goes by thread; else `id` */
	int64_t id;
	uint8_t kind;
	uint64_t count;
};

static unsigned int hash_count(const void *data)
{
	const struct count *count = data;

	return (((uint64_t)count->id + (uintptr_t)count->thread) * UINT64_C(0x9e3779b97f4a7c15)) >>
	       32;
}

static int same_count(const void *left, const void *right)
{
	const struct count *a = left, *b = right;

	return a->id == b->id && a->thread == b->thread && a->kind == b->kind;
}

void tr_profile_count(struct tr_profile *profile, const struct tr_span *span, uint64_t ns,
		      bool whole)
{
	bool by_thread = tr_kind_has(span->kind, TR_TRACK_BY_THREAD);
	struct count key = { by_thread ? span->thread : NULL, span->id, span->kind, 0 }, *count;

	if (!profile->counts)
		profile->counts = g_hash_table_new_full(hash_count, same_count, g_free, NULL);
	count = g_hash_table_lookup(profile->counts, &key);
	if (!count) {
		count = g_memdup2(&key, sizeof(key));
		g_hash_table_add(profile->counts, count);
	}
	count->count++;
}

static struct tr_rank rank_count(const void *item)
{
	const struct tr_report_count *row = item;

	return (struct tr_rank){ row->count, tr_track_type_get_kind(row->kind), row->name,
				 row->id };
}

void tr_report_add_counts(tr_report *report, const struct tr_profile *profile)
{
	GHashTableIter iter;
	void *item;

	report->counts = g_ptr_array_new_with_free_func(g_free);
	if (!profile->counts)
		return;

	g_hash_table_iter_init(&iter, profile->counts);
	while (g_hash_table_iter_next(&iter, &item, NULL)) {
		const struct count *count = item;
		const char *name = tr_span_get_name(profile->trace, count->kind, count->id,
						    count->thread ? count->thread->name : NULL);

		*tr_rows_add(report->counts, struct tr_report_count) = (struct tr_report_count){
			.kind = tr_kinds[count->kind],
			.name = tr_report_keep_text(
				report, name ?: tr_span_id_text(count->kind, count->id).s),
			.id = count->id,
			.count = (int64_t)count->count,
			.per_second =
				tr_per_second(count->count, tr_profile_get_end(profile) -
								    tr_profile_get_start(profile)),
		};
	}
	tr_rows_sort(report->counts, rank_count);
}
