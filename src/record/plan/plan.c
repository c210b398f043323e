#include "record/plan/plan.h"

#include "base/digest.h"
#include "base/text.h"
#include "base/units.h"
#include "record/plan/companions.h"
#include "record/plan/plain.h"
#include "record/plan/pushed.h"
#include "record/plan/script.h"
#include "record/plan/systems.h"
#include "record/recorders.h"

#define SLOW_CHECK_SILENCE_MS 60000
#define RESTORE_TIMEOUT_MS 20000
/* For the board's own programs, and for those that deliver the trace. */
#define RESERVE_BYTES ((uint64_t)8 << 20)

void tr_plan_add_line(tr_plan *plan, enum tr_stage stage, const char *line)
{
	g_ptr_array_add(plan->stages[stage], g_strdup(line));
}

void tr_plan_add(tr_plan *plan, enum tr_stage stage, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_ptr_array_add(plan->stages[stage], tr_script_new_valist(format, args));
	va_end(args);
}

void tr_plan_warn(tr_plan *plan, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_ptr_array_add(plan->warnings, g_strdup_vprintf(format, args));
	va_end(args);
}

/* Checks the PID and the program, which every recorder treats alike. */
static bool check_subject(const tr_plan *plan, tr_session *session, const struct tr_wait *wait,
			  GError **error)
{
	const tr_request *request = plan->request;
	const struct tr_facts *facts = tr_session_get_facts(session);
	g_autofree char *id = tr_random_hex_new(12);
	g_autofree char *variables = tr_script_variables_new(id, facts->scratch);
	g_autofree char *script =
		tr_script_new("tr_begin_check %d", request->link_timeout_ms / 500 + 1);
	g_autofree char *begin = g_strconcat(variables, script, NULL);
	const char *program =
		tr_pushed_find(request, request->program[0]) ? NULL : request->program[0];
	g_autofree char *check =
		tr_script_new("tr_check_subject %d %s", request->pid, program ?: "sh");
	g_autofree char *said = NULL;

	for (size_t i = 0; i < request->cpus->len; i++) {
		unsigned int cpu = g_array_index(request->cpus, unsigned int, i);

		if (cpu >= facts->possible_cpus)
			return tr_fail(error, TR_ERROR_REFUSED,
				       "the board has no CPU %u; its CPUs are 0 to %u", cpu,
				       facts->possible_cpus - 1);
	}
	/* Many requests can be checked from the facts alone, with no word to the board. */
	tr_session_defer(session, begin);
	if (!request->pid && !program)
		return true;
	said = tr_session_check(session, check, wait, error);
	if (program && g_error_matches(*error, TR_ERROR, TR_ERROR_REFUSED) &&
	    g_str_has_prefix((*error)->message, "the board has no program"))
		tr_pushed_suggest(program, facts, error);
	return said;
}

/* Replaces the error of a check that failed for want of room. */
static void blame_scratch(tr_session *session, const struct tr_wait *wait, GError **error)
{
	g_autoptr(GError) cause = NULL;

	g_free(tr_session_check(session, "tr_blame_scratch", wait, &cause));
	if (g_error_matches(cause, TR_ERROR, TR_ERROR_REFUSED)) {
		g_clear_error(error);
		g_propagate_error(error, g_steal_pointer(&cause));
	}
}

/* Also after a cancel. Should the link be dead, the shell restores by itself. */
static bool undo_checks(tr_session *session, const struct tr_wait *wait, GError **error)
{
	struct tr_wait restore =
		tr_wait_within(NULL, tr_wait_check(wait, NULL) ? RESTORE_TIMEOUT_MS : 3000);
	g_autofree char *said = tr_session_check(session, "tr_restore", &restore, error);

	if (g_error_matches(*error, TR_ERROR, TR_ERROR_RECORD)) {
		g_prefix_error(error, "the board could not be restored after the check: ");
		tr_remedy(error, "'tracerec board clean' tries again");
	}
	return said;
}

static bool has_slow_checks(const tr_plan *plan)
{
	for (size_t i = 0; i < plan->companions->len; i++) {
		if (has_slow_checks(plan->companions->pdata[i]))
			return true;
	}
	return plan->recorder->slow_checks;
}

