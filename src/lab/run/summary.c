/* SPDX-License-Identifier: MIT */
#include "lab/run/summary.h"

#include "lab/judge/baseline.h"
#include "lab/judge/result.h"
#include "lab/output/output.h"
#include "lab/run/retention.h"

#define EXIT_UNREADABLE 4
#define EXIT_GATE 5

/* Only what got worse gives 5, and it does so whatever else went wrong. */
void tr_lab_summary_add_up(tr_lab_summary *summary)
{
	struct tr_lab_counts *counts = summary->counts;
	int64_t status = 0;

	for (unsigned int i = 0; i < summary->jobs->len; i++) {
		const tr_lab_result *result = summary->jobs->pdata[i];

		counts->pass += result->status == TR_LAB_PASS;
		counts->fail += result->status == TR_LAB_FAIL;
		counts->error += result->status == TR_LAB_ERROR;
		status = MAX(status, result->exit_status);
	}
	for (unsigned int i = 0; i < summary->comparisons->len; i++) {
		const struct tr_lab_check *check = summary->comparisons->pdata[i];

		counts->regressions += check->status == TR_LAB_FAIL;
		counts->error += check->status == TR_LAB_ERROR;
		if (check->status == TR_LAB_ERROR)
			status = EXIT_UNREADABLE;
	}

	if (counts->fail || counts->regressions) {
		summary->status = TR_LAB_FAIL;
		summary->exit_status = EXIT_GATE;
	} else {
		summary->status = counts->error ? TR_LAB_ERROR : TR_LAB_PASS;
		summary->exit_status = MIN(status, EXIT_UNREADABLE);
	}
}

static tr_lab_result *read_result(const tr_lab_folder *folder,
				  const struct tr_lab_listed_task *task)
{
	g_autofree char *path = tr_lab_path_new(folder, TR_LAB_RESULT, task->place);
	g_autoptr(GError) error = NULL;
	tr_lab_result *result = tr_lab_result_read(path, &error);

	if (result && result->status != TR_LAB_SKIP)
		return result;

	tr_lab_result_free(result);
	if (!error || error->code == TR_ERROR_NOT_FOUND) {
		g_clear_error(&error);
		tr_fail(&error, TR_ERROR_RECORD,
			"there is no result: shard %d is missing or did not finish",
			(int)task->shard);
	}
	result = tr_lab_result_new(task->board, task->job, task->repetition);
	tr_lab_result_set_error(result, error, NULL);
	return result;
}

tr_lab_summary *tr_lab_finish(tr_lab_folder *folder, const struct tr_lab_options *options,
			      GError **error)
{
	const GPtrArray *tasks = folder->state->tasks;
	g_autoptr(tr_lab_summary) summary = tr_lab_summary_new(folder->state);
	g_autoptr(GError) cause = NULL;

	summary->run = g_strdup(folder->name);
	summary->folder = g_strdup(folder->path);
	for (unsigned int i = 0; i < tasks->len; i++)
		if (tr_lab_folder_has_task(folder, tasks->pdata[i]))
			g_ptr_array_add(summary->jobs, read_result(folder, tasks->pdata[i]));
	if (!tr_lab_baseline_compare(folder, summary->comparisons, options->wait, error))
		return NULL;
	tr_lab_summary_add_up(summary);

	/* A night on which nothing was recorded must not push out one on which something was. */
	if ((summary->counts->pass || summary->counts->fail) &&
	    !tr_lab_prune(folder, summary->pruned, &cause))
		tr_notify(options->observer, TR_NOTICE_WARNING, "%s", cause->message);

	if (!tr_lab_write_outputs(folder, summary, error) ||
	    !tr_lab_folder_set_finished(folder, true, error))
		return NULL;
	return g_steal_pointer(&summary);
}
