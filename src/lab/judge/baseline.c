/* SPDX-License-Identifier: MIT */
#include "lab/judge/baseline.h"

#include "base/json-file.h"
#include "base/staged.h"
#include "query/compare/json.h"

#include <math.h>
#include <unistd.h>

#define CHECK_NAME "no worse than the baseline"
#define MAX_REGRESSIONS_TOLD 20

/* The folders of jobs that failed, or of a run that was pruned, are there but hold nothing. */
static bool has_recordings(const tr_lab_folder *run)
{
	g_autofree char *jobs = g_build_filename(run->path, "jobs", NULL);
	g_autoptr(GTree) groups =
		g_file_test(jobs, G_FILE_TEST_IS_DIR) ? tr_runs_find(run->path, NULL) : NULL;

	return groups;
}

/* A refused run does not move "latest" on, so one bad night would otherwise stop all that follow.
 */
static tr_lab_folder *find_stand_in(const char *path, const tr_lab_folder *empty)
{
	g_autofree char *name = g_path_get_basename(path), *root = g_path_get_dirname(empty->path);
	g_autoptr(GPtrArray) runs =
		g_str_equal(name, TR_LAB_LATEST) ? tr_lab_folder_list(root, empty->state) : NULL;

	for (unsigned int i = 0; runs && i < runs->len; i++)
		if (has_recordings(runs->pdata[i]))
			return g_ptr_array_steal_index(runs, i);
	return NULL;
}

bool tr_lab_baseline_set(tr_lab_state *state, const char *path,
			 const struct tr_lab_options *options, GError **error)
{
	g_autoptr(tr_lab_folder) baseline = path ? tr_lab_folder_open(path, error) : NULL;
	g_autoptr(tr_lab_folder) stand_in = NULL;

	if (path && !baseline) {
		g_prefix_error(error, "the baseline: ");
		return false;
	}
	g_free(state->baseline);
	state->baseline = baseline ? g_strdup(baseline->path) : NULL;
	/* "latest" may be this very run, interrupted before its first recording. */
	if (!baseline || has_recordings(baseline) ||
	    tr_lab_folder_would_resume(baseline, options->root, options->name, options->resume,
				       state))
		return true;

	stand_in = find_stand_in(path, baseline);
	if (!stand_in) {
		tr_fail(error, TR_ERROR_NOT_FOUND,
			"the baseline %s has no recordings; its jobs failed, or they were pruned",
			path);
		return tr_remedy(error, "name another run with --baseline");
	}
	tr_notify(options->observer, TR_NOTICE_WARNING,
		  "%s has no recordings, so the baseline is %s", path, stand_in->path);
	g_free(state->baseline);
	state->baseline = g_strdup(stand_in->path);
	return true;
}

void tr_lab_baseline_protect(const tr_lab_folder *folder, const struct tr_observer *observer)
{
	static const char note[] =
		"This run is a baseline. While this file is here, it is never pruned.\n";
	const char *baseline = folder->state->baseline;
	g_autofree char *path =
		baseline ? g_build_filename(baseline, TR_LAB_KEEP_FILE, NULL) : NULL;
	g_autoptr(GError) error = NULL;

	/* In a folder that we may not write to, we cannot prune either. */
	if (path && access(baseline, W_OK) == 0 && !g_file_test(path, G_FILE_TEST_EXISTS) &&
	    !tr_file_write(path, note, strlen(note), 0666, &error))
		tr_notify(observer, TR_NOTICE_WARNING, "a later run may prune the baseline: %s",
			  error->message);
}

static struct tr_lab_check *judge_group(const tr_comparison *result, const char *group)
{
	g_autoptr(GPtrArray) sentences = g_ptr_array_new_with_free_func(g_free);
	struct tr_lab_check *check;
	const char *loss = result->incomplete ? "; some recordings of these runs lost events" : "";
	unsigned int compared = 0, worse = 0, removed = 0;

	for (unsigned int i = 0; i < result->rows->len; i++) {
		const struct tr_compare_row *row = result->rows->pdata[i];

		if (g_strcmp0(row->group, group) != 0)
			continue;
		removed += row->verdict == TR_REMOVED;
		if (!isfinite(row->change_percent))
			continue;
		compared++;
		if (row->verdict == TR_REGRESSION && worse++ < MAX_REGRESSIONS_TOLD)
			g_ptr_array_add(sentences, g_strdup(row->text));
	}

	if (!compared && removed)
		return tr_lab_check_new(CHECK_NAME, TR_LAB_FAIL, "no_data",
					"this run has none of the latencies that the baseline has");
	if (!compared)
		return tr_lab_check_new(
			CHECK_NAME, TR_LAB_SKIP, "no_data",
			"the baseline lacks this job, or has too few cases to compare");
	check = tr_lab_check_new(CHECK_NAME, worse ? TR_LAB_FAIL : TR_LAB_PASS,
				 worse ? "regression" : NULL, "%u of %u figures got worse%s", worse,
				 compared, loss);
	check->regressions = g_steal_pointer(&sentences);
	return check;
}

/* The runs are compared in one go, so that the allowance for noise covers the whole lab. */
bool tr_lab_baseline_compare(const tr_lab_folder *folder, GPtrArray *comparisons,
			     const struct tr_wait *wait, GError **error)
{
	const char *baseline = folder->state->baseline;
	const GPtrArray *tasks = folder->state->tasks;
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) unreadable = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
								 (GDestroyNotify)g_error_free);
	g_autofree char *file = g_build_filename(folder->path, "compare.json", NULL);
	g_auto(tr_compare_options) options = tr_compare_options_from_json(folder->state->compare);
	g_autoptr(tr_comparison) result = NULL;
	g_autoptr(json_object) document = NULL;
	g_autoptr(GError) cause = NULL;

	if (!baseline)
		return true;
	result = tr_comparison_new(baseline, folder->path, &options, unreadable, wait, &cause);
	document = result ? tr_comparison_to_json(result, SIZE_MAX) : NULL;
	if (!tr_wait_check(wait, error) ||
	    (document && !tr_json_file_write(file, document, 0666, error)))
		return false;

	for (unsigned int i = 0; i < tasks->len; i++) {
		const struct tr_lab_listed_task *task = tasks->pdata[i];
		g_autofree char *recording = tr_lab_path_new(folder, TR_LAB_RECORDING, task->place);
		g_autofree char *group = g_path_get_dirname(task->place);
		const GError *failure = result ? g_hash_table_lookup(unreadable, group) : cause;
		struct tr_lab_check *check;

		if (!g_file_test(recording, G_FILE_TEST_IS_DIR) ||
		    !g_hash_table_add(seen, g_strdup(group)))
			continue;
		g_assert(result || failure);
		check = failure ? tr_lab_check_new(CHECK_NAME, TR_LAB_ERROR,
						   tr_error_get_name(failure), "%s",
						   failure->message) :
				  judge_group(result, group);
		check->board = g_strdup(task->board);
		check->job = g_strdup(task->job);
		g_ptr_array_add(comparisons, check);
	}
	return true;
}