static bool run_checks(tr_plan *plan, tr_session *session, const struct tr_observer *observer,
		       const struct tr_wait *wait, GError **error)
{
	int silence_ms = plan->request->link_timeout_ms;
	g_autoptr(GError) dirt = NULL;
	bool ok, asked;

	tr_recorders_load(session, plan);
	if (has_slow_checks(plan))
		silence_ms = MAX(silence_ms, SLOW_CHECK_SILENCE_MS);
	silence_ms = tr_session_set_silence(session, silence_ms);
	ok = check_subject(plan, session, wait, error) &&
	     tr_pushed_plan(plan, session, wait, error) &&
	     plan->recorder->plan(plan, session, observer, wait, error);
	for (size_t i = 0; ok && i < plan->companions->len; i++) {
		tr_plan *companion = plan->companions->pdata[i];

		ok = companion->recorder->plan(companion, session, observer, wait, error);
	}
	asked = !tr_session_drop_deferred(session);
	if (!ok && asked)
		blame_scratch(session, wait, error);

	if (asked && !undo_checks(session, wait, &dirt) && ok) {
		g_propagate_error(error, g_steal_pointer(&dirt));
		ok = false;
	} else if (dirt && g_error_matches(dirt, TR_ERROR, TR_ERROR_RECORD)) {
		tr_notify(observer, TR_NOTICE_WARNING, "%s", dirt->message);
	}
	tr_session_set_silence(session, silence_ms);
	return ok;
}

uint64_t tr_plan_get_reserve_bytes(const tr_plan *plan)
{
	return RESERVE_BYTES + plan->stop_cost.bytes;
}

/* The job stops a recording before memory runs out, but stopping takes memory too. */
static bool check_memory(const tr_plan *plan, const struct tr_facts *facts, GError **error)
{
	uint64_t needed = tr_plan_get_reserve_bytes(plan);

	if (!facts->scratch_in_ram || !facts->available_bytes || !plan->stop_cost.bytes ||
	    tr_facts_usable_bytes(facts) >= needed)
		return true;

	g_autofree char *tools = tr_plan_tools_new(plan);

	tr_fail(error, TR_ERROR_REFUSED,
		"the board has %s of free memory, and %s needs %s to write its trace to %s, which is in RAM",
		tr_size_text(tr_facts_usable_bytes(facts)).s, tools, tr_size_text(needed).s,
		facts->scratch);
	return tr_remedy(
		error,
		"give --scratch a folder on a disk, lower --buffer-size, or use --tool tracefs");
}

/* Takes request. */
static tr_plan *blank_plan_new(const struct tr_recorder *recorder, tr_request *request)
{
	tr_plan *plan = g_new0(tr_plan, 1);

	plan->request = request;
	plan->recorder = recorder;
	plan->companions = g_ptr_array_new_with_free_func((GDestroyNotify)tr_plan_free);
	plan->settings = g_malloc0(recorder->settings->size);
	plan->warnings = g_ptr_array_new_with_free_func(g_free);
	plan->duration_ns = request->duration_ns;
	plan->has_processes = recorder->has_processes;
	for (size_t stage = 0; stage < TR_STAGE_COUNT; stage++)
		plan->stages[stage] = g_ptr_array_new_with_free_func(g_free);
	return plan;
}

tr_plan *tr_plan_blank_new(tr_session *session, tr_request *request,
			   const struct tr_recorder *recorder)
{
	tr_plan *plan = blank_plan_new(recorder, tr_request_ref(request));
	const struct tr_facts *facts = tr_session_get_facts(session);
	tr_board *board = tr_session_get_board(session);

	plan->board =
		tr_board_identity_new(facts, tr_board_get_name(board), tr_board_get_address(board));
	plan->boot_id = g_strdup(facts->boot_id);
	return plan;
}

