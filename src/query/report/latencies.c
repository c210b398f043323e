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

static void add_errors(const struct tr_profile *profile, const struct tr_latency *latency,
		       json_object *row)
{
	json_object *list = json_object_new_array();
	int64_t total = 0;

	for (uint32_t i = 0; i < latency->errors.count; i++) {
		const struct tr_sum *error = &latency->errors.items[i];
		json_object *item = tr_json_push_object(list);

		tr_json_set_int(item, "errno", error->key);
		tr_json_set_string(item, "name",
				   errno_name(tr_trace_get_info(profile->trace), error->key));
		tr_json_set_int(item, "count", error->count);
		total += error->count;
	}
	tr_rows_sort_array(list, "count", NULL);
	tr_row_set_known(row, "errors", latency->results ? total : -1);
	tr_json_set(row, "errnos", list);
}

static void add_histogram(const struct tr_histogram *histogram, json_object *row)
{
	json_object *object = tr_json_set_object(row, "histogram");
	uint64_t counts[TR_HISTOGRAM_OCTAVES];
	int first = 0, last = TR_HISTOGRAM_OCTAVES - 1;
	json_object *list;

	tr_histogram_octaves(histogram, counts);
	while (first < last && !counts[first])
		first++;
	while (last > first && !counts[last])
		last--;
	tr_json_set_int(object, "first_log2_ns", first);
	list = tr_json_set_array(object, "counts");
	for (int i = first; i <= last; i++)
		tr_json_push(list, json_object_new_uint64(counts[i]));
}

const char *tr_latency_get_name(const struct tr_profile *profile, const struct tr_latency *latency)
{
	return tr_span_get_name(profile->trace, latency->kind, latency->id,
				tr_kind_has(latency->kind, TR_TRACK_BY_THREAD) ?
					latency->max_thread->name :
					latency->name);
}

static void add_identity(const struct tr_profile *profile, const struct tr_latency *latency,
			 json_object *row)
{
	unsigned int kind = latency->kind;
	bool address = tr_kind_has(kind, TR_TRACK_ADDRESS);
	const char *name = tr_latency_get_name(profile, latency);
	int64_t id = tr_kind_has(kind, TR_TRACK_BY_THREAD) ? latency->max_thread->tid : latency->id;

	tr_json_set_string(row, "kind", tr_kinds[kind]->name);
	tr_json_set(row, "id", address ? json_object_new_uint64(id) : json_object_new_int64(id));
	tr_json_set_string(row, "name", name ? name : tr_span_id_text(kind, id).s);
}

static void fill_row(const void *profile, const void *item, json_object *row)
{
	const struct tr_latency *latency = *(void *const *)item;
	const struct tr_histogram *histogram = &latency->histogram;
	const struct tr_thread *worst = latency->max_thread;

	add_identity(profile, latency, row);
	tr_json_set_int(row, "count", histogram->count);
	tr_json_set_int(row, "total_ns", histogram->total_ns);
	tr_json_set_int(row, "min_ns", histogram->min_ns);
	tr_json_set_int(row, "mean_ns", histogram->total_ns / histogram->count);
	tr_json_set_int(row, "p50_ns", tr_histogram_percentile(histogram, 500));
	tr_json_set_int(row, "p90_ns", tr_histogram_percentile(histogram, 900));
	tr_json_set_int(row, "p99_ns", tr_histogram_percentile(histogram, 990));
	tr_json_set_int(row, "p999_ns", tr_histogram_percentile(histogram, 999));
	tr_json_set_int(row, "max_ns", histogram->max_ns);
	tr_json_set_int(row, "max_at_ns", histogram->max_at_ns);
	tr_row_set_known(row, "max_cpu", latency->max_cpu);
	tr_row_set_known(row, "max_tid", worst ? worst->tid : TR_NO_TID);
	if (tr_kind_has(latency->kind, TR_TRACK_SELF_TIME))
		tr_json_set_int(row, "self_ns", latency->self_ns);
	if (tr_kind_has(latency->kind, TR_TRACK_RESULT))
		add_errors(profile, latency, row);
	add_histogram(histogram, row);
	tr_row_set_owner(row, "max_owner",
			 tr_kind_has(latency->kind, TR_TRACK_BY_THREAD) && worst ?
				 worst->owner :
				 latency->max_owner);
	if (latency->without_own && latency->without_own->histogram.count < histogram->count)
		fill_row(profile, &latency->without_own, tr_json_set_object(row, "without_own"));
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
	}
	g_hash_table_iter_init(&iter, profile->latencies);
	while (g_hash_table_iter_next(&iter, &latency, NULL))
		g_ptr_array_add(latencies, latency);
	return latencies;
}

