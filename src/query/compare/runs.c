/* SPDX-License-Identifier: MIT */
#include "query/compare/runs.h"

#include "base/file.h"
#include "query/report/profile.h"
#include "trace/machines.h"

#include <math.h>

/* The interval of a percentile reaches this many standard errors of its rank to either side. */
#define RANK_ERRORS 4

const char *const tr_compare_statistics[] = { "p50", "p90", "p99", "max", NULL };

static const struct {
	unsigned int per_mille;
	uint64_t least_count;
} statistics[TR_N_STATISTICS] = { { 500, 10 }, { 900, 30 }, { 990, 100 }, { 1000, 10 } };

static void run_free(void *data)
{
	struct tr_run *run = data;

	g_clear_pointer(&run->measures, g_hash_table_unref);
	g_ptr_array_unref(run->warnings);
	g_free(run->setup);
	g_free(run->path);
	g_free(run);
}

static void add_run(GTree *groups, const char *group, const char *path)
{
	GPtrArray *runs = g_tree_lookup(groups, group);
	struct tr_run *run = g_new0(struct tr_run, 1);

	if (!runs) {
		runs = g_ptr_array_new_with_free_func(run_free);
		g_tree_insert(groups, g_strdup(group), runs);
	}
	run->path = g_strdup(path);
	run->warnings = g_ptr_array_new_with_free_func(g_free);
	g_ptr_array_add(runs, run);
}

static bool contains(const char *folder, const char *name, GFileTest test)
{
	g_autofree char *path = g_build_filename(folder, name, NULL);

	return g_file_test(path, test);
}

/* The path without an ending such as ".gz", unless that file is there too and is the same run. */
static char *unpacked_name_new(const char *path)
{
	static const char *const endings[] = { ".gz", ".xz", ".zst", ".bz2", ".lz4", ".zip" };
	const char *dot = strrchr(path, '.');

	for (size_t i = 0; dot && i < G_N_ELEMENTS(endings); i++) {
		g_autofree char *plain = g_strndup(path, dot - path);

		if (!g_ascii_strcasecmp(dot, endings[i]) && access(plain, F_OK))
			return g_steal_pointer(&plain);
	}
	return g_strdup(path);
}

static bool is_trace(const char *path)
{
	static const char *const endings[] = { ".dat", ".data", ".pftrace", ".perfetto-trace" };
	g_autofree char *name = unpacked_name_new(path);
	g_autofree char *lower = g_ascii_strdown(name, -1);

	for (size_t i = 0; i < G_N_ELEMENTS(endings); i++) {
		if (g_str_has_suffix(lower, endings[i]) &&
		    g_file_test(path, G_FILE_TEST_IS_REGULAR))
			return true;
	}
	/* LTTng puts these folders in the one of its session. */
	return contains(path, "manifest.json", G_FILE_TEST_IS_REGULAR) ||
	       contains(path, "kernel/metadata", G_FILE_TEST_IS_REGULAR);
}

/* The traces that lie `levels` of folders below; the names of those folders make the group's. */
static bool add_folder(GTree *groups, const char *folder, const char *group, int levels,
		       GError **error)
{
	g_autoptr(GPtrArray) names = tr_dir_list(folder, error);

	for (unsigned int i = 0; names && i < names->len; i++) {
		const char *name = names->pdata[i];
		g_autofree char *path = g_build_filename(folder, name, NULL);
		g_autofree char *inner = g_build_filename(group, name, NULL);

		if (name[0] == '.')
			continue;
		if (!levels && is_trace(path))
			add_run(groups, group, path);
		else if (levels && g_file_test(path, G_FILE_TEST_IS_DIR) &&
			 !add_folder(groups, path, inner, levels - 1, error))
			return false;
	}
	return names;
}

static int compare_names(const void *a, const void *b, void *unused)
{
	return strcmp(a, b);
}

GTree *tr_runs_find(const char *path, GError **error)
{
	g_autoptr(GTree) groups =
		g_tree_new_full(compare_names, NULL, g_free, (GDestroyNotify)g_ptr_array_unref);
	g_autofree char *jobs = g_build_filename(path, "jobs", NULL);

	if (g_file_test(jobs, G_FILE_TEST_IS_DIR)) {
		if (!add_folder(groups, jobs, "", 2, error))
			return NULL;
		if (!g_tree_nnodes(groups)) {
			tr_fail(error, TR_ERROR_NOT_FOUND, "the lab run %s has no recordings",
				path);
			return NULL;
		}
	} else if (g_file_test(path, G_FILE_TEST_IS_DIR) && !is_trace(path) &&
		   !add_folder(groups, path, "", 0, error)) {
		return NULL;
	}

	if (!g_tree_nnodes(groups))
		add_run(groups, "", path);
	return g_steal_pointer(&groups);
}

