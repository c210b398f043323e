/* SPDX-License-Identifier: MIT */
/* The "latencies" of a report. */
#include "analysis/labels.h"
#include "query/report/profile.h"
#include "query/report/rows.h"

const char *const tr_report_sorts[] = { "max", "total", "p99", "mean", "count", NULL };

/* NULL where the host's names may not be the board's. */
static const char *errno_name(const struct tr_trace_info *info, int64_t number)
{
	static const char *const own_numbers[] = { "mips", "sparc", "parisc", "alpha" };
	static const char *const restarts[] = { "ERESTARTSYS", "ERESTARTNOINTR", "ERESTARTNOHAND",
						"ENOIOCTLCMD", "ERESTART_RESTARTBLOCK" };

	if (info->os)
		return NULL;
	if (number >= 512 && number < 512 + (int64_t)G_N_ELEMENTS(restarts))
		return restarts[number - 512];
	for (size_t i = 0; number > 34 && info->arch && i < G_N_ELEMENTS(own_numbers); i++) {
		if (g_str_has_prefix(info->arch, own_numbers[i]))
			return NULL;
	}
#ifdef __GLIBC__
	return strerrorname_np((int)number);
#else
	return NULL;
#endif
}

static struct tr_rank rank_errno(const void *item)
{
	const struct tr_report_errno *row = item;

	return (struct tr_rank){ row->count, .name = row->name };
}

static void add_errors(struct tr_report_latency *row, const struct tr_profile *profile,
		       const struct tr_latency *latency)
{
	int64_t total = 0;

	row->errnos = g_ptr_array_new_with_free_func(g_free);
	for (uint32_t i = 0; i < latency->errors.count; i++) {
		const struct tr_sum *error = &latency->errors.items[i];

		*tr_rows_add(row->errnos, struct tr_report_errno) = (struct tr_report_errno){
			.number = error->key,
			.count = (int64_t)error->count,
			.name = errno_name(tr_trace_get_info(profile->trace), error->key),
		};
		total += (int64_t)error->count;
	}
	tr_rows_sort(row->errnos, rank_errno);
	if (latency->results)
		row->errors = total;
}

static struct tr_report_histogram octaves_new(const struct tr_histogram *histogram)
{
	uint64_t counts[TR_HISTOGRAM_OCTAVES];
	int first = 0, last = TR_HISTOGRAM_OCTAVES - 1;

	tr_histogram_octaves(histogram, counts);
	while (first < last && !counts[first])
		first++;
	while (last > first && !counts[last])
		last--;
	return (struct tr_report_histogram){
		.first_log2_ns = first,
		.length = last - first + 1,
		.counts = g_memdup2(counts + first, (last - first + 1) * sizeof(*counts)),
	};
}

const char *tr_latency_get_name(const struct tr_profile *profile, const struct tr_latency *latency)
{
	return tr_span_get_name(profile->trace, latency->kind, latency->id,
				tr_kind_has(latency->kind, TR_TRACK_BY_THREAD) ?
					latency->max_thread->name :
					latency->name);
}

static struct tr_report_latency *row_new(tr_report *report, const struct tr_profile *profile,
					 const struct tr_latency *latency)
{
	const struct tr_track_type *kind = tr_kinds[latency->kind];
	const struct tr_histogram *histogram = &latency->histogram;
	const struct tr_thread *worst = latency->max_thread;
	const char *name = tr_latency_get_name(profile, latency);
	int64_t id = kind->flags & TR_TRACK_BY_THREAD ? worst->tid : latency->id;
	struct tr_report_latency *row = g_new(struct tr_report_latency, 1);

	*row = (struct tr_report_latency){
		.kind = kind,
		.name = tr_report_keep_text(report, name ?: tr_span_id_text(latency->kind, id).s),
		.id = id,
		.count = (int64_t)histogram->count,
		.over = (int64_t)latency->over,
		.total_ns = (int64_t)histogram->total_ns,
		.self_ns =
			kind->flags & TR_TRACK_SELF_TIME ? (int64_t)latency->self_ns : TR_UNKNOWN,
		.min_ns = (int64_t)histogram->min_ns,
		.mean_ns = (int64_t)(histogram->total_ns / histogram->count),
		.p50_ns = (int64_t)tr_histogram_percentile(histogram, 500),
		.p90_ns = (int64_t)tr_histogram_percentile(histogram, 900),
		.p99_ns = (int64_t)tr_histogram_percentile(histogram, 990),
		.p999_ns = (int64_t)tr_histogram_percentile(histogram, 999),
		.max_ns = (int64_t)histogram->max_ns,
		.max_at_ns = (int64_t)histogram->max_at_ns,
		.max_cpu = tr_unless_negative(latency->max_cpu),
		.max_tid = tr_unless_negative(worst ? worst->tid : TR_NO_TID),
		.max_owner = kind->flags & TR_TRACK_BY_THREAD ? worst->owner : latency->max_owner,
		.errors = TR_UNKNOWN,
		.histogram = octaves_new(histogram),
	};
	if (kind->flags & TR_TRACK_RESULT)
		add_errors(row, profile, latency);
	if (latency->breakdown)
		tr_report_add_breakdown(report, row, latency->breakdown,
					tr_profile_get_end(profile) -
						tr_profile_get_start(profile));
	if (latency->without_own && latency->without_own->histogram.count < histogram->count)
		row->without_own = row_new(report, profile, latency->without_own);
	return row;
}

static void row_free(void *data)
{
	struct tr_report_latency *row = data;

	if (row->without_own)
		row_free(row->without_own);
	g_clear_pointer(&row->errnos, g_ptr_array_unref);
	g_clear_pointer(&row->processes, g_ptr_array_unref);
	g_free(row->values);
	g_free(row->histogram.counts);
	g_free(row);
}

