#include "api/selftest/selftest.h"

#include "api/selftest/trial.h"
#include "base/log.h"
#include "base/text.h"
#include "record/deliver/clean.h"
#include "record/plan/capabilities.h"

/* A job that was abandoned takes a moment to clean up after itself. */
#define SETTLE_MS 15000
#define SETTLE_STEP_MS 500
#define AFTER_CANCEL_MS 20000

struct selftest {
	tr_board *board;
	tr_session *session;
	GPtrArray *known; /* leftovers that are not the next check's doing */
	const struct tr_wait *wait;
};

/* Each check has a shell of its own, so that one failure cannot cause the next. */
static bool renew_session(struct selftest *test, const struct tr_wait *wait, GError **error)
{
	g_autoptr(GError) cause = NULL;

	tr_session_free(test->session);
	test->session = tr_session_open(test->board, TR_LINK_TIMEOUT_MS, wait, &cause);
	if (!g_error_matches(cause, TR_ERROR, TR_ERROR_LINK)) {
		if (cause)
			g_propagate_error(error, g_steal_pointer(&cause));
		return test->session;
	}

	tr_log("%s; reconnecting", cause->message);
	if (tr_board_reconnect(test->board, wait, error))
		test->session = tr_session_open(test->board, TR_LINK_TIMEOUT_MS, wait, error);
	return test->session;
}

static void add_unless_known(const struct selftest *test, GPtrArray *found, const char *what)
{
	if (*what && !tr_strings_contain(test->known, what) && !tr_strings_contain(found, what))
		g_ptr_array_add(found, g_strdup(what));
}

/* Other people's recordings may be running, and are none of our business. */
static GPtrArray *find_leftovers(const struct selftest *test, const struct tr_trial *trial,
				 const struct tr_wait *wait, GError **error)
{
	g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(json_object) listed = tr_clean(test->session, true, wait, error);
	json_object *items = tr_json_get(listed, "items");
	g_autofree char *script = NULL;
	g_autofree char *said = NULL;
	g_auto(GStrv) lines = NULL;

	if (!listed)
		return NULL;

	for (size_t i = 0; i < tr_json_length(items); i++) {
		json_object *item = tr_json_at(items, i);

		if (g_str_equal(tr_json_get_string(item, "state", ""), "left"))
			add_unless_known(test, found, tr_json_get_string(item, "path", ""));
	}
	if (!trial)
		return g_steal_pointer(&found);

	tr_session_load(test->session, "src/api/selftest/leftovers.sh");
	script = tr_script_new("tr_selftest_leftovers %s %s", trial->name, trial->id);
	said = tr_session_check(test->session, script, wait, error);
	if (!said)
		return NULL;

	lines = g_strsplit(said, "\n", 100);
	for (char **line = lines; *line; line++)
		add_unless_known(test, found, *line);
	return g_steal_pointer(&found);
}

/* Also after a cancel, which must not leave before the board is clean. */
static bool check_clean(struct selftest *test, const struct tr_trial *trial, GError **error)
{
	struct tr_wait brief = tr_wait_within(NULL, AFTER_CANCEL_MS);
	const struct tr_wait *wait = tr_wait_check(test->wait, NULL) ? test->wait : &brief;
	g_autoptr(GPtrArray) found = NULL;
	g_autofree char *list = NULL;
	struct tr_wait settled;

	if (!renew_session(test, wait, error))
		return false;

	settled = tr_wait_within(NULL, SETTLE_MS);
	while ((found = find_leftovers(test, trial, wait, error)) && found->len &&
	       tr_wait_sleep(&settled, SETTLE_STEP_MS, NULL))
		g_ptr_array_unref(found);
	if (!found || !found->len)
		return found;

	list = tr_strings_join_new(found, ", ");
	g_ptr_array_extend_and_steal(test->known, g_steal_pointer(&found));
	tr_fail(error, TR_ERROR_RECORD, "left on the board: %.1000s", list);
	return tr_remedy(error, "'tracerec board clean' restores the board");
}

static const char *status_of(const GError *error)
{
	if (g_error_matches(error, TR_ERROR, TR_ERROR_CANCELLED))
		return "not_run";
	if (g_error_matches(error, TR_ERROR, TR_ERROR_REFUSED) ||
	    g_error_matches(error, TR_ERROR, TR_ERROR_BUSY) ||
	    g_error_matches(error, TR_ERROR, TR_ERROR_LOGIN))
		return "unavailable";
	return "failed";
}

static void run_check(struct selftest *test, const struct tr_selftest_check *check,
		      json_object *row)
{
	struct tr_trial trial = { check, .warnings = tr_json_get(row, "warnings"),
				  .wait = test->wait };
	int64_t start_us = g_get_monotonic_time();
	g_autoptr(GError) error = NULL;
	g_autoptr(GError) dirt = NULL;
	const char *status =
		tr_trial_run(&trial, test->session, &error) ? "works" : status_of(error);

	check_clean(test, &trial, &dirt);
	if (dirt && g_str_equal(status, "failed")) {
		tr_json_push_string(trial.warnings, dirt->message);
	} else if (dirt) {
		status = g_error_matches(dirt, TR_ERROR, TR_ERROR_CANCELLED) ? "not_run" : "failed";
		g_clear_error(&error);
		error = g_steal_pointer(&dirt);
	}
	tr_log("check %s: %s%s%s", check->name, status, error ? ": " : "",
	       error ? error->message : "");
	tr_json_set_string(row, "status", status);
	tr_json_set(row, "error", error ? tr_json_error_new(error) : NULL);
	tr_json_set_int(row, "duration_ms", (g_get_monotonic_time() - start_us) / 1000);
}

static bool prepare(struct selftest *test, json_object *result, GError **error)
{
	json_object *probe = renew_session(test, test->wait, error) ?
				     tr_capabilities_probe(test->session, test->wait, error) :
				     NULL;
	GPtrArray *found = probe ? find_leftovers(test, NULL, test->wait, error) : NULL;

	tr_json_set(result, "probe", probe);
	if (found)
		g_ptr_array_extend_and_steal(test->known, found);
	return found;
}

bool tr_selftest_run(tr_board *board, json_object *result, tr_selftest_row_fn on_row, void *data,
		     const struct tr_wait *wait, GError **error)
{
	g_autoptr(GPtrArray) known = g_ptr_array_new_with_free_func(g_free);
	struct selftest test = { board, NULL, known, wait };
	bool prepared = prepare(&test, result, error);
	json_object *rows = tr_json_set_array(result, "checks");

	for (const struct tr_selftest_check *check = tr_selftest_checks; prepared && check->name;
	     check++) {
		json_object *row = tr_json_push_object(rows);

		tr_json_set_string(row, "name", check->name);
		tr_json_set_string(row, "tool", check->tool);
		tr_json_set_string(row, "status", "not_run");
		tr_json_set(row, "error", NULL);
		tr_json_set_array(row, "warnings");
		tr_json_set_int(row, "duration_ms", 0);
		/* Without a session, the check before has failed and says why. */
		if (test.session && tr_wait_check(wait, NULL))
			run_check(&test, check, row);
		if (tr_wait_check(wait, NULL))
			on_row(data, row);
	}
	tr_session_free(test.session);
	return prepared && tr_wait_check(wait, error);
}
