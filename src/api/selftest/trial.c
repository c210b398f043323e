#include "api/selftest/trial.h"

#include "api/selftest/workload.h"
#include "base/digest.h"
#include "base/file.h"
#include "base/json-file.h"
#include "base/log.h"
#include "base/text.h"
#include "record/deliver/journal.h"
#include "record/job/job.h"

#define TIMEOUT_MS 300000
#define USUAL_TRACEFS "/sys/kernel/tracing"

struct watcher {
	struct tr_trial *trial;
	const struct tr_wait *wait;
	tr_bystander *bystander;
	tr_cancel *stop;
	GError *error; /* of the planting */
};

static void on_notice(void *data, const struct tr_notice *notice)
{
	struct watcher *watcher = data;

	if (notice->kind == TR_NOTICE_PROGRESS)
		return;

	tr_log("%s%s", notice->kind == TR_NOTICE_PHASE ? "phase: " : "", notice->text);
	if (notice->kind == TR_NOTICE_PHASE && g_str_equal(notice->text, "record") &&
	    watcher->bystander && !tr_cancel_is_set(watcher->stop)) {
		if (!tr_bystander_plant(watcher->bystander, watcher->wait, &watcher->error))
			tr_log("%s", watcher->error->message);
		tr_cancel_set(watcher->stop);
	}
}

static GStrv argv_new(const struct tr_trial *trial, const char *function, tr_session *session)
{
	const char *tracefs = tr_session_get_facts(session)->tracefs;

	return tr_workload_argv_new(function, trial->name, *tracefs ? tracefs : USUAL_TRACEFS);
}

static bool check_needs(const struct tr_trial *trial, tr_session *session,
			const struct tr_wait *wait, GError **error)
{
	const struct tr_recorder *recorder = tr_recorder_find(trial->check->tool);
	g_auto(GStrv) argv = NULL;
	g_autofree char *script = NULL;
	g_autofree char *said = NULL;

	/* A plan would have an emulated board build the add-on, which takes minutes. */
	if (recorder->addon && !recorder->available(tr_session_get_facts(session), error))
		return false;
	if (!trial->check->needs)
		return true;

	argv = argv_new(trial, trial->check->needs, session);
	script = tr_shell_join_new((const char *const *)argv);
	said = tr_session_check(session, script, wait, error);
	return said;
}

static tr_request *request_new(const struct watcher *watcher, char *const *argv, GError **error)
{
	const struct tr_selftest_check *check = watcher->trial->check;
	g_autoptr(GString) text = g_string_new(NULL);
	g_autoptr(json_object) given = NULL;
	g_autoptr(json_object) params = NULL;

	g_string_printf(text, "{%s}", check->request);
	g_string_replace(text, "NAME", watcher->trial->name, 0);
	tr_log("check %s: %s %s", check->name, check->tool, text->str);
	given = tr_json_file_parse(check->name, text->str, error);
	if (!given)
		return NULL;

	tr_json_set_string(given, "tool", check->tool);
	tr_json_set_string(given, "on_lost_link", "discard");
	if (check->planting == TR_PLANT_FOLLOWED)
		tr_json_set_int(given, "pid", tr_bystander_get_pid(watcher->bystander));
	if (check->planting == TR_PLANT_PROGRAM) {
		json_object *program = tr_json_set_array(given, "program");

		for (; *argv; argv++)
			tr_json_push_string(program, *argv);
	}
	params = tr_params_check(tr_request_params, given, error);
	return params ? tr_request_new(params, error) : NULL;
}

