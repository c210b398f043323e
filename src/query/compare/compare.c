/* SPDX-License-Identifier: MIT */
#include "query/compare/compare.h"

#include "analysis/labels.h"
#include "base/text.h"
#include "base/units.h"
#include "query/compare/runs.h"
#include "query/compare/stats.h"
#include "query/report/report.h"

#include <math.h>

#define LEAST_REPETITIONS 3
#define REPEATED_THRESHOLD_PERCENT 20
#define SINGLE_THRESHOLD_PERCENT 100
#define DEFAULT_MIN_CHANGE_NS 5000
#define DEFAULT_ALPHA 0.05

const struct tr_param tr_compare_params[] = {
	{ .name = "kind",
	  .type = TR_TYPE_CHOICE,
	  .flags = TR_PARAM_COMMAS,
	  .choices = tr_latency_kinds,
	  .help = "Only these kinds of latency" },
	{ .name = "name",
	  .flags = TR_PARAM_LIST,
	  .metavar = "GLOB",
	  .help = "Only the threads, handlers, calls, functions or locks with this name" },
	{ .name = "statistic",
	  .type = TR_TYPE_CHOICE,
	  .flags = TR_PARAM_COMMAS,
	  .choices = tr_compare_statistics,
	  .help = "What to compare of each latency (p50,p99)" },
	{ .name = "threshold",
	  .type = TR_TYPE_NUMBER,
	  .max = 1000000,
	  .metavar = "PERCENT",
	  .help = "The least change that matters: 20 with 3 repetitions on each side, or else 100" },
	{ .name = "min_change",
	  .type = TR_TYPE_DURATION,
	  .help = "The least change that matters, as a time (5us)" },
	{ .name = "alpha",
	  .type = TR_TYPE_NUMBER,
	  .max = 1,
	  .help = "The accepted chance that noise alone flags anything (0.05)" },
	{ 0 },
};

enum side { OLD, NEW, N_SIDES };
enum verdict { REGRESSION, SUSPECT, IMPROVEMENT, UNCHANGED, ADDED, REMOVED, N_VERDICTS };

static const char *const side_names[N_SIDES] = { "old", "new" };
static const char *const verdict_names[N_VERDICTS] = { "regression", "suspect", "improvement",
						       "unchanged",  "added",	"removed" };

/* One statistic of one latency, over the recordings of one side. */
struct series {
	GArray *values; /* of double, from the recordings that have enough cases */
	uint64_t low_ns, high_ns;
	bool seen, everywhere;
	double mean_ns;
};

struct row {
	const char *group;
	const struct tr_measure *measure;
	const char *statistic;
	struct series sides[N_SIDES];
	double threshold_percent;
	bool repeated;
	double p_value;
	enum verdict verdict;
};

struct comparison {
	json_object *params, *result;
	GStrv kinds, names, statistics;
	GPtrArray *rows;
	GHashTable *unreadable; /* or NULL */
};

static void row_free(void *data)
{
	struct row *row = data;

	g_array_unref(row->sides[OLD].values);
	g_array_unref(row->sides[NEW].values);
	g_free(row);
}

static void note(struct comparison *comparison, const char *group, const char *format, ...)
	G_GNUC_PRINTF(3, 4);

static void note(struct comparison *comparison, const char *group, const char *format, ...)
{
	g_autoptr(GString) text = g_string_new(group);
	va_list args;

	g_string_append(text, *group ? ": " : "");
	va_start(args, format);
	g_string_append_vprintf(text, format, args);
	va_end(args);
	tr_json_push_string(tr_json_get(comparison->result, "notes"), text->str);
}

static bool is_wanted(const struct comparison *comparison, const struct tr_measure *measure)
{
	bool named = !comparison->names[0];

	for (char **pattern = comparison->names; *pattern; pattern++)
		named |= tr_name_matches(*pattern, measure->name);
	return named && (!comparison->kinds[0] ||
			 g_strv_contains((const char *const *)comparison->kinds, measure->kind));
}

