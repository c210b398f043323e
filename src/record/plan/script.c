#include "record/plan/script.h"

#include "base/text.h"
#include "base/units.h"

#include <inttypes.h>
#include <string.h>

static const char *const stage_names[TR_STAGE_COUNT] = {
	"setup", "start", "begun", "drain", "halt", "stop", "collect",
};

char *tr_script_variables_new(const char *id, const char *scratch)
{
	g_autofree char *dir = g_strconcat(scratch, "/tracerec-job-", id, NULL);

	/* The shell's pid lets 'board clean' tell an orphaned instance from one in use. */
	return tr_script_new(
		"TR_ID=%s TR_DIR=%s\n"
		"TR_OUT=$TR_DIR/out TR_INSTANCE=$TR_TRACEFS/instances/tracerec-$TR_ID.$$\n",
		id, dir);
}

char *tr_script_seconds_new(int64_t ns)
{
	char *text = g_strdup(tr_timestamp_text(ns).s);
	char *end = text + strlen(text);

	while (end[-1] == '0')
		end--;
	end[end[-1] == '.' ? -1 : 0] = '\0';
	return text;
}

static char *launch_new(const tr_plan *plan)
{
	const tr_request *request = plan->request;
	g_autofree char *program = tr_shell_join_new((const char *const *)request->program);
	g_autofree char *seconds = tr_script_seconds_new(plan->duration_ns);
	GString *line = g_string_new("tr_record_for ");

	g_string_append(line, plan->duration_ns ? seconds : "ever");
	if (request->pid)
		g_string_append_printf(line, " pid %d", request->pid);
	if (*program)
		g_string_append_printf(line, " %s %s", request->program_only ? "only" : "run",
				       program);
	return g_string_free(line, false);
}

GPtrArray *tr_script_commands_new(const tr_plan *plan)
{
	GPtrArray *commands = g_ptr_array_new_with_free_func(g_free);

	for (size_t stage = 0; stage < TR_STAGE_COUNT; stage++) {
		if (stage == TR_STAGE_DRAIN)
			g_ptr_array_add(commands, launch_new(plan));
		g_ptr_array_extend(commands, plan->stages[stage],
				   (GCopyFunc)(void (*)(void))g_strdup, NULL);
	}
	return commands;
}

static void append_limits(GString *script, const tr_plan *plan, const struct tr_facts *facts)
{
	g_string_append_printf(
		script,
		"TR_HALTS=%s TR_NEEDS_PROGRAM=%s TR_HAS_PROCESSES=%s TR_OOM_KILLS=%" PRId64 "\n"
		"TR_RESERVE=%" PRIu64 " TR_BUFFERED=%" PRIu64 " TR_COPIES=%d\n"
		"TR_CMA=%" PRIu64 " TR_CMA_FACTOR=%u TR_CPUS=%u\n",
		plan->stages[TR_STAGE_HALT]->len ? "1" : "", plan->needs_program ? "1" : "",
		plan->has_processes ? "1" : "", facts->oom_kills,
		tr_plan_get_reserve_bytes(plan) / 1024,
		MIN(plan->stop_cost.buffered_bytes, facts->memory_bytes) / 1024,
		plan->stop_cost.copies_trace, facts->cma_bytes / 1024, facts->cma_factor,
		facts->cpus);
}

/* The companion whose command that is; NULL for one of the leader. */
static const char *find_companion(const tr_plan *plan, enum tr_stage stage, const char *command)
{
	for (size_t i = 0; i < plan->companions->len; i++) {
		const tr_plan *companion = plan->companions->pdata[i];

		if (tr_strings_contain(companion->stages[stage], command))
			return companion->recorder->name;
	}
	return NULL;
}

/* Once there is something to lose, a companion that fails is dropped, and not collected. */
static void append_step(GString *script, const tr_plan *plan, enum tr_stage stage,
			unsigned int step, const char *command)
{
	const char *companion =
		stage >= TR_STAGE_STOP ? find_companion(plan, stage, command) : NULL;

	g_string_append_printf(script, "tr_step=%u; ", step);
	if (companion && stage == TR_STAGE_COLLECT)
		g_string_append_printf(script, "tr_is_among %s \"${tr_dropped-}\" || ", companion);
	g_string_append_printf(script, "{ %s\n} >\"$TR_DIR/said\" 2>&1 || ", command);
	if (companion)
		g_string_append_printf(
			script, "tr_drop_companion %s 'it failed to finish' \"$TR_DIR/said\" || ",
			companion);
	g_string_append(script, "return\n");
}

char *tr_script_job_new(const tr_plan *plan, const struct tr_facts *facts)
{
	g_autofree char *launch = launch_new(plan);
	GString *script = g_string_new("TR_COMPANIONS='");
	unsigned int step = 0;

	for (size_t i = 0; i < plan->companions->len; i++)
		g_string_append_printf(script, " %s",
				       ((tr_plan *)plan->companions->pdata[i])->recorder->name);
	g_string_append(script, "'\n");
	g_string_append_printf(script, "TR_FOLDER_HOOK=%s TR_LATE_GUARD=%s\n",
			       plan->folder_hook ?: "",
			       plan->stages[TR_STAGE_BEGUN]->len ? "1" : "");
	/* Named only here, so that other recordings are not sent them. */
	if (plan->request->program[0])
		g_string_append(script, "TR_HOLD=tr_hold_program TR_RELEASE=tr_end_program\n");
	append_limits(script, plan, facts);
	for (size_t stage = 0; stage < TR_STAGE_COUNT; stage++) {
		step += stage == TR_STAGE_DRAIN;
		g_string_append_printf(script, "tr_stage_%s() { :\n", stage_names[stage]);
		for (size_t i = 0; i < plan->stages[stage]->len; i++)
			append_step(script, plan, stage, step++, plan->stages[stage]->pdata[i]);
		g_string_append(script, "}\n");
	}
	g_string_append(script, launch);
	return g_string_free(script, false);
}
