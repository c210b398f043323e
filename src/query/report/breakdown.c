/* SPDX-License-Identifier: MIT */
#include "query/report/breakdown.h"

#include "query/report/rows.h"

struct sum {
	uint64_t count, total, max;
};

struct sums {
	struct sum durations, args[TR_MAX_SPAN_ARGS];
};

struct tr_breakdown {
	struct sums all;
	GHashTable *by_thread; /* since a thread's process can be learnt late */
};

static void add_sum(struct sum *to, struct sum more)
{
	to->count += more.count;
	to->total += more.total;
	to->max = MAX(to->max, more.max);
}

static void add_sums(struct sums *to, const struct sums *more)
{
	add_sum(&to->durations, more->durations);
	for (size_t i = 0; i < TR_MAX_SPAN_ARGS; i++)
		add_sum(&to->args[i], more->args[i]);
}

static struct sums *need_sums(GHashTable *table, const struct tr_thread *thread)
{
	struct sums *sums = g_hash_table_lookup(table, thread);

	if (!sums) {
		sums = g_new0(struct sums, 1);
		g_hash_table_insert(table, (void *)thread, sums);
	}
	return sums;
}

void tr_breakdown_add(struct tr_breakdown **breakdown, const struct tr_span *span)
{
	const struct tr_track_type *type = tr_span_get_type(span);
	uint64_t ns = span->end_ns - span->start_ns;
	struct sums one = { .durations = { 1, ns, ns } };

	if (!*breakdown) {
		*breakdown = g_new0(struct tr_breakdown, 1);
		if (type->flags & TR_TRACK_BY_PROCESS)
			(*breakdown)->by_thread = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	}
	for (unsigned int i = tr_track_type_count_args(type); i--;) {
		if (span->args[i] >= 0)
			one.args[i] = (struct sum){ 1, span->args[i], span->args[i] };
	}
	add_sums(&(*breakdown)->all, &one);
	if ((*breakdown)->by_thread)
		add_sums(need_sums((*breakdown)->by_thread, span->thread), &one);
}

void tr_breakdown_free(struct tr_breakdown *breakdown)
{
	if (breakdown)
		g_clear_pointer(&breakdown->by_thread, g_hash_table_unref);
	g_free(breakdown);
}

static void fill_values(struct tr_report_value *values, const struct tr_track_type *type,
			const struct sums *sums, uint64_t duration_ns)
{
	for (size_t i = 0; i < TR_MAX_SPAN_ARGS; i++) {
		const struct sum *sum = &sums->args[i];

		values[i] = (struct tr_report_value){ .total = TR_UNKNOWN };
		if (!sum->count || !(type->flags & TR_TRACK_SUMS_ARGS))
			continue;
		values[i] = (struct tr_report_value){
			.arg = &type->args[i],
			.count = (int64_t)sum->count,
			.total = (int64_t)MIN(sum->total, INT64_MAX),
			.mean = (int64_t)(sum->total / sum->count),
			.max = (int64_t)sum->max,
			.per_second = tr_per_second(
				sum->total,
				g_str_has_suffix(type->args[i].name, "_ns") ? 0 : duration_ns),
		};
	}
}

static struct tr_rank rank_part(const void *item)
{
	const struct tr_report_part *part = item;

	return (struct tr_rank){ part->total_ns, part->count, part->name, part->pid };
}

static void add_processes(tr_report *report, struct tr_report_latency *row, GHashTable *by_thread,
			  uint64_t duration_ns)
{
	g_autoptr(GHashTable) by_leader = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	GHashTableIter iter;
	void *key, *value;

	g_hash_table_iter_init(&iter, by_thread);
	while (g_hash_table_iter_next(&iter, &key, &value))
		add_sums(need_sums(by_leader, key ? ((struct tr_thread *)key)->leader : NULL),
			 value);

	row->processes = g_ptr_array_new_with_free_func(g_free);
	g_hash_table_iter_init(&iter, by_leader);
	while (g_hash_table_iter_next(&iter, &key, &value)) {
		struct tr_report_part *part = tr_rows_add(row->processes, struct tr_report_part);
		const struct tr_thread *leader = key;
		const struct sums *sums = value;

		*part = (struct tr_report_part){
			.of = row,
			.name = tr_report_keep_text(
				report, leader ? tr_thread_get_process_name(leader) : NULL),
			.pid = !leader			? TR_UNKNOWN :
			       leader->pid != TR_NO_TID ? leader->pid :
							  leader->tid,
			.owner = leader ? leader->owner : TR_OWNER_NONE,
			.count = (int64_t)sums->durations.count,
			.total_ns = (int64_t)sums->durations.total,
			.max_ns = (int64_t)sums->durations.max,
		};
		fill_values(part->values, row->kind, sums, duration_ns);
	}
	tr_report_sort_parts(row->processes);
}

void tr_report_sort_parts(GPtrArray *parts)
{
	tr_rows_sort(parts, rank_part);
}

void tr_report_add_breakdown(tr_report *report, struct tr_report_latency *row,
			     const struct tr_breakdown *breakdown, uint64_t duration_ns)
{
	if (row->kind->flags & TR_TRACK_SUMS_ARGS) {
		row->values = g_new(struct tr_report_value, TR_MAX_SPAN_ARGS);
		fill_values(row->values, row->kind, &breakdown->all, duration_ns);
	}
	if (breakdown->by_thread)
		add_processes(report, row, breakdown->by_thread, duration_ns);
}