static struct series series_of(const GPtrArray *runs, const char *key, size_t statistic)
{
	struct series series = { .values = g_array_new(false, false, sizeof(double)),
				 .low_ns = UINT64_MAX };

	for (unsigned int i = 0; i < runs->len; i++) {
		const struct tr_run *run = runs->pdata[i];
		const struct tr_measure *measure = g_hash_table_lookup(run->measures, key);
		const struct tr_estimate *estimate =
			measure ? &measure->estimates[statistic] : NULL;
		double ns;

		series.seen |= measure != NULL;
		if (!estimate || !estimate->usable)
			continue;
		ns = (double)estimate->ns;
		g_array_append_val(series.values, ns);
		series.low_ns = MIN(series.low_ns, estimate->low_ns);
		series.high_ns = MAX(series.high_ns, estimate->high_ns);
	}
	series.everywhere = series.values->len == runs->len;
	if (series.values->len)
		series.mean_ns = tr_geometric_mean(series.values);
	return series;
}

/* `like` has the members that all rows of the group share. */
static void add_rows(struct comparison *comparison, GPtrArray *const runs[N_SIDES], const char *key,
		     struct row like)
{
	bool first = true;

	for (size_t i = 0; i < TR_N_STATISTICS; i++) {
		unsigned int least = like.repeated ? LEAST_REPETITIONS : 1;
		struct row *row;

		if (!g_strv_contains((const char *const *)comparison->statistics,
				     tr_compare_statistics[i]))
			continue;
		row = g_memdup2(&like, sizeof(like));
		row->statistic = tr_compare_statistics[i];
		row->sides[OLD] = series_of(runs[OLD], key, i);
		row->sides[NEW] = series_of(runs[NEW], key, i);
		/* A starved thread has fewer wakeups, and must not just drop out. */
		if (first && row->sides[OLD].everywhere && row->sides[NEW].seen &&
		    row->sides[NEW].values->len < least)
			note(comparison, like.group,
			     "The %s of %s now has too few cases to compare.", like.measure->kind,
			     like.measure->name);
		if (row->sides[OLD].values->len >= least && row->sides[NEW].values->len >= least)
			row->verdict = UNCHANGED;
		else if (first && row->sides[OLD].everywhere && !row->sides[NEW].seen)
			row->verdict = REMOVED;
		else if (first && row->sides[NEW].everywhere && !row->sides[OLD].seen)
			row->verdict = ADDED;
		else
			g_clear_pointer(&row, row_free);
		if (row)
			g_ptr_array_add(comparison->rows, row);
		first = false;
	}
}

/* Measures the group's recordings, and collects one struct tr_measure for each key. */
static bool measure_group(struct comparison *comparison, const char *group,
			  GPtrArray *const runs[N_SIDES], GHashTable *all,
			  const struct tr_wait *wait, GError **error)
{
	const struct tr_run *first = runs[OLD]->pdata[0];
	bool alike = true;

	for (int side = OLD; side < N_SIDES; side++) {
		for (unsigned int i = 0; i < runs[side]->len; i++) {
			struct tr_run *run = runs[side]->pdata[i];
			GHashTableIter iter;
			void *key, *measure;

			if (!tr_run_measure(run, wait, error))
				return false;
			if (run->lossy) {
				note(comparison, "",
				     "%s has lost events, so its worst cases may be missing.",
				     run->path);
				tr_json_set_bool(comparison->result, "incomplete", true);
			}
			if (run->loss_unknown)
				note(comparison, "", "%s does not say whether it lost events.",
				     run->path);
			if (alike && !g_str_equal(run->setup, first->setup)) {
				note(comparison, group, "The recordings are not alike: %s, and %s.",
				     first->setup, run->setup);
				alike = false;
			} else if (alike && run->from_waking != first->from_waking) {
				note(comparison, group,
				     "Only some recordings time wakeups from sched_waking, which makes them longer.");
				alike = false;
			}
			g_hash_table_iter_init(&iter, run->measures);
			while (g_hash_table_iter_next(&iter, &key, &measure))
				g_hash_table_insert(all, key, measure);
		}
	}
	return true;
}

