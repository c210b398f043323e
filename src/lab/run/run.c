/* SPDX-License-Identifier: MIT */
#include "lab/judge/baseline.h"
#include "lab/judge/check.h"
#include "lab/run/leftovers.h"
#include "lab/run/summary.h"
#include "lab/run/worker-pool.h"

/* All that finishing and merging need, so that neither needs the plan or the inventory. */
static json_object *state_new(const tr_lab_plan *plan, const struct tr_lab_options *options)
{
	g_autofree unsigned int *shards = tr_lab_plan_shards_new(plan, MAX(options->shards, 1));
	json_object *state = tr_json_document_new("lab-run/1"), *tasks;

	tr_json_set_string(state, "plan", plan->name);
	tr_json_set_string(state, "digest", plan->digest);
	tr_json_set(state, "keep", json_object_get(tr_json_get(plan->json, "keep")));
	tr_json_set(state, "compare", json_object_get(tr_json_get(plan->json, "compare")));
	if (options->shards) {
		json_object *shard = tr_json_set_object(state, "shard");

		tr_json_set_int(shard, "index", options->shard);
		tr_json_set_int(shard, "count", options->shards);
	}

	tasks = tr_json_set_array(state, "tasks");
	for (unsigned int i = 0; i < plan->tasks->len; i++) {
		const struct tr_lab_task *task = plan->tasks->pdata[i];
		json_object *item = tr_json_push_object(tasks);

		tr_json_set_string(item, "board", task->board);
		tr_json_set_string(item, "job", task->job->name);
		tr_json_set_int(item, "repetition", task->repetition);
		tr_json_set_string(item, "place", task->place);
		tr_json_set_int(item, "shard", shards[i]);
	}
	return state;
}

/* A task that ended in an error has no verdict yet, and gets another chance. */
static bool is_finished(const tr_lab_folder *folder, const struct tr_lab_task *task)
{
	g_autofree char *path = tr_lab_path_new(folder, TR_LAB_RESULT, task->place);
	g_autoptr(json_object) result = tr_lab_read_json(path, "lab-job/1", NULL);

	return tr_lab_status_is(result, "pass") || tr_lab_status_is(result, "fail");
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

static json_object *work_through(const tr_lab_plan *plan, const tr_lab_folder *folder,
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
static void adopt_baseline(tr_lab_folder *folder, json_object *state,
			   const struct tr_observer *observer)
{
	if (!g_str_equal(tr_json_get_string(state, "baseline", ""), folder->path))
		tr_json_set(folder->state, "baseline",
			    json_object_get(tr_json_get(state, "baseline")));
	else if (!tr_json_get(folder->state, "baseline"))
		tr_notify(observer, TR_NOTICE_WARNING,
			  "the baseline is this very run, so nothing is compared");
}

json_object *tr_lab_run(const char *plan_path, const struct tr_lab_options *options, GError **error)
{
	g_autoptr(tr_lab_plan) plan = tr_lab_plan_load(plan_path, error);
	g_autoptr(json_object) state = plan ? state_new(plan, options) : NULL, results = NULL;
	g_autoptr(tr_lab_folder) folder = NULL;

	if (!plan ||
	    !tr_lab_baseline_set(state, options->baseline ? options->baseline : plan->baseline,
				 options, error))
		return NULL;

	if (options->dry_run) {
		results = work_through(plan, NULL, options, error);
		return results ? tr_lab_summary_new(state, g_steal_pointer(&results)) : NULL;
	}

	folder = tr_lab_folder_take(options->root, options->name, options->resume, state, error);
	if (!folder)
		return NULL;
	adopt_baseline(folder, state, options->observer);
	tr_lab_baseline_protect(folder);
	tr_lab_drop_leftovers(plan);

	results = work_through(plan, folder, options, error);
	if (results)
		return tr_lab_finish(folder, options, error);

	tr_remedy(error, "finished recordings are kept; add --run %s to carry on from there",
		  folder->name);
	return NULL;
}
