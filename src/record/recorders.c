#include "record/recorders.h"

#include "base/registry.h"

const struct tr_recorder *tr_recorder_find(const char *name)
{
	for (const struct tr_recorder *const *recorder = tr_recorders; *recorder; recorder++) {
		if (g_str_equal((*recorder)->name, name))
			return *recorder;
	}
	return NULL;
}

static int by_rank(const void *a, const void *b)
{
	return (*(const struct tr_recorder *const *)a)->rank -
	       (*(const struct tr_recorder *const *)b)->rank;
}

GPtrArray *tr_recorders_ranked(void)
{
	GPtrArray *ranked = g_ptr_array_new();

	for (const struct tr_recorder *const *recorder = tr_recorders; *recorder; recorder++)
		g_ptr_array_add(ranked, (void *)*recorder);
	g_ptr_array_sort(ranked, by_rank);
	return ranked;
}

const char *const tr_job_scripts[] = {
	"src/record/job/processes.sh", "src/record/job/program.sh", "src/record/job/remarks.sh",
	"src/record/job/guard.sh",     "src/record/job/job.sh",	    NULL,
};

void tr_recorders_load(tr_session *session, const struct tr_recorder *recorder)
{
	for (const char *const *script = tr_job_scripts; *script; script++)
		tr_session_load(session, *script);
	for (const struct tr_recorder *const *each = tr_recorders; *each; each++) {
		if (recorder && recorder != *each)
			continue;
		for (const char *const *script = (*each)->scripts; script && *script; script++)
			tr_session_load(session, *script);
	}
}

bool tr_recorders_check_basics(const struct tr_facts *facts, GError **error)
{
	static const char *const applets[] = { "dd", "grep", "sed", "sleep", "tail" };

	for (size_t i = 0; i < G_N_ELEMENTS(applets); i++) {
		if (!tr_facts_has_program(facts, applets[i])) {
			tr_fail(error, TR_ERROR_REFUSED, "the board has no %s", applets[i]);
			return tr_remedy(error, "add that busybox applet to its image");
		}
	}
	if (!*facts->sha256) {
		tr_fail(error, TR_ERROR_REFUSED,
			"the board has no sha256sum and no openssl, so a copy could not be verified");
		return tr_remedy(error,
				 "add busybox's sha256sum applet (CONFIG_SHA256SUM) to its image");
	}
	if (!*tr_dump_get(facts->files, "scratch_writable")) {
		tr_fail(error, TR_ERROR_REFUSED,
			"the scratch folder %s on the board is missing or not writable",
			facts->scratch);
		return tr_remedy(error, "choose another with --scratch");
	}
	return true;
}

/* The first option of the request that the recorder does not honour, with dashes; or NULL. */
static char *foreign_option_new(const struct tr_recorder *recorder, const tr_request *request)
{
	static const char *const common[] = { "tool", "duration", "program", "program_only", NULL };
	g_autoptr(GPtrArray) entries = tr_params_flatten(tr_recipe_params);

	for (size_t i = 0; i < entries->len; i++) {
		const char *key = ((const struct tr_param *)entries->pdata[i])->name;
		/* Unlike the other switches, overwrite asks for something when false too. */
		bool given = g_str_equal(key, "overwrite") ? tr_request_gives(request, key) :
							     tr_request_has(request, key);

		if (given && !g_strv_contains(common, key) && !g_strv_contains(recorder->keys, key))
			return g_strdelimit(g_strdup(key), "_", '-');
	}
	return NULL;
}

/* The recorders that could serve the request, best first. */
static GPtrArray *find_fitting(const tr_request *request, GError **error)
{
	g_autoptr(GPtrArray) ranked = tr_recorders_ranked();
	g_autoptr(GPtrArray) fitting = g_ptr_array_new();
	g_autoptr(GString) misfits = g_string_new(NULL);
	bool automatic = g_str_equal(request->tool, "auto");

	for (size_t i = 0; i < ranked->len; i++) {
		const struct tr_recorder *recorder = ranked->pdata[i];
		g_autofree char *option = foreign_option_new(recorder, request);

		if (!automatic && !g_str_equal(recorder->name, request->tool))
			continue;
		if (option)
			g_string_append_printf(misfits, "%s%s has no --%s",
					       misfits->len ? "; " : "", recorder->name, option);
		else
			g_ptr_array_add(fitting, (void *)recorder);
	}
	if (fitting->len)
		return g_steal_pointer(&fitting);

	tr_fail(error, TR_ERROR_USAGE, "%s%s",
		automatic ? "no one recorder offers all of these options: " : "the recorder ",
		misfits->str);
	tr_remedy(error, automatic ? "make two recordings" : "leave that out, or use --tool auto");
	return NULL;
}

bool tr_recorders_check_request(const tr_request *request, GError **error)
{
	g_autoptr(GPtrArray) fitting = find_fitting(request, error);
	const struct tr_recorder *best = fitting ? fitting->pdata[0] : NULL;

	return best && (!best->check || best->check(request, error));
}

static bool supply(const struct tr_recorder *recorder, tr_session *session,
		   const struct tr_observer *observer, const struct tr_wait *wait, GError **error)
{
	if (!recorder->addon || recorder->available(tr_session_get_facts(session), NULL))
		return true;
	return tr_board_provide(tr_session_get_board(session), recorder->addon, observer, wait,
				error) &&
	       tr_session_probe(session, wait, error);
}

bool tr_recorders_choose(tr_plan *plan, tr_session *session, const struct tr_observer *observer,
			 const struct tr_wait *wait, GError **error)
{
	g_autoptr(GPtrArray) fitting = find_fitting(plan->request, error);
	g_autoptr(GError) first = NULL;

	if (!fitting || !supply(fitting->pdata[0], session, observer, wait, error))
		return false;

	for (size_t i = 0; i < fitting->len; i++) {
		const struct tr_recorder *recorder = fitting->pdata[i];
		g_autofree char *obstacle = first ? tr_error_cause_new(first) : NULL;

		if (!recorder->available(tr_session_get_facts(session), first ? NULL : &first))
			continue;

		plan->recorder = recorder;
		if (!g_str_equal(plan->request->tool, "auto"))
			plan->reason = g_strdup("it was asked for");
		else if (obstacle)
			plan->reason = g_strdup(obstacle);
		else if (fitting->len == 1)
			plan->reason = g_strdup("only it offers these options");
		else
			plan->reason = g_strdup(recorder->merit);
		return true;
	}
	g_propagate_error(error, g_steal_pointer(&first));
	return false;
}