/* Takes cause. Fails, unless the caller wants the other groups compared all the same. */
static bool pass_over(struct comparison *comparison, const char *group, GError *cause,
		      const struct tr_wait *wait, GError **error)
{
	if (!comparison->unreadable || !tr_wait_check(wait, NULL)) {
		g_propagate_error(error, cause);
		return false;
	}

	note(comparison, group, "This job was not compared: %s", cause->message);
	g_hash_table_insert(comparison->unreadable, g_strdup(group), cause);
	return true;
}

static bool add_group(struct comparison *comparison, const char *group, GTree *const trees[N_SIDES],
		      const struct tr_wait *wait, GError **error)
{
	GPtrArray *const runs[N_SIDES] = { g_tree_lookup(trees[OLD], group),
					   g_tree_lookup(trees[NEW], group) };
	json_object *entry = tr_json_push_object(tr_json_get(comparison->result, "groups"));
	g_autoptr(GHashTable) all = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GError) cause = NULL;
	unsigned int before = comparison->rows->len;
	struct row like = { .group = group };
	GHashTableIter iter;
	void *key, *measure;

	tr_json_set_string(entry, "name", *group ? group : NULL);
	tr_json_set_int(entry, "old_recordings", runs[OLD] ? runs[OLD]->len : 0);
	tr_json_set_int(entry, "new_recordings", runs[NEW] ? runs[NEW]->len : 0);
	if (!runs[OLD] || !runs[NEW]) {
		tr_json_set(entry, "method", NULL);
		tr_json_set(entry, "threshold_percent", NULL);
		note(comparison, group, "Only the %s run has this job, so it was not compared.",
		     side_names[runs[OLD] ? OLD : NEW]);
		return true;
	}

	like.repeated = MIN(runs[OLD]->len, runs[NEW]->len) >= LEAST_REPETITIONS;
	like.threshold_percent = tr_json_get_number(comparison->params, "threshold",
						    like.repeated ? REPEATED_THRESHOLD_PERCENT :
								    SINGLE_THRESHOLD_PERCENT);
	tr_json_set_string(entry, "method", like.repeated ? "t-test" : "intervals");
	tr_json_set_number(entry, "threshold_percent", like.threshold_percent, 1);
	if (!measure_group(comparison, group, runs, all, wait, &cause))
		return pass_over(comparison, group, g_steal_pointer(&cause), wait, error);

	g_hash_table_iter_init(&iter, all);
	while (g_hash_table_iter_next(&iter, &key, &measure)) {
		like.measure = measure;
		if (is_wanted(comparison, measure))
			add_rows(comparison, runs, key, like);
	}
	if (comparison->rows->len == before)
		note(comparison, group, "No latency has enough cases to compare.");
	return true;
}

static bool add_groups(struct comparison *comparison, GTree *const trees[N_SIDES],
		       const struct tr_wait *wait, GError **error)
{
	if (!g_tree_lookup(trees[OLD], "") != !g_tree_lookup(trees[NEW], "")) {
		tr_fail(error, TR_ERROR_USAGE, "only one of the two is a lab run");
		return tr_remedy(error, "name one job of it, as RUN/jobs/BOARD/JOB");
	}
	for (int side = OLD; side < N_SIDES; side++) {
		int64_t recordings = 0;

		for (GTreeNode *at = g_tree_node_first(trees[side]); at;
		     at = g_tree_node_next(at)) {
			const char *group = g_tree_node_key(at);

			recordings += ((GPtrArray *)g_tree_node_value(at))->len;
			if ((side == OLD || !g_tree_lookup(trees[OLD], group)) &&
			    !add_group(comparison, group, trees, wait, error))
				return false;
		}
		tr_json_set_int(tr_json_get(comparison->result, side_names[side]), "recordings",
				recordings);
	}
	return true;
}

