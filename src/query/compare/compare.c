/* SPDX-License-Identifier: MIT */
#include "query/compare/compare.h"

#include "analysis/labels.h"
#include "base/text.h"
#include "base/units.h"
#include "query/compare/profiles.h"
#include "query/compare/stats.h"
#include "query/report/report.h"

#include <math.h>

#define LEAST_REPETITIONS 3
#define REPEATED_THRESHOLD_PERCENT 20
#define SINGLE_THRESHOLD_PERCENT 100

const char *const tr_side_names[TR_N_SIDES] = { "old", "new" };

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
	struct series sides[TR_N_SIDES];
	double threshold_percent;
	bool repeated;
	double p_value;
	enum tr_verdict verdict;
};

struct comparison {
	const struct tr_compare_options *options;
	tr_comparison *result;
	GPtrArray *rows;
	GHashTable *unreadable; /* or NULL */
	GHashTable *warned;	/* the warnings that have a note */
	bool has_samples;
};

static void row_free(void *data)
{
	struct row *row = data;

	g_array_unref(row->sides[TR_OLD].values);
	g_array_unref(row->sides[TR_NEW].values);
	g_free(row);
}

static const char *keep_text(tr_comparison *result, const char *text)
{
	return g_string_chunk_insert_const(result->strings, text);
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
	g_ptr_array_add(comparison->result->notes,
			(void *)keep_text(comparison->result, text->str));
}

