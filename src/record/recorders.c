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
	"src/record/job/processes.sh",
	"src/record/job/program.sh",
	"src/record/job/remarks.sh",
	"src/record/job/guard.sh",
	"src/record/job/offer.sh",
	"src/record/job/job.sh",
	NULL,
};

static bool takes_part(const struct tr_recorder *recorder, const tr_plan *plan)
{
	for (size_t i = 0; i < plan->companions->len; i++) {
		if (takes_part(recorder, plan->companions->pdata[i]))
			return true;
	}
	return recorder == plan->recorder;
}

void tr_recorders_load(tr_session *session, const tr_plan *plan)
{
	/* Without a plan, it is a job's list of what to undo that calls them. */
	void (*load)(tr_session *, const char *) =
		plan ? tr_session_load_on_demand : tr_session_load;

	for (const char *const *script = tr_job_scripts; *script; script++)
		load(session, *script);
	for (const struct tr_recorder *const *each = tr_recorders; *each; each++) {
		if (plan && !takes_part(*each, plan))
			continue;
		for (const char *const *script = (*each)->scripts; script && *script; script++)
			load(session, *script);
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

static bool is_common(const char *key)
{
	static const char *const common[] = { "tool", "duration", "program", "program_only", NULL };

	return g_strv_contains(common, key);
}

static bool honours_as_companion(const void *recorder, const char *key)
{
	const struct tr_companion_role *role = &((const struct tr_recorder *)recorder)->companion;

	return is_common(key) || g_strv_contains(role->sources, key) ||
	       g_strv_contains(role->options, key);
}

tr_request *tr_companion_request_new(const struct tr_recorder *companion, const tr_request *request)
{
	return tr_request_narrow(request, honours_as_companion, companion);
}

/* A team is a GPtrArray of recorders: the one that leads, and then its companions. */
static const struct tr_recorder *leader_of(const GPtrArray *team)
{
	return team->pdata[0];
}

static bool honours(const GPtrArray *team, const char *key)
{
	for (size_t i = 1; i < team->len; i++) {
		if (honours_as_companion(team->pdata[i], key))
			return true;
	}
	return is_common(key) || g_strv_contains(leader_of(team)->keys, key);
}

/* The first option of the request that the team does not honour, with dashes; or NULL. */
static char *foreign_option_new(const GPtrArray *team, const tr_request *request)
{
	g_autoptr(GPtrArray) entries = tr_params_flatten(tr_recipe_params);

	for (size_t i = 0; i < entries->len; i++) {
		const char *key = ((const struct tr_param *)entries->pdata[i])->name;
		/* Unlike the other switches, overwrite asks for something when false too. */
		bool given = g_str_equal(key, "overwrite") ? tr_request_gives(request, key) :
							     tr_request_has(request, key);

		if (given && !honours(team, key))
			return g_strdelimit(g_strdup(key), "_", '-');
	}
	return NULL;
}

static bool has_source(const struct tr_recorder *recorder, const tr_request *request)
{
	g_autoptr(GPtrArray) entries = tr_params_flatten(tr_recipe_params);

	for (size_t i = 0; i < entries->len; i++) {
		const struct tr_param *entry = entries->pdata[i];

		if (entry->flags & TR_PARAM_SOURCE && tr_request_has(request, entry->name) &&
		    g_strv_contains(recorder->keys, entry->name))
			return true;
	}
	return recorder->has_default_source && g_str_equal(recorder->name, request->tool);
}

static bool is_needed(const struct tr_recorder *companion, const struct tr_recorder *leader,
		      const tr_request *request)
{
	for (const char *const *key = companion->companion.sources; key && *key; key++) {
		if (tr_request_has(request, *key) && !g_strv_contains(leader->keys, *key))
			return true;
	}
	return false;
}

static GPtrArray *team_new(const struct tr_recorder *leader, const GPtrArray *ranked,
			   const tr_request *request)
{
	GPtrArray *team = g_ptr_array_new();

	g_ptr_array_add(team, (void *)leader);
	for (size_t i = 0; i < ranked->len; i++) {
		if (is_needed(ranked->pdata[i], leader, request) && has_source(leader, request))
			g_ptr_array_add(team, ranked->pdata[i]);
	}
	return team;
}

static int smallest_first(const void *a, const void *b)
{
	return (int)(*(const GPtrArray *const *)a)->len - (int)(*(const GPtrArray *const *)b)->len;
}

/* The teams that could serve the request, best first. */
static GPtrArray *find_fitting(const tr_request *request, const struct tr_recorder *passed_over,
			       GError **error)
{
	g_autoptr(GPtrArray) ranked = tr_recorders_ranked();
	g_autoptr(GPtrArray) fitting =
		g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
	g_autoptr(GString) misfits = g_string_new(NULL);
	bool automatic = g_str_equal(request->tool, "auto");

	for (size_t i = 0; i < ranked->len; i++) {
		const struct tr_recorder *recorder = ranked->pdata[i];
		g_autoptr(GPtrArray) team = NULL;
		g_autofree char *option = NULL;

		if (!recorder->keys || recorder == passed_over ||
		    (!automatic && !g_str_equal(recorder->name, request->tool)))
			continue;
		team = team_new(recorder, ranked, request);
		option = foreign_option_new(team, request);
		if (option)
			g_string_append_printf(misfits, "%s%s has no --%s",
					       misfits->len ? "; " : "", recorder->name, option);
		else
			g_ptr_array_add(fitting, g_steal_pointer(&team));
	}
	/* The sort is stable, so rank decides between teams of one size. */
	g_ptr_array_sort(fitting, smallest_first);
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
	g_autoptr(GPtrArray) fitting = find_fitting(request, NULL, error);
	const struct tr_recorder *best = fitting ? leader_of(fitting->pdata[0]) : NULL;

	return best && (!best->check || best->check(request, error));
}

static bool supply(const GPtrArray *team, tr_session *session, const struct tr_observer *observer,
		   const struct tr_wait *wait, GError **error)
{
	for (size_t i = 0; i < team->len; i++) {
		const struct tr_recorder *recorder = team->pdata[i];

		if (recorder->addon && !recorder->available(tr_session_get_facts(session), NULL) &&
		    (!tr_board_provide(tr_session_get_board(session), recorder->addon, observer,
				       wait, error) ||
		     !tr_session_probe(session, wait, error)))
			return false;
	}
	return true;
}

static bool is_available(const GPtrArray *team, const struct tr_facts *facts, GError **error)
{
	for (size_t i = 0; i < team->len; i++) {
		if (!((const struct tr_recorder *)team->pdata[i])->available(facts, error))
			return false;
	}
	return true;
}

GPtrArray *tr_recorders_choose(const tr_request *request, const struct tr_recorder *passed_over,
			       char **reason, tr_session *session,
			       const struct tr_observer *observer, const struct tr_wait *wait,
			       GError **error)
{
	g_autoptr(GPtrArray) fitting = find_fitting(request, passed_over, error);
	g_autoptr(GError) first = NULL;

	if (!fitting || !supply(fitting->pdata[0], session, observer, wait, error))
		return NULL;

	for (size_t i = 0; i < fitting->len; i++) {
		GPtrArray *team = fitting->pdata[i];
		g_autofree char *obstacle = first ? tr_error_cause_new(first) : NULL;

		if (!is_available(team, tr_session_get_facts(session), first ? NULL : &first))
			continue;

		if (!g_str_equal(request->tool, "auto"))
			*reason = g_strdup("it was asked for");
		else if (obstacle)
			*reason = g_strdup(obstacle);
		else if (team->len > 1)
			*reason = g_strdup("no one recorder offers all of these options");
		else if (fitting->len == 1 || ((GPtrArray *)fitting->pdata[1])->len > 1)
			*reason = g_strdup("only it offers these options");
		else
			*reason = g_strdup(leader_of(team)->merit);
		return g_ptr_array_ref(team);
	}
	g_propagate_error(error, g_steal_pointer(&first));
	return NULL;
}
