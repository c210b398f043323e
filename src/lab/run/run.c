/* SPDX-License-Identifier: MIT */
#include "lab/judge/baseline.h"
#include "lab/run/leftovers.h"
#include "lab/run/summary.h"
#include "lab/run/worker-pool.h"

/* A task that ended in an error has no verdict yet, and gets another chance. */
static bool is_finished(const tr_lab_folder *folder, const struct tr_lab_task *task)
{
	g_autofree char *path = tr_lab_path_new(folder, TR_LAB_RESULT, task->place);
	g_autoptr(tr_lab_result) result = tr_lab_result_read(path, NULL);

	return result && (result->status == TR_LAB_PASS || result->status == TR_LAB_FAIL);
}

/* Without a folder, one repetition of each job is enough to check it. */
static GPtrArray *choose_tasks(const tr_lab_plan *plan, const tr_lab_folder *folder,
			       const struct tr_lab_options *options)
{
	g_autofree unsigned int *shards = tr_lab_plan_shards_new(plan, MAX(options->shards, 1));
	GPtrArray *tasks = g_ptr_array_new();
	unsigned int finished = 0;

	for (unsigned int i = 0; i < plan->tasks->len; i++) {
		struct tr_lab_task *task = plan->tasks->pdata[i];
		const struct tr_lab_task *last = tasks->len ? tasks->pdata[tasks->len - 1] : NULL;

		if (options->shards && shards[i] != options->shard)
			continue;
		if (folder && is_finished(folder, task))
			finished++;
		else if (folder || !last || last->job != task->job ||
			 !g_str_equal(last->board, task->board))
			g_ptr_array_add(tasks, task);
	}

	if (finished)
		tr_notify(options->observer, TR_NOTICE_INFO,
			  "resuming %s: %u of %u recordings are done", folder->path, finished,
			  finished + tasks->len);
	else if (!tasks->len)
		tr_notify(options->observer, TR_NOTICE_WARNING,
			  "this shard has nothing to do: the plan has fewer boards than shards");
	return tasks;
}

static GPtrArray *work_through(const tr_lab_plan *plan, const tr_lab_folder *folder,
			       const struct tr_lab_options *options, GError **error)
{
	g_autoptr(GPtrArray) tasks = choose_tasks(plan, folder, options);
	const struct tr_lab_work work = {
		.plan = plan,
		.tasks = tasks,
		.folder = folder,
		.parallel = options->parallel ? options->parallel : plan->parallel,
		.observer = options->observer,
		.wait = options->wait,
	};

	return tr_lab_work_run(&work, error);
}

/* "latest" is the run itself by the time that it is resumed, and a run never differs from itself.
 */
static void adopt_baseline(tr_lab_folder *folder, const tr_lab_state *state,
			   const struct tr_observer *observer)
{
	if (g_strcmp0(state->baseline, folder->path) != 0) {
		g_free(folder->state->baseline);
		folder->state->baseline = g_strdup(state->baseline);
	} else if (!folder->state->baseline) {
		tr_notify(observer, TR_NOTICE_WARNING,
			  "the baseline is this very run, so nothing is compared");
	}
}

static tr_lab_summary *run_dry(const tr_lab_plan *plan, const tr_lab_state *state,
			       const struct tr_lab_options *options, GError **error)
{
	GPtrArray *results = work_through(plan, NULL, options, error);
	tr_lab_summary *summary;

	if (!results)
		return NULL;
	summary = tr_lab_summary_new(state);
	g_ptr_array_extend_and_steal(summary->jobs, results);
	tr_lab_summary_add_up(summary);
	return summary;
}

tr_lab_summary *tr_lab_run(const char *plan_path, const struct tr_lab_options *options,
			   GError **error)
{
	g_autoptr(tr_lab_plan) plan = tr_lab_plan_load(plan_path, error);
	g_autoptr(tr_lab_state) state =
		plan ? tr_lab_plan_state_new(plan, options->shard, options->shards) : NULL;
	g_autoptr(GPtrArray) results = NULL;
	g_autoptr(tr_lab_folder) folder = NULL;

	if (!plan ||
	    !tr_lab_baseline_set(state, options->baseline ? options->baseline : plan->baseline,
				 options, error))
		return NULL;

	if (options->dry_run)
		return run_dry(plan, state, options, error);

	folder = tr_lab_folder_take(options->root, options->name, options->resume, state, error);
	if (!folder)
		return NULL;
	adopt_baseline(folder, state, options->observer);
	tr_lab_baseline_protect(folder, options->observer);
	tr_lab_drop_leftovers(plan);

	results = work_through(plan, folder, options, error);
	if (results)
		return tr_lab_finish(folder, options, error);

	tr_remedy(error, "finished recordings are kept; add --run %s to carry on from there",
		  folder->name);
	return NULL;
}