struct ranking {
	const char *sort;
	const struct tr_latency *longest; /* is kept whatever the order, as `why` explains it */
};

static uint64_t weigh_wakeup(const void *item, const void *data)
{
	const struct tr_histogram *histogram = &((const struct tr_latency *)item)->histogram;
	const struct ranking *ranking = data;

	if (item == ranking->longest)
		return UINT64_MAX;
	if (!g_strcmp0(ranking->sort, "total"))
		return histogram->total_ns;
	if (!g_strcmp0(ranking->sort, "p99"))
		return tr_histogram_percentile(histogram, 990);
	if (!g_strcmp0(ranking->sort, "mean"))
		return histogram->total_ns / histogram->count;
	return g_strcmp0(ranking->sort, "count") ? histogram->max_ns : histogram->count;
}

void tr_profile_add_latencies(const struct tr_profile *profile, json_object *report)
{
	g_autoptr(GPtrArray) latencies = tr_profile_latencies_new(profile);
	g_autoptr(GPtrArray) wakeups = g_ptr_array_new();
	struct ranking ranking = { profile->sort, NULL };
	json_object *rows = json_object_new_array();

	for (unsigned int i = 0; i < latencies->len; i++) {
		struct tr_latency *latency = latencies->pdata[i];

		if (latency->kind != TR_SPAN_WAKEUP) {
			tr_rows_add(rows, profile->defer_rows, fill_row, profile,
				    &latencies->pdata[i], sizeof(void *));
			continue;
		}
		g_ptr_array_add(wakeups, latency);
		if (!latency->max_thread->owner &&
		    (!ranking.longest ||
		     latency->histogram.max_ns > ranking.longest->histogram.max_ns))
			ranking.longest = latency;
	}
	tr_profile_keep_top(profile, report, "wakeup", wakeups, weigh_wakeup, &ranking);
	for (unsigned int i = 0; i < wakeups->len; i++)
		tr_rows_add(rows, profile->defer_rows, fill_row, profile, &wakeups->pdata[i],
			    sizeof(void *));
	tr_rows_sort_array(rows, "max_ns", "max_at_ns");

	tr_json_set_string(report, "wakeup_source",
			   profile->from_wakeup ? "wakeup" :
			   profile->from_waking ? "waking" :
						  NULL);
	tr_json_set(report, "latencies", rows);
}

GPtrArray *tr_report_latencies_new(json_object *report, const char *kind, const char *sort)
{
	json_object *all = tr_json_get(report, "latencies");
	GPtrArray *rows = g_ptr_array_new();

	for (size_t i = 0; i < tr_json_length(all); i++) {
		json_object *row = tr_json_at(all, i);

		if (!kind || g_str_equal(tr_json_get_string(row, "kind", ""), kind))
			g_ptr_array_add(rows, row);
	}
	if (sort && !g_str_equal(sort, "max")) {
		g_autofree char *key =
			g_strconcat(sort, g_str_equal(sort, "count") ? NULL : "_ns", NULL);

		tr_rows_sort(rows, key, "max_ns");
	}
	return rows;
}

GPtrArray *tr_report_worst_new(json_object *report, const char *kind)
{
	g_autoptr(GPtrArray) all = tr_report_latencies_new(report, kind, NULL);
	GPtrArray *rows = g_ptr_array_new();

	for (unsigned int i = 0; i < all->len; i++) {
		json_object *row = tr_json_get(all->pdata[i], "without_own") ?: all->pdata[i];

		if (!tr_json_get(row, "max_owner"))
			g_ptr_array_add(rows, row);
	}
	tr_rows_sort(rows, "max_ns", "max_at_ns");
	return rows;
}
