/* SPDX-License-Identifier: MIT */
#include "lab/judge/result.h"

#include "base/staged.h"
#include "export/html/html.h"
#include "lab/judge/budget.h"
#include "lab/judge/check.h"
#include "query/report/report.h"

#define RECORDED "recorded"
#define NO_SPIKE "no spike"

json_object *tr_lab_result_new(const char *board, const char *job, unsigned int repetition)
{
	json_object *result = tr_json_document_new("lab-job/1");

	tr_json_set_string(result, "board", board);
	tr_json_set_string(result, "job", job);
	tr_json_set_int(result, "repetition", repetition);
	tr_json_set_string(result, "status", "pass");
	tr_json_set_int(result, "attempts", 0);
	tr_json_set_int(result, "duration_ms", 0);
	tr_json_set(result, "recording", NULL);
	tr_json_set(result, "report", NULL);
	tr_json_set(result, "error", NULL);
	tr_json_set_array(result, "retried");
	tr_json_set_array(result, "warnings");
	tr_json_set_array(result, "checks");
	return result;
}

void tr_lab_result_set_error(json_object *result, const GError *cause, const GPtrArray *budgets)
{
	json_object *checks = tr_json_set_array(result, "checks");
	g_autofree char *message = tr_error_cause_new(cause);

	tr_json_set_string(result, "status", "error");
	tr_json_set(result, "error", tr_json_error_new(cause));
	tr_json_set_int(result, "exit_status", tr_error_exit_status(cause));
	tr_json_push(checks,
		     tr_check_new(RECORDED, "error", tr_error_get_name(cause), "%s", message));
	for (unsigned int i = 0; budgets && i < budgets->len; i++)
		tr_json_push(checks,
			     tr_check_new(tr_budget_get_text(budgets->pdata[i]), "skip",
					  "not_recorded", "there is no recording to judge"));
}

/* Figures from a workload that broke off say little, however good they look. */
static json_object *check_recording(const tr_report *report)
{
	const struct tr_manifest_program *program =
		report->recording ? report->recording->program : NULL;

	if (program && program->exit_status && !program->terminated)
		return tr_check_new(RECORDED, "fail", "workload",
				    "the workload exited with status %" G_GINT64_FORMAT,
				    program->exit_status);
	return tr_check_new(RECORDED, "pass", NULL, "%" G_GINT64_FORMAT " events, loss: %s",
			    report->info.events, tr_loss_get_status(&report->loss));
}

/* A job with "until" passes only if its spike did not come. */
static json_object *check_spike(const struct tr_manifest_until *until)
{
	const char *condition = until->condition ?: "";
	json_object *check;

	if (!until->caught.value)
		return tr_check_new(NO_SPIKE, "pass", NULL, "'%s' never held", condition);

	check = tr_check_new(NO_SPIKE, "fail", "spike", "caught '%s'", condition);
	tr_json_set(check, "why", tr_json_copy(until->why));
	return check;
}

static bool write_report(const char *path, struct tr_trace *trace, const tr_report *report,
			 const struct tr_wait *wait, GError **error)
{
	g_autoptr(tr_staged) file =
		tr_lab_make_parent(path, error) ? tr_staged_new(path, 0666, error) : NULL;

	return file && tr_html_write(trace, report, tr_staged_get_stream(file), wait, error) &&
	       tr_staged_publish(file, error);
}

static void add_report(json_object *result, const tr_lab_folder *folder, const char *place,
		       struct tr_trace *trace, const tr_report *report, const struct tr_wait *wait)
{
	g_autofree char *path = tr_lab_path_new(folder, TR_LAB_REPORT, place);
	g_autofree char *relative = tr_lab_path_new(NULL, TR_LAB_REPORT, place);
	g_autoptr(GError) error = NULL;

	if (write_report(path, trace, report, wait, &error)) {
		tr_json_set_string(result, "report", relative);
		return;
	}
	g_prefix_error(&error, "there is no HTML report: ");
	tr_json_push_string(tr_json_get(result, "warnings"), error->message);
}

bool tr_lab_result_judge(json_object *result, const tr_lab_folder *folder,
			 const struct tr_lab_task *task, const char *reports,
			 const struct tr_wait *wait, GError **error)
{
	g_autofree char *path = tr_lab_path_new(folder, TR_LAB_RECORDING, task->place);
	g_autofree char *relative = tr_lab_path_new(NULL, TR_LAB_RECORDING, task->place);
	g_autoptr(tr_trace) trace = tr_trace_open(path, 0, wait, error);
	g_autoptr(tr_report) report = trace ? tr_report_new(trace, NULL, wait, error) : NULL;
	json_object *checks = tr_json_get(result, "checks");
	const struct tr_manifest_until *until =
		report && report->recording ? report->recording->until : NULL;

	tr_json_set_string(result, "recording", relative);
	if (!report)
		return false;

	tr_json_set_string(result, "kernel", report->info.kernel);
	tr_json_set_string(result, "loss", tr_loss_get_status(&report->loss));
	tr_json_push(checks, check_recording(report));
	if (until)
		tr_json_push(checks, check_spike(until));
	for (unsigned int i = 0; i < task->job->budgets->len; i++)
		tr_json_push(checks, tr_budget_judge(task->job->budgets->pdata[i], report, trace,
						     task->job->allow_loss, wait));
	for (size_t i = 0; i < tr_json_length(checks); i++)
		if (!tr_lab_status_is(tr_json_at(checks, i), "pass"))
			tr_json_set_string(result, "status", "fail");

	if (g_str_equal(reports, "all") ||
	    (g_str_equal(reports, "failed") && tr_lab_status_is(result, "fail")))
		add_report(result, folder, task->place, trace, report, wait);
	return tr_wait_check(wait, error);
}
