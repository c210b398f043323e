/* SPDX-License-Identifier: MIT */
#include "lab/run/summary.h"

#include "lab/judge/baseline.h"
#include "lab/judge/check.h"
#include "lab/judge/result.h"
#include "lab/output/output.h"
#include "lab/run/retention.h"

#define EXIT_UNREADABLE 4
#define EXIT_GATE 5

static int count(json_object *list, const char *status)
{
	int total = 0;

	for (size_t i = 0; i < tr_json_length(list); i++)
		total += tr_lab_status_is(tr_json_at(list, i), status);
	return total;
}

/* Only what got worse gives 5, and it does so whatever else went wrong. */
static void add_up(json_object *summary)
{
	json_object *jobs = tr_json_get(summary, "jobs"), *counts = tr_json_get(summary, "counts");
	json_object *comparisons = tr_json_get(summary, "comparisons");
	int errors = count(jobs, "error") + count(comparisons, "error");
	bool failed = count(jobs, "fail") || count(comparisons, "fail");
	int64_t status = count(comparisons, "error") ? EXIT_UNREADABLE : 0;

	tr_json_set_int(counts, "pass", count(jobs, "pass"));
	tr_json_set_int(counts, "fail", count(jobs, "fail"));
	tr_json_set_int(counts, "error", errors);
	tr_json_set_int(counts, "regressions", count(comparisons, "fail"));

	for (size_t i = 0; i < tr_json_length(jobs); i++)
		status = MAX(status, tr_json_get_int(tr_json_at(jobs, i), "exit_status", 0));
	tr_json_set_string(summary, "status", failed ? "fail" : errors ? "error" : "pass");
	tr_json_set_int(summary, "exit_status", failed ? EXIT_GATE : MIN(status, EXIT_UNREADABLE));
}

json_object *tr_lab_summary_new(json_object *state, json_object *jobs)
{
	static const char *const keys[] = { "plan", "started", "shard", "baseline" };
	json_object *summary = tr_json_document_new("lab/1");

	for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
		tr_json_set(summary, keys[i], json_object_get(tr_json_get(state, keys[i])));
	tr_json_set(summary, "run", NULL);
	tr_json_set(summary, "folder", NULL);
	tr_json_set(summary, "status", NULL);
	tr_json_set(summary, "exit_status", NULL);
	tr_json_set_object(summary, "counts");
	tr_json_set(summary, "jobs", jobs);
	tr_json_set_array(summary, "comparisons");
	tr_json_set_array(summary, "pruned");
	add_up(summary);
	return summary;
}

static json_object *read_result(const tr_lab_folder *folder, json_object *task)
{
	g_autofree char *path =
		tr_lab_path_new(folder, TR_LAB_RESULT, tr_json_get_string(task, "place", ""));
	g_autoptr(GError) error = NULL;
	json_object *result = tr_lab_read_json(path, "lab-job/1", &error);

	if (tr_lab_status_is(result, "pass") || tr_lab_status_is(result, "fail") ||
	    tr_lab_status_is(result, "error"))
		return result;

	json_object_put(result);
	if (!error || error->code == TR_ERROR_NOT_FOUND) {
		g_clear_error(&error);
		tr_fail(&error, TR_ERROR_RECORD,
			"there is no result: shard %d is missing or did not finish",
			(int)tr_json_get_int(task, "shard", 1));
	}
	result = tr_lab_result_new(tr_json_get_string(task, "board", ""),
				   tr_json_get_string(task, "job", ""),
				   tr_json_get_int(task, "repetition", 0));
	tr_lab_result_set_error(result, error, NULL);
	return result;
}

json_object *tr_lab_finish(tr_lab_folder *folder, const struct tr_lab_options *options,
			   GError **error)
{
	json_object *tasks = tr_json_get(folder->state, "tasks"), *jobs = json_object_new_array();
	g_autoptr(json_object) summary = tr_lab_summary_new(folder->state, jobs);
	g_autoptr(GError) cause = NULL;

	tr_json_set_string(summary, "run", folder->name);
	tr_json_set_string(summary, "folder", folder->path);
	for (size_t i = 0; i < tr_json_length(tasks); i++)
		if (tr_lab_folder_has_task(folder, tr_json_at(tasks, i)))
			tr_json_push(jobs, read_result(folder, tr_json_at(tasks, i)));
	if (!tr_lab_baseline_compare(folder, tr_json_get(summary, "comparisons"), options->wait,
				     error))
		return NULL;
	add_up(summary);

	/* A night on which nothing was recorded must not push out one on which something was. */
	if ((count(jobs, "pass") || count(jobs, "fail")) &&
	    !tr_lab_prune(folder, tr_json_get(summary, "pruned"), &cause))
		tr_notify(options->observer, TR_NOTICE_WARNING, "%s", cause->message);

	if (!tr_lab_write_outputs(folder, summary, error) ||
	    !tr_lab_folder_set_finished(folder, true, error))
		return NULL;
	return g_steal_pointer(&summary);
}