/* A plan that has its recorders and its board, and no commands yet. */
static tr_plan *choose(tr_session *session, tr_request *request,
		       const struct tr_recorder *passed_over, const struct tr_observer *observer,
		       const struct tr_wait *wait, GError **error)
{
	char *reason = NULL;
	g_autoptr(GPtrArray) team =
		tr_recorders_choose(request, passed_over, &reason, session, observer, wait, error);
	g_autoptr(tr_plan) plan = team ? tr_plan_blank_new(session, request, team->pdata[0]) : NULL;
	const struct tr_facts *facts = tr_session_get_facts(session);

	if (!plan)
		return NULL;

	plan->reason = reason;
	for (size_t i = 1; i < team->len; i++) {
		tr_plan *companion = blank_plan_new(
			team->pdata[i], tr_companion_request_new(team->pdata[i], request));

		companion->is_companion = true;
		g_ptr_array_add(plan->companions, companion);
	}
	if (request->cpus->len && request->cpus->len < facts->cpus)
		tr_plan_warn(
			plan,
			"only some CPUs are recorded, so a thread that runs on another seems to sleep or wait meanwhile");
	return tr_companions_choose_clock(plan, error) ? g_steal_pointer(&plan) : NULL;
}

/* Replaces a plan whose recorder can do its share only beside another, if there is another. */
static bool check_or_replace(tr_plan **plan, tr_session *session,
			     const struct tr_observer *observer, const struct tr_wait *wait,
			     GError **error)
{
	g_autoptr(GError) cause = NULL;
	tr_plan *next = NULL;

	if (run_checks(*plan, session, observer, wait, &cause))
		return true;
	if ((*plan)->may_accompany && g_error_matches(cause, TR_ERROR, TR_ERROR_REFUSED))
		next = choose(session, (*plan)->request, (*plan)->recorder, observer, wait, NULL);
	if (!next) {
		g_propagate_error(error, g_steal_pointer(&cause));
		return false;
	}

	g_free(next->reason);
	next->reason = tr_error_cause_new(cause);
	tr_plan_free(*plan);
	*plan = next;
	return run_checks(next, session, observer, wait, error);
}

tr_plan *tr_plan_new(tr_session *session, tr_request *request, const struct tr_observer *observer,
		     const struct tr_wait *wait, GError **error)
{
	tr_board *board = tr_session_get_board(session);
	g_autoptr(tr_plan) plan = NULL;
	const struct tr_facts *facts;

	tr_notify(observer, TR_NOTICE_PHASE, "check");
	if (!tr_systems_suffice(tr_session_get_facts(session), request) &&
	    !tr_session_probe(session, wait, error))
		return NULL;

	plan = choose(session, request, NULL, observer, wait, error);
	if (!plan)
		return NULL;

	facts = tr_session_get_facts(session);
	if (facts->leftovers->len)
		tr_notify(
			observer, TR_NOTICE_WARNING,
			"the board still keeps data of %u interrupted recording(s); 'tracerec recover' finishes them and 'tracerec board clean' removes them",
			facts->leftovers->len);
	if (!tr_recorders_check_basics(facts, error) ||
	    !check_or_replace(&plan, session, observer, wait, error))
		return NULL;

	facts = tr_session_get_facts(session);
	tr_companions_join(plan);
	plan->plain = tr_plain_script_new(plan, facts);
	if (!check_memory(plan, facts, error))
		return NULL;

	if (!tr_board_get_scratch(board) && !g_str_equal(facts->scratch, "/tmp"))
		tr_notify(observer, TR_NOTICE_INFO,
			  "the board's /tmp is missing or read-only, so the scratch folder is %s",
			  facts->scratch);
	return g_steal_pointer(&plan);
}

void tr_plan_free(tr_plan *plan)
{
	if (!plan)
		return;

	tr_request_unref(plan->request);
	g_free(plan->reason);
	g_free(plan->boot_id);
	tr_board_identity_free(plan->board);
	tr_mapping_free(plan->recorder->settings, plan->settings);
	g_ptr_array_unref(plan->companions);
	g_ptr_array_unref(plan->warnings);
	g_clear_pointer(&plan->plain, g_ptr_array_unref);
	for (size_t stage = 0; stage < TR_STAGE_COUNT; stage++)
		g_ptr_array_unref(plan->stages[stage]);
	g_free(plan);
}