static bool is_compared(const struct row *row)
{
	return row->verdict != ADDED && row->verdict != REMOVED;
}

static enum verdict judge(const struct row *row, double alpha, int64_t min_change_ns)
{
	bool worse = row->sides[NEW].mean_ns > row->sides[OLD].mean_ns;
	const struct series *low = &row->sides[worse ? OLD : NEW];
	const struct series *high = &row->sides[worse ? NEW : OLD];
	bool certain = row->repeated ? row->p_value <= alpha : high->low_ns > low->high_ns;

	if (high->mean_ns <= low->mean_ns * (1 + row->threshold_percent / 100) ||
	    high->mean_ns - low->mean_ns < (double)min_change_ns)
		return UNCHANGED;
	if (worse)
		return certain ? REGRESSION : SUSPECT;
	return certain ? IMPROVEMENT : UNCHANGED;
}

static void judge_all(struct comparison *comparison)
{
	double alpha = tr_json_get_number(comparison->params, "alpha", DEFAULT_ALPHA);
	int64_t min_ns = tr_params_get_ns(comparison->params, "min_change", DEFAULT_MIN_CHANGE_NS);
	g_autoptr(GPtrArray) p_values = g_ptr_array_new();

	for (unsigned int i = 0; i < comparison->rows->len; i++) {
		struct row *row = comparison->rows->pdata[i];

		if (is_compared(row) && row->repeated) {
			row->p_value =
				tr_log_t_test(row->sides[OLD].values, row->sides[NEW].values);
			g_ptr_array_add(p_values, &row->p_value);
		}
	}
	tr_holm_correct(p_values);
	for (unsigned int i = 0; i < comparison->rows->len; i++) {
		struct row *row = comparison->rows->pdata[i];

		if (is_compared(row))
			row->verdict = judge(row, alpha, min_ns);
	}
	tr_json_set_number(comparison->result, "alpha", alpha, 6);
	tr_json_set_int(comparison->result, "min_change_ns", min_ns);
}

static double ratio_of(const struct row *row)
{
	return is_compared(row) ? row->sides[NEW].mean_ns / row->sides[OLD].mean_ns : 1;
}

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = *(struct row *const *)left, *b = *(struct row *const *)right;
	double of_a = fabs(log(ratio_of(a))), of_b = fabs(log(ratio_of(b)));
	int order = (int)a->verdict - (int)b->verdict;

	order = order ? order : (of_a < of_b) - (of_a > of_b);
	order = order ? order : strcmp(a->group, b->group);
	order = order ? order : strcmp(a->measure->kind, b->measure->kind);
	return order ? order : strcmp(a->measure->name, b->measure->name);
}

static void add_series(json_object *object, const char *side, const struct series *series)
{
	g_autofree char *mean_key = g_strconcat(side, "_ns", NULL);
	g_autofree char *values_key = g_strconcat(side, "_values_ns", NULL);
	json_object *values;

	tr_json_set(object, mean_key,
		    series->values->len ? json_object_new_int64(llround(series->mean_ns)) : NULL);
	values = tr_json_set_array(object, values_key);
	for (unsigned int i = 0; i < series->values->len; i++)
		tr_json_push(values, json_object_new_int64(
					     llround(g_array_index(series->values, double, i))));
}

static char *sentence_new(const struct row *row)
{
	g_autofree char *name = tr_text_printable_new(row->measure->name);

	if (!is_compared(row))
		return g_strdup_printf("%s of %s is only in the %s recordings", row->measure->kind,
				       name, side_names[row->verdict == ADDED ? NEW : OLD]);
	return g_strdup_printf("%s %s of %s went from %s to %s", row->statistic, row->measure->kind,
			       name, tr_duration_text(llround(row->sides[OLD].mean_ns)).s,
			       tr_duration_text(llround(row->sides[NEW].mean_ns)).s);
}

