/* SPDX-License-Identifier: MIT */
#include "lab/judge/result.h"

#include "base/staged.h"
#include "export/html/html.h"
#include "index/index.h"
#include "lab/judge/verdict.h"
#include "query/report/report.h"

#define RECORDED "recorded"
#define NO_SPIKE "no spike"

void tr_lab_result_set_error(tr_lab_result *result, const GError *cause, const GPtrArray *budgets)
{
	g_autofree char *message = tr_error_cause_new(cause);

	result->status = TR_LAB_ERROR;
	result->error = tr_lab_failure_new(cause);
	result->exit_status = tr_error_exit_status(cause);
	tr_lab_result_clear_checks(result);
	g_ptr_array_add(result->checks, tr_lab_check_new(RECORDED, TR_LAB_ERROR,
							 tr_error_get_name(cause), "%s", message));
	for (unsigned int i = 0; budgets && i < budgets->len; i++)
		g_ptr_array_add(result->checks,
				tr_lab_check_new(((tr_budget *)budgets->pdata[i])->text,
						 TR_LAB_SKIP, "not_recorded",
						 "there is no recording to judge"));
}

/* Figures from a workload that broke off say little, however good they look. */
static struct tr_lab_check *check_recording(const tr_report *report)
{
	const struct tr_manifest_program *program =
		report->recording ? report->recording->program : NULL;

	if (program && program->exit_status && !program->terminated)
		return tr_lab_check_new(RECORDED, TR_LAB_FAIL, "workload",
					"the workload exited with status %" G_GINT64_FORMAT,
					program->exit_status);
	return tr_lab_check_new(RECORDED, TR_LAB_PASS, NULL,
				"%" G_GINT64_FORMAT " events, loss: %s", report->info.events,
				tr_loss_get_status(&report->loss));
}

/* A job with "until" passes only if its spike did not come. The kernel also sees what is lost. */
static struct tr_lab_check *check_spike(const struct tr_manifest_until *until,
					const struct tr_loss *loss, bool allow_loss)
{
	const char *condition = until->condition ?: "";
	g_autofree char *lost = until->by_host.value ? tr_lab_loss_words_new(loss) : NULL;
	struct tr_lab_check *check;

	if (until->caught.value) {
		check = tr_lab_check_new(NO_SPIKE, TR_LAB_FAIL, "spike", "caught '%s'", condition);
		tr_lab_check_set_why(check, until->why);
		return check;
	}
	if (until->inconclusive)
		return tr_lab_check_new(NO_SPIKE, TR_LAB_FAIL, "no_data", "'%s' may have held: %s",
					condition, until->inconclusive);
	if (lost)
		return tr_lab_check_new(NO_SPIKE, allow_loss ? TR_LAB_PASS : TR_LAB_FAIL,
					allow_loss ? NULL : "loss", "'%s' was not seen, but %s",
					condition, lost);
	return tr_lab_check_new(NO_SPIKE, TR_LAB_PASS, NULL, "'%s' never held", condition);
}

static bool write_report(const char *path, struct tr_trace *trace, const tr_report *report,
			 const struct tr_html_context *context, const struct tr_wait *wait,
			 GError **error)
{
	g_autoptr(tr_index) index = tr_index_open_machines(trace, wait, error);
	g_autoptr(tr_staged) file =
		index && tr_lab_make_parent(path, error) ? tr_staged_new(path, 0666, error) : NULL;

	return file &&
	       tr_html_write_within(index, report, context, tr_staged_get_stream(file), wait,
				    error) &&
	       tr_staged_publish(file, error);
}

static const char *find_first_view(const tr_lab_result *result)
{
	for (unsigned int i = 0; i < result->checks->len; i++) {
		const struct tr_lab_check *check = result->checks->pdata[i];

		if (check->view)
			return check->view;
	}
	return NULL;
}

static void add_report(tr_lab_result *result, const tr_lab_folder *folder, const char *place,
		       struct tr_trace *trace, const tr_report *report, const struct tr_wait *wait)
{
	g_autofree char *path = tr_lab_path_new(folder, TR_LAB_REPORT, place);
	g_autofree char *title = g_strdup_printf("%s #%d on %s", result->job,
						 (int)result->repetition, result->board);
	/* It lies at reports/BOARD/JOB/N.html. The run's name is left out, since merging changes
	 * it. */
	const struct tr_html_context context = { title, folder->state->plan, "../../../index.html",
						 find_first_view(result) };
	g_autoptr(GError) error = NULL;

	if (write_report(path, trace, report, &context, wait, &error)) {
		result->report = tr_lab_path_new(NULL, TR_LAB_REPORT, place);
		return;
	}
	g_prefix_error(&error, "there is no HTML report: ");
	g_ptr_array_add(result->warnings, g_strdup(error->message));
}

bool tr_lab_result_judge(tr_lab_result *result, const tr_lab_folder *folder,
			 const struct tr_lab_task *task, const char *reports,
			 const struct tr_wait *wait, GError **error)
{
	g_autofree char *path = tr_lab_path_new(folder, TR_LAB_RECORDING, task->place);
	const struct tr_open_options options = { 0, (void *)task->job->definitions->pdata };
	g_autoptr(tr_trace) trace = tr_trace_open_with(path, &options, wait, error);
	g_autoptr(tr_report) report = trace ? tr_report_new(trace, NULL, wait, error) : NULL;
	const struct tr_manifest_until *until =
		report && report->recording ? report->recording->until : NULL;

	result->recording = tr_lab_path_new(NULL, TR_LAB_RECORDING, task->place);
	if (!report)
		return false;

	result->kernel = g_strdup(report->info.kernel);
	result->loss = g_strdup(tr_loss_get_status(&report->loss));
	g_ptr_array_add(result->checks, check_recording(report));
	if (until)
		g_ptr_array_add(result->checks,
				check_spike(until, &report->loss, task->job->allow_loss));
	for (unsigned int i = 0; i < task->job->budgets->len; i++) {
		struct tr_lab_check *check =
			tr_budget_judge(task->job->budgets->pdata[i], report, trace,
					task->job->allow_loss, wait, error);

		if (!check)
			return false;
		g_ptr_array_add(result->checks, check);
	}
	for (unsigned int i = 0; i < result->checks->len; i++)
		if (((const struct tr_lab_check *)result->checks->pdata[i])->status != TR_LAB_PASS)
			result->status = TR_LAB_FAIL;

	if (g_str_equal(reports, "all") ||
	    (g_str_equal(reports, "failed") && result->status == TR_LAB_FAIL))
		add_report(result, folder, task->place, trace, report, wait);
	return tr_wait_check(wait, error);
}