/* Takes out of a kernel thread's name the numbers that change from boot to boot. */
static char *lasting_name_new(const char *name)
{
	const char *handler = g_str_has_prefix(name, "irq/") ? strchr(name, '-') : NULL;

	if (g_str_has_prefix(name, "kworker/"))
		return g_strdup("kworker/*");
	return handler ? g_strconcat("irq/*", handler, NULL) : g_strdup(name);
}

struct pool {
	struct tr_measure measure; /* first, so that one pointer serves for both */
	struct tr_histogram histogram;
};

static void pool_free(void *data)
{
	struct pool *pool = data;

	g_free(pool->measure.name);
	g_free(pool);
}

static void add_to_pool(GHashTable *pools, const struct tr_latency *latency, const char *name,
			const char *board)
{
	const char *kind = tr_kinds[latency->kind]->name;
	g_autofree char *lasting = tr_kind_has(latency->kind, TR_TRACK_BY_THREAD) ?
					   lasting_name_new(name) :
					   g_strdup(name);
	g_autofree char *key = g_strconcat(board ?: "", "\n", kind, " ", lasting, NULL);
	struct pool *pool = g_hash_table_lookup(pools, key);

	if (!pool) {
		pool = g_new0(struct pool, 1);
		pool->measure.kind = kind;
		pool->measure.board = g_intern_string(board);
		pool->measure.name = g_steal_pointer(&lasting);
		g_hash_table_insert(pools, g_steal_pointer(&key), pool);
	}
	tr_histogram_merge(&pool->histogram, &latency->histogram);
}

static void estimate(void *key, void *value, void *unused)
{
	struct pool *pool = value;
	const struct tr_histogram *histogram = &pool->histogram;

	for (size_t i = 0; i < TR_N_STATISTICS; i++) {
		double share = statistics[i].per_mille / 1000.0;
		double reach = RANK_ERRORS * sqrt(share * (1 - share) / (double)histogram->count);

		pool->measure.estimates[i] = (struct tr_estimate){
			.ns = tr_histogram_percentile(histogram, statistics[i].per_mille),
			.low_ns = tr_histogram_percentile(histogram,
							  floor(MAX(share - reach, 0) * 1000)),
			.high_ns = tr_histogram_percentile(histogram,
							   ceil(MIN(share + reach, 1) * 1000)),
			.usable = histogram->count >= statistics[i].least_count,
		};
	}
	tr_histogram_clear(&pool->histogram);
}

static bool add_machine(struct tr_run *run, struct tr_trace *trace, const char *board,
			const struct tr_wait *wait, GError **error)
{
	g_autoptr(tr_profile) profile = tr_profile_new(trace, NULL, wait, error);
	const struct tr_trace_info *info = tr_trace_get_info(trace);
	g_autoptr(GPtrArray) latencies = NULL;
	g_autofree char *before = NULL;

	if (!profile)
		return false;

	before = run->setup;
	run->setup = g_strdup_printf("%s%s%s on %s with %u CPUs", before ?: "",
				     before ? " and " : "", info->format,
				     info->arch ? info->arch : "an unknown machine", info->cpus);
	run->lossy |= tr_loss_count_details(profile->facts->loss) > 0;
	run->loss_unknown = !run->lossy && (run->loss_unknown || !profile->facts->loss->known);
	run->from_waking |= profile->from_waking;
	run->has_samples |= (profile->facts->kinds & TR_BIT(TR_EVENT_SAMPLE)) != 0;

	latencies = tr_profile_latencies_new(profile);
	for (unsigned int i = 0; i < latencies->len; i++) {
		const char *name = tr_latency_get_name(profile, latencies->pdata[i]);

		/* Numbers and addresses do not last from one boot to the next. */
		if (name && !g_str_equal(name, TR_UNNAMED))
			add_to_pool(run->measures, latencies->pdata[i], name, board);
	}
	return true;
}

bool tr_run_measure(struct tr_run *run, GStrv define_sections, const char *board,
		    const struct tr_wait *wait, GError **error)
{
	const struct tr_open_options options = { .define_sections =
							 (const char *const *)define_sections };
	g_autoptr(tr_trace) trace = tr_trace_open_with(run->path, &options, wait, error);
	const GPtrArray *warnings;
	unsigned int chosen = 0;

	if (!trace)
		return false;
	run->has_boards = tr_trace_count_machines(trace) > 1;
	if (board && run->has_boards && !tr_trace_find_machine(trace, board, &chosen, error))
		return false;

	run->measures = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, pool_free);
	for (unsigned int i = 0; i < tr_trace_count_machines(trace); i++) {
		if ((!board || i == chosen) &&
		    !add_machine(run, tr_trace_get_machine(trace, i),
				 board ? NULL : tr_trace_get_board(trace, i), wait, error))
			return false;
	}
	g_hash_table_foreach(run->measures, estimate, NULL);
	warnings = tr_trace_get_info(trace)->warnings;
	for (unsigned int i = 0; i < warnings->len; i++)
		g_ptr_array_add(run->warnings, g_strdup(warnings->pdata[i]));
	return true;
}