static bool is_wanted(const struct comparison *comparison, const struct tr_measure *measure)
{
	bool named = !comparison->options->names[0];

	for (char **pattern = comparison->options->names; *pattern; pattern++)
		named |= tr_name_matches(*pattern, measure->name);
	if (!comparison->options->kinds[0])
		return named && tr_track_type_find(measure->kind)->compared;
	return named &&
	       g_strv_contains((const char *const *)comparison->options->kinds, measure->kind);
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

/*
 * `like` has the members that all rows of the group share. `too_few` counts the latencies that both
 * sides have, but with too few cases for a statistic.
 */
static void add_rows(struct comparison *comparison, GPtrArray *const runs[TR_N_SIDES],
		     const char *key, struct row like, unsigned int too_few[TR_N_STATISTICS])
{
	bool first = true;

	for (size_t i = 0; i < TR_N_STATISTICS; i++) {
		unsigned int least = like.repeated ? LEAST_REPETITIONS : 1;
		bool kept = true;
		struct row *row;

		if (!g_strv_contains((const char *const *)comparison->options->statistics,
				     tr_compare_statistics[i]))
			continue;
		row = g_memdup2(&like, sizeof(like));
		row->statistic = tr_compare_statistics[i];
		row->sides[TR_OLD] = series_of(runs[TR_OLD], key, i);
		row->sides[TR_NEW] = series_of(runs[TR_NEW], key, i);
		/* A starved thread has fewer wakeups, and must not just drop out. */
		if (first && row->sides[TR_OLD].everywhere && row->sides[TR_NEW].seen &&
		    row->sides[TR_NEW].values->len < least)
			note(comparison, like.group,
			     "The %s of %s now has too few cases to compare.", like.measure->kind,
			     like.measure->name);
		if (row->sides[TR_OLD].values->len >= least &&
		    row->sides[TR_NEW].values->len >= least)
			row->verdict = TR_UNCHANGED;
		else if (first && row->sides[TR_OLD].everywhere && !row->sides[TR_NEW].seen)
			row->verdict = TR_REMOVED;
		else if (first && row->sides[TR_NEW].everywhere && !row->sides[TR_OLD].seen)
			row->verdict = TR_ADDED;
		else
			kept = false;
		too_few[i] += !kept && row->sides[TR_OLD].seen && row->sides[TR_NEW].seen;
		if (kept)
			g_ptr_array_add(comparison->rows, row);
		else
			row_free(row);
		first = false;
	}
}

static void note_too_few(struct comparison *comparison, const char *group,
			 const unsigned int too_few[TR_N_STATISTICS])
{
	g_autoptr(GString) list = g_string_new(NULL);

	for (size_t i = 0; i < TR_N_STATISTICS; i++) {
		if (too_few[i])
			g_string_append_printf(list, "%sthe %s of %u latenc%s",
					       list->len ? ", " : "", tr_compare_statistics[i],
					       too_few[i], too_few[i] == 1 ? "y" : "ies");
	}
	if (list->len)
		note(comparison, group, "Not compared, for want of cases: %s.", list->str);
}

/* Repetitions tend to have the same warnings, so each is given for the first that has it. */
static void note_warnings(struct comparison *comparison, const struct tr_run *run)
{
	for (unsigned int i = 0; i < run->warnings->len; i++) {
		char *text = run->warnings->pdata[i];

		if (g_hash_table_add(comparison->warned, text))
			note(comparison, "", "%s: %s", run->path, text);
	}
}

/* Measures the group's recordings, and collects one struct tr_measure for each key. */
static bool measure_group(struct comparison *comparison, const char *group,
			  GPtrArray *const runs[TR_N_SIDES], GHashTable *all,
			  const struct tr_wait *wait, GError **error)
{
	const struct tr_run *first = runs[TR_OLD]->pdata[0];
	bool alike = true, has_boards = false;

	for (int side = TR_OLD; side < TR_N_SIDES; side++) {
		for (unsigned int i = 0; i < runs[side]->len; i++) {
			struct tr_run *run = runs[side]->pdata[i];
			GHashTableIter iter;
			void *key, *measure;

			if (!tr_run_measure(run, comparison->options->define_sections,
					    comparison->options->board, wait, error))
				return false;
			has_boards |= run->has_boards;
			comparison->has_samples |= run->has_samples;
			if (run->lossy) {
				note(comparison, "",
				     "%s has lost events, so its worst cases may be missing.",
				     run->path);
				comparison->result->incomplete = true;
			}
			if (run->loss_unknown)
				note(comparison, "", "%s does not say whether it lost events.",
				     run->path);
			note_warnings(comparison, run);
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
	if (comparison->options->board && !has_boards) {
		tr_fail(error, TR_ERROR_USAGE,
			"--board chooses one of a recording's boards, and these have one each");
		return tr_remedy(error,
				 "leave it out; of a lab run, name one job as RUN/jobs/BOARD/JOB");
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

static bool add_group(struct comparison *comparison, const char *group,
		      GTree *const trees[TR_N_SIDES], const struct tr_wait *wait, GError **error)
{
	GPtrArray *const runs[TR_N_SIDES] = { g_tree_lookup(trees[TR_OLD], group),
					      g_tree_lookup(trees[TR_NEW], group) };
	struct tr_compare_group *entry = g_new0(struct tr_compare_group, 1);
	g_autoptr(GHashTable) all = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GError) cause = NULL;
	unsigned int before = comparison->rows->len;
	unsigned int too_few[TR_N_STATISTICS] = { 0 };
	struct row like = { .group = group };
	GHashTableIter iter;
	void *key, *measure;

	g_ptr_array_add(comparison->result->groups, entry);
	entry->name = *group ? keep_text(comparison->result, group) : NULL;
	entry->recordings[TR_OLD] = runs[TR_OLD] ? runs[TR_OLD]->len : 0;
	entry->recordings[TR_NEW] = runs[TR_NEW] ? runs[TR_NEW]->len : 0;
	if (!runs[TR_OLD] || !runs[TR_NEW]) {
		entry->threshold_percent = NAN;
		note(comparison, group, "Only the %s run has this job, so it was not compared.",
		     tr_side_names[runs[TR_OLD] ? TR_OLD : TR_NEW]);
		return true;
	}

	like.repeated = MIN(runs[TR_OLD]->len, runs[TR_NEW]->len) >= LEAST_REPETITIONS;
	like.threshold_percent = comparison->options->threshold_percent;
	if (isnan(like.threshold_percent))
		like.threshold_percent =
			like.repeated ? REPEATED_THRESHOLD_PERCENT : SINGLE_THRESHOLD_PERCENT;
	entry->method = like.repeated ? TR_COMPARE_T_TEST : TR_COMPARE_INTERVALS;
	entry->threshold_percent = like.threshold_percent;
	if (!measure_group(comparison, group, runs, all, wait, &cause) ||
	    (comparison->options->profiles &&
	     !tr_comparison_add_shares(comparison->result, group, runs, comparison->options->board,
				       wait, &cause)))
		return pass_over(comparison, group, g_steal_pointer(&cause), wait, error);

	g_hash_table_iter_init(&iter, all);
	while (g_hash_table_iter_next(&iter, &key, &measure)) {
		like.measure = measure;
		if (is_wanted(comparison, measure))
			add_rows(comparison, runs, key, like, too_few);
	}
	if (comparison->rows->len == before)
		note(comparison, group, "No latency has enough cases to compare.");
	else
		note_too_few(comparison, group, too_few);
	return true;
}

static bool add_groups(struct comparison *comparison, GTree *const trees[TR_N_SIDES],
		       const struct tr_wait *wait, GError **error)
{
	if (!g_tree_lookup(trees[TR_OLD], "") != !g_tree_lookup(trees[TR_NEW], "")) {
		tr_fail(error, TR_ERROR_USAGE, "only one of the two is a lab run");
		return tr_remedy(error, "name one job of it, as RUN/jobs/BOARD/JOB");
	}
	for (int side = TR_OLD; side < TR_N_SIDES; side++) {
		for (GTreeNode *at = g_tree_node_first(trees[side]); at;
		     at = g_tree_node_next(at)) {
			const char *group = g_tree_node_key(at);

			comparison->result->recordings[side] +=
				((GPtrArray *)g_tree_node_value(at))->len;
			if ((side == TR_OLD || !g_tree_lookup(trees[TR_OLD], group)) &&
			    !add_group(comparison, group, trees, wait, error))
				return false;
		}
	}
	return true;
}

static bool is_compared(const struct row *row)
{
	return row->verdict != TR_ADDED && row->verdict != TR_REMOVED;
}

static enum tr_verdict judge(const struct row *row, double alpha, int64_t min_change_ns)
{
	bool worse = row->sides[TR_NEW].mean_ns > row->sides[TR_OLD].mean_ns;
	const struct series *low = &row->sides[worse ? TR_OLD : TR_NEW];
	const struct series *high = &row->sides[worse ? TR_NEW : TR_OLD];
	bool certain = row->repeated ? row->p_value <= alpha : high->low_ns > low->high_ns;

	if (high->mean_ns <= low->mean_ns * (1 + row->threshold_percent / 100) ||
	    high->mean_ns - low->mean_ns < (double)min_change_ns)
		return TR_UNCHANGED;
	if (worse)
		return certain ? TR_REGRESSION : TR_SUSPECT;
	return certain ? TR_IMPROVEMENT : TR_UNCHANGED;
}

static void judge_all(struct comparison *comparison)
{
	double alpha = comparison->options->alpha;
	int64_t min_ns = comparison->options->min_change_ns;
	g_autoptr(GPtrArray) p_values = g_ptr_array_new();

	for (unsigned int i = 0; i < comparison->rows->len; i++) {
		struct row *row = comparison->rows->pdata[i];

		if (is_compared(row) && row->repeated) {
			row->p_value =
				tr_log_t_test(row->sides[TR_OLD].values, row->sides[TR_NEW].values);
			g_ptr_array_add(p_values, &row->p_value);
		}
	}
	tr_holm_correct(p_values);
	for (unsigned int i = 0; i < comparison->rows->len; i++) {
		struct row *row = comparison->rows->pdata[i];

		if (is_compared(row))
			row->verdict = judge(row, alpha, min_ns);
	}
}

static double ratio_of(const struct row *row)
{
	return is_compared(row) ? row->sides[TR_NEW].mean_ns / row->sides[TR_OLD].mean_ns : 1;
}

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = *(struct row *const *)left, *b = *(struct row *const *)right;
	double of_a = fabs(log(ratio_of(a))), of_b = fabs(log(ratio_of(b)));
	int order = (int)a->verdict - (int)b->verdict;

	order = order ? order : (of_a < of_b) - (of_a > of_b);
	order = order ? order : strcmp(a->group, b->group);
	order = order ? order : g_strcmp0(a->measure->board, b->measure->board);
	order = order ? order : strcmp(a->measure->kind, b->measure->kind);
	return order ? order : strcmp(a->measure->name, b->measure->name);
}

static char *sentence_new(const struct row *row)
{
	const char *board = row->measure->board;
	g_autofree char *raw = g_strconcat(row->measure->name, board ? " on " : NULL, board, NULL);
	g_autofree char *name = tr_text_printable_new(raw);

	if (!is_compared(row))
		return g_strdup_printf("%s of %s is only in the %s recordings", row->measure->kind,
				       name,
				       tr_side_names[row->verdict == TR_ADDED ? TR_NEW : TR_OLD]);
	return g_strdup_printf("%s %s of %s went from %s to %s", row->statistic, row->measure->kind,
			       name, tr_duration_text(llround(row->sides[TR_OLD].mean_ns)).s,
			       tr_duration_text(llround(row->sides[TR_NEW].mean_ns)).s);
}

static void add_result(tr_comparison *result, const struct row *row)
{
	struct tr_compare_row *made = g_new(struct tr_compare_row, 1);
	g_autofree char *sentence = sentence_new(row);

	*made = (struct tr_compare_row){
		.verdict = row->verdict,
		.group = *row->group ? keep_text(result, row->group) : NULL,
		.board = row->measure->board,
		.kind = row->measure->kind,
		.name = keep_text(result, row->measure->name),
		.statistic = row->statistic,
		.text = keep_text(result, sentence),
		.change_percent = is_compared(row) ? 100 * (ratio_of(row) - 1) : NAN,
		.p_value = is_compared(row) && row->repeated ? row->p_value : NAN,
	};
	for (int side = TR_OLD; side < TR_N_SIDES; side++) {
		const struct series *series = &row->sides[side];

		made->values_ns[side] = g_array_ref(series->values);
		made->mean_ns[side] = series->values->len ? llround(series->mean_ns) : TR_UNKNOWN;
	}
	g_ptr_array_add(result->rows, made);
	result->counts[row->verdict]++;
}

static void result_row_free(void *data)
{
	struct tr_compare_row *row = data;

	g_array_unref(row->values_ns[TR_OLD]);
	g_array_unref(row->values_ns[TR_NEW]);
	g_free(row);
}

static tr_comparison *result_new(const char *old_path, const char *new_path,
				 const struct tr_compare_options *options)
{
	tr_comparison *result = g_new0(tr_comparison, 1);

	result->strings = g_string_chunk_new(4096);
	result->paths[TR_OLD] = keep_text(result, old_path);
	result->paths[TR_NEW] = keep_text(result, new_path);
	result->alpha = options->alpha;
	result->min_change_ns = options->min_change_ns;
	result->notes = g_ptr_array_new();
	result->groups = g_ptr_array_new_with_free_func(g_free);
	result->shares = g_ptr_array_new_with_free_func(g_free);
	result->rows = g_ptr_array_new_with_free_func(result_row_free);
	return result;
}

tr_comparison *tr_comparison_new(const char *old_path, const char *new_path,
				 const struct tr_compare_options *options, GHashTable *unreadable,
				 const struct tr_wait *wait, GError **error)
{
	g_autoptr(GTree) old_runs = tr_runs_find(old_path, error);
	g_autoptr(GTree) new_runs = old_runs ? tr_runs_find(new_path, error) : NULL;
	g_autoptr(tr_comparison) result = result_new(old_path, new_path, options);
	g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func(row_free);
	g_autoptr(GHashTable) warned = g_hash_table_new(g_str_hash, g_str_equal);
	struct comparison comparison = { options, result, rows, unreadable, warned, false };

	if (!new_runs || !add_groups(&comparison, (GTree *[]){ old_runs, new_runs }, wait, error))
		return NULL;

	judge_all(&comparison);
	g_ptr_array_sort(rows, compare_rows);
	for (unsigned int i = 0; i < rows->len; i++)
		add_result(result, rows->pdata[i]);
	if (!tr_comparison_count_compared(result) && !result->shares->len &&
	    !(unreadable && g_hash_table_size(unreadable))) {
		tr_fail(error, TR_ERROR_USAGE,
			"%s and %s have no latency in common%s with enough cases to compare",
			old_path, new_path,
			options->kinds[0] || options->names[0] ? ", among those asked for," : "");
		if (comparison.has_samples && !options->profiles) {
			tr_remedy(error, "to compare their samples, add --profiles");
			return NULL;
		}
		tr_remedy(error, "record the same events and workload on both sides, for longer%s",
			  options->kinds[0] ?
				  "" :
				  "; or name other kinds, such as section, with --kind");
		return NULL;
	}
	return g_steal_pointer(&result);
}

void tr_comparison_free(tr_comparison *comparison)
{
	if (!comparison)
		return;
	g_ptr_array_unref(comparison->rows);
	g_ptr_array_unref(comparison->shares);
	g_ptr_array_unref(comparison->groups);
	g_ptr_array_unref(comparison->notes);
	g_string_chunk_free(comparison->strings);
	g_free(comparison);
}

unsigned int tr_comparison_count_compared(const tr_comparison *comparison)
{
	return comparison->rows->len - comparison->counts[TR_ADDED] -
	       comparison->counts[TR_REMOVED];
}

void tr_compare_options_clear(struct tr_compare_options *options)
{
	g_clear_pointer(&options->kinds, g_strfreev);
	g_clear_pointer(&options->names, g_strfreev);
	g_clear_pointer(&options->define_sections, g_strfreev);
	g_clear_pointer(&options->statistics, g_strfreev);
}