static tr_manifest *record(struct tr_trial *trial, tr_session *session, const char *output,
			   const struct tr_wait *wait, GError **error)
{
	enum tr_planting planting = trial->check->planting;
	g_auto(GStrv) argv = argv_new(trial, trial->check->workload, session);
	g_autoptr(tr_cancel) stop = tr_cancel_new();
	g_autoptr(tr_bystander) bystander = NULL;
	g_autoptr(tr_request) request = NULL;
	g_autoptr(tr_plan) plan = NULL;
	g_autoptr(tr_manifest) manifest = NULL;
	struct watcher watcher = { trial, wait, NULL, stop, NULL };
	const struct tr_observer observer = { .notify = on_notice, .data = &watcher };
	const struct tr_job_options options = {
		.output = output, .stop = stop, .observer = &observer, .wait = wait
	};

	if (planting == TR_PLANT_BYSTANDER || planting == TR_PLANT_FOLLOWED) {
		watcher.bystander = bystander =
			tr_bystander_new(tr_board_get_link(tr_session_get_board(session)),
					 (const char *const *)argv, wait, error);
		if (!bystander)
			return NULL;
	}
	request = request_new(&watcher, argv, error);
	plan = request ? tr_plan_new(session, request, &observer, wait, error) : NULL;
	manifest = plan ? tr_job_run(session, plan, &options, error) : NULL;
	if (!watcher.error)
		return g_steal_pointer(&manifest);

	g_clear_error(error);
	g_propagate_error(error, watcher.error);
	return NULL;
}

static bool verify(struct tr_trial *trial, const tr_manifest *manifest, GError **error)
{
	g_auto(tr_evidence) evidence = { .manifest = manifest, .name = trial->name };
	const struct tr_manifest_program *program = manifest->program;
	int status = program ? (int)program->exit_status : -1;
	const char *loss = tr_manifest_get_loss_status(manifest);

	g_strlcpy(trial->id, manifest->id, sizeof(trial->id));
	for (size_t i = 0; i < manifest->warnings->len; i++)
		tr_json_push_string(trial->warnings, manifest->warnings->pdata[i]);
	if (!g_str_equal(loss, "none"))
		tr_json_push_string(trial->warnings,
				    g_str_equal(loss, "lost") ?
					    "events were lost" :
					    "it is not known whether events were lost");
	if (!tr_evidence_gather(&evidence, trial->wait, error))
		return false;

	/* A spike ends the recording, and with it the workload. */
	if (trial->check->planting == TR_PLANT_PROGRAM && status != trial->check->exit_status &&
	    !(manifest->until && program && program->terminated))
		return tr_fail(error, TR_ERROR_RECORD,
			       "the workload ended with status %d instead of %d%s%.300s", status,
			       trial->check->exit_status, *evidence.output ? ": " : "",
			       evidence.output);
	return trial->check->verify(&evidence, error);
}

/* Nobody wants a failed check's recording back, so its error must not offer that either. */
static void drop_journal(struct tr_trial *trial, const char *board, const char *output,
			 GError **error)
{
	g_autoptr(GPtrArray) journals = tr_journal_find(board);

	for (size_t i = 0; i < journals->len; i++) {
		tr_journal *journal = journals->pdata[i];
		char *cause;

		if (!g_str_equal(journal->manifest->folder, output))
			continue;

		g_strlcpy(trial->id, journal->id, sizeof(trial->id));
		tr_journal_remove(journal);
		cause = tr_error_cause_new(*error);
		g_free((*error)->message);
		(*error)->message = cause;
	}
}

bool tr_trial_run(struct tr_trial *trial, tr_session *session, GError **error)
{
	struct tr_wait wait = tr_wait_within(trial->wait, TIMEOUT_MS);
	g_autofree char *digits = tr_random_hex_new(6);
	g_autofree char *folder = NULL;
	g_autofree char *output = NULL;
	g_autoptr(tr_manifest) manifest = NULL;
	bool ok;

	g_snprintf(trial->name, sizeof(trial->name), "selftest-%s", digits);
	if (!check_needs(trial, session, &wait, error))
		return false;
	folder = g_dir_make_tmp("tracerec-selftest-XXXXXX", error);
	if (!folder)
		return false;

	output = g_canonicalize_filename("recording", folder);
	manifest = record(trial, session, output, &wait, error);
	ok = manifest && verify(trial, manifest, error);
	if (!manifest)
		drop_journal(trial, tr_board_get_name(tr_session_get_board(session)), output,
			     error);
	tr_remove_tree(folder, NULL);
	return ok;
}