GPtrArray *tr_profile_latencies_new(const struct tr_profile *profile)
{
	GPtrArray *latencies = g_ptr_array_new();
	GHashTableIter iter;
	void *latency;

	for (unsigned int i = 0; i < profile->threads->len; i++) {
		struct tr_thread_sums *sums = profile->threads->pdata[i];

		if (sums && sums->wakeup.histogram.count)
			g_ptr_array_add(latencies, &sums->wakeup);
		for (struct tr_latency *other = sums ? sums->others : NULL; other;
		     other = other->next)
			g_ptr_array_add(latencies, other);
	}
	g_hash_table_iter_init(&iter, profile->latencies);
	while (g_hash_table_iter_next(&iter, &latency, NULL))
		g_ptr_array_add(latencies, latency);
	return latencies;
}

struct ranking {
	enum tr_report_sort sort;
	const struct tr_latency *longest; /* is kept whatever the order, as `why` explains it */
};

static uint64_t weigh_latency(const void *item, const void *data)
{
	const struct tr_histogram *histogram = &((const struct tr_latency *)item)->histogram;
	const struct ranking *ranking = data;

	if (item == ranking->longest)
		return UINT64_MAX;
	if (ranking->sort == TR_SORT_TOTAL)
		return histogram->total_ns;
	if (ranking->sort == TR_SORT_P99)
		return tr_histogram_percentile(histogram, 990);
	if (ranking->sort == TR_SORT_MEAN)
		return histogram->total_ns / histogram->count;
	return ranking->sort == TR_SORT_COUNT ? histogram->count : histogram->max_ns;
}

static void add_kind(tr_report *report, const struct tr_profile *profile,
		     const struct tr_report_query *query, unsigned int kind, GPtrArray *latencies)
{
	struct ranking ranking = { query->sort, NULL };

	if (tr_kind_has(kind, TR_TRACK_BY_THREAD)) {
		for (unsigned int i = 0; i < latencies->len; i++) {
			const struct tr_latency *latency = latencies->pdata[i];

			if ((!ranking.longest ||
			     latency->histogram.max_ns > ranking.longest->histogram.max_ns) &&
			    !latency->max_thread->owner)
				ranking.longest = latency;
		}
		report->left_out.latencies[kind] =
			tr_rows_keep_top(latencies, query, weigh_latency, &ranking);
	}
	for (unsigned int i = 0; i < latencies->len; i++)
		g_ptr_array_add(report->latencies, row_new(report, profile, latencies->pdata[i]));
}

void tr_report_add_latencies(tr_report *report, const struct tr_profile *profile,
			     const struct tr_report_query *query)
{
	g_autoptr(GPtrArray) latencies = tr_profile_latencies_new(profile);
	GPtrArray *by_kind[TR_MAX_TRACK_TYPES] = { 0 };

	for (unsigned int i = 0; i < latencies->len; i++) {
		GPtrArray **same = &by_kind[((struct tr_latency *)latencies->pdata[i])->kind];

		*same = *same ?: g_ptr_array_new();
		g_ptr_array_add(*same, latencies->pdata[i]);
	}
	report->latencies = g_ptr_array_new_with_free_func(row_free);
	for (unsigned int kind = TR_MAX_TRACK_TYPES; kind--;) {
		g_autoptr(GPtrArray) same = by_kind[kind];

		if (same)
			add_kind(report, profile, query, kind, same);
	}
	tr_report_sort_latencies(report->latencies);

	if (profile->from_wakeup || profile->from_waking)
		report->wakeup_source = profile->from_wakeup ? "wakeup" : "waking";
}

/* Defines a function that ranks a latency by those two members. */
#define RANK_BY(first, second)                                                          \
	static struct tr_rank rank_by_##first(const void *item)                         \
	{                                                                               \
		const struct tr_report_latency *row = item;                             \
                                                                                        \
		return (struct tr_rank){ row->first, row->second, row->name, row->id }; \
	}

RANK_BY(max_ns, max_at_ns)
RANK_BY(total_ns, max_ns)
RANK_BY(p99_ns, max_ns)
RANK_BY(mean_ns, max_ns)
RANK_BY(count, max_ns)

void tr_report_sort_latencies(GPtrArray *rows)
{
	tr_rows_sort(rows, rank_by_max_ns);
}

GPtrArray *tr_report_latencies_new(const tr_report *report, const struct tr_track_type *kind,
				   enum tr_report_sort sort)
{
	static struct tr_rank (*const ranks[])(const void *row) = {
		[TR_SORT_TOTAL] = rank_by_total_ns,
		[TR_SORT_P99] = rank_by_p99_ns,
		[TR_SORT_MEAN] = rank_by_mean_ns,
		[TR_SORT_COUNT] = rank_by_count,
	};
	GPtrArray *rows = g_ptr_array_new();

	for (unsigned int i = 0; i < report->latencies->len; i++) {
		struct tr_report_latency *row = report->latencies->pdata[i];

		if (row->kind == kind)
			g_ptr_array_add(rows, row);
	}
	if (sort != TR_SORT_MAX)
		tr_rows_sort(rows, ranks[sort]);
	return rows;
}

GPtrArray *tr_report_worst_new(const tr_report *report, const struct tr_track_type *kind)
{
	GPtrArray *rows = g_ptr_array_new();

	for (unsigned int i = 0; i < report->latencies->len; i++) {
		struct tr_report_latency *row = report->latencies->pdata[i];

		row = row->without_own ?: row;
		if (row->kind == kind && !row->max_owner)
			g_ptr_array_add(rows, row);
	}
	tr_report_sort_latencies(rows);
	return rows;
}