/* Returns how many rows were compared. */
static int64_t add_results(struct comparison *comparison)
{
	json_object *totals = tr_json_set_object(comparison->result, "counts");
	json_object *rows = tr_json_set_array(comparison->result, "rows");
	int64_t counts[N_VERDICTS] = { 0 };

	g_ptr_array_sort(comparison->rows, compare_rows);
	for (unsigned int i = 0; i < comparison->rows->len; i++) {
		const struct row *row = comparison->rows->pdata[i];
		json_object *object = tr_json_push_object(rows);
		g_autofree char *sentence = sentence_new(row);

		counts[row->verdict]++;
		tr_json_set_string(object, "verdict", verdict_names[row->verdict]);
		tr_json_set_string(object, "group", *row->group ? row->group : NULL);
		tr_json_set_string(object, "kind", row->measure->kind);
		tr_json_set_string(object, "name", row->measure->name);
		tr_json_set_string(object, "statistic", row->statistic);
		tr_json_set_string(object, "text", sentence);
		add_series(object, side_names[OLD], &row->sides[OLD]);
		add_series(object, side_names[NEW], &row->sides[NEW]);
		tr_json_set_number(object, "change_percent",
				   is_compared(row) ? 100 * (ratio_of(row) - 1) : NAN, 1);
		tr_json_set_number(object, "p_value",
				   is_compared(row) && row->repeated ? row->p_value : NAN, 9);
	}
	for (int i = 0; i < N_VERDICTS; i++)
		tr_json_set_int(totals, verdict_names[i], counts[i]);
	tr_json_set_int(comparison->result, "omitted", 0);
	tr_json_set_bool(comparison->result, "regressed", counts[REGRESSION]);
	return comparison->rows->len - counts[ADDED] - counts[REMOVED];
}

json_object *tr_compare(const char *old_path, const char *new_path, json_object *params,
			GHashTable *unreadable, const struct tr_wait *wait, GError **error)
{
	g_autoptr(GTree) old_runs = tr_runs_find(old_path, error);
	g_autoptr(GTree) new_runs = old_runs ? tr_runs_find(new_path, error) : NULL;
	g_autoptr(json_object) result = tr_json_document_new("compare/1");
	g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func(row_free);
	g_auto(GStrv) kinds = tr_json_get_strv_new(params, "kind");
	g_auto(GStrv) names = tr_json_get_strv_new(params, "name");
	g_auto(GStrv) statistics = tr_json_length(tr_json_get(params, "statistic")) ?
					   tr_json_get_strv_new(params, "statistic") :
					   g_strsplit("p50 p99", " ", -1);
	struct comparison comparison = {
		params, result, kinds, names, statistics, rows, unreadable
	};

	if (!new_runs)
		return NULL;

	tr_json_set_string(tr_json_set_object(result, "old"), "path", old_path);
	tr_json_set_string(tr_json_set_object(result, "new"), "path", new_path);
	tr_json_set_bool(result, "regressed", false);
	tr_json_set_bool(result, "incomplete", false);
	tr_json_set_array(result, "notes");
	tr_json_set_array(result, "groups");
	if (!add_groups(&comparison, (GTree *[]){ old_runs, new_runs }, wait, error))
		return NULL;

	judge_all(&comparison);
	if (!add_results(&comparison) && !(unreadable && g_hash_table_size(unreadable))) {
		tr_fail(error, TR_ERROR_USAGE,
			"%s and %s have no latency in common%s with enough cases to compare",
			old_path, new_path, kinds[0] || names[0] ? ", among those asked for," : "");
		tr_remedy(error, "record the same events and workload on both sides, for longer");
		return NULL;
	}
	return g_steal_pointer(&result);
}
