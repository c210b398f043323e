/* SPDX-License-Identifier: MIT */
#include "record/ftrace/persistent.h"

#include "base/text.h"
#include "record/ftrace/assemble.h"
#include "record/ftrace/drain.h"

#include <stdio.h>

/* Longer than watchdogs and shutdowns take. */
#define AWAIT_RESET_S 600

bool tr_persistent_check(const tr_request *request, GError **error)
{
	const char *other = tr_request_has(request, "until") ? "--until" :
			    !request->overwrite		     ? "--no-overwrite" :
							       NULL;

	if (!request->persistent)
		return true;
	if (tr_request_has(request, "live"))
		return tr_fail(
			error, TR_ERROR_USAGE,
			"--persistent leaves the events on the board, so it cannot go with --live");
	if (other)
		return tr_fail(error, TR_ERROR_USAGE,
			       "--persistent keeps the newest events, so it cannot go with %s",
			       other);
	if (!request->buffer_bytes)
		return true;

	tr_fail(error, TR_ERROR_USAGE, "--buffer-size cannot change a persistent buffer");
	return tr_remedy(error, "its size is that of reserve_mem= on the kernel's command line");
}

/* The first that is free. If none is, the error is about the first. */
static const char *choose_instance(tr_session *session, const GPtrArray *names,
				   const struct tr_wait *wait, GError **error)
{
	g_autoptr(GError) first = NULL;

	for (size_t i = 0; i < names->len; i++) {
		const char *name = names->pdata[i];
		g_autofree char *check = tr_script_new(
			"tr_unlocked buffer-%s && tr_with_tracefs tr_check_persistent %s", name,
			name);

		if (tr_ftrace_try(session, check, NULL, wait, first ? NULL : &first) > 0)
			return name;
	}
	g_propagate_error(error, g_steal_pointer(&first));
	return NULL;
}

bool tr_persistent_claim(tr_plan *plan, tr_ftrace_choice *choice, tr_session *session,
			 const struct tr_wait *wait, GError **error)
{
	struct tr_ftrace_settings *settings = plan->settings;
	const struct tr_facts *facts = tr_session_get_facts(session);
	g_autoptr(GPtrArray) names = tr_facts_persistent_buffers_new(facts, error);
	const char *name;

	if (plan->companions->len && names) {
		tr_fail(error, TR_ERROR_USAGE,
			"only the kernel's own events survive a reset, so --persistent takes no second recorder");
		return tr_remedy(error, "for the kernel's log, add the event printk:console");
	}
	name = names ? choose_instance(session, names, wait, error) : NULL;
	if (!name)
		return false;

	settings->instance = g_strdup(name);
	tr_plan_add(plan, TR_STAGE_SETUP, "tr_lock buffer-%s", name);
	if (choice->markers && !choice->markers_optional &&
	    !tr_strings_contain(facts->tracefs_files, "options/copy_trace_marker"))
		tr_plan_warn(
			plan,
			"this kernel cannot copy markers from the top-level buffer, so only those are recorded that are written to %s/instances/%s/trace_marker, which a program finds in $TRACEREC_MARKER",
			facts->tracefs, name);
	return true;
}

void tr_persistent_plan(tr_plan *plan)
{
	tr_plan_add(plan, TR_STAGE_SETUP, "tr_hand_over_names");
	tr_plan_add(plan, TR_STAGE_START, "tr_put \"$TR_BUFFER/tracing_on\" 1");
	tr_plan_add(plan, TR_STAGE_STOP, "tr_stop_persistent %d", AWAIT_RESET_S);
}

char *tr_persistent_salvage_new(const struct tr_draft *draft)
{
	const struct tr_ftrace_settings *settings = draft->settings;

	/* With pages on the host the buffer has been read, and whatever it holds now is another's.
	 */
	if (!draft->request->persistent || !settings->instance || settings->page_size <= 0 ||
	    !tr_draft_has(draft, "work/formats") || tr_assemble_is_possible(draft))
		return NULL;
	return tr_script_new("tr_salvage_persistent %s %d %d", settings->instance,
			     (int)settings->page_size, tr_drain_count_pages(settings->page_size));
}

bool tr_persistent_was_salvaged(const struct tr_draft *draft)
{
	return !draft->whole && tr_draft_has(draft, "work/salvaged");
}

/* From lines like "/proc/PID/task/TID/comm:NAME". */
void tr_persistent_restore_threads(const struct tr_ftrace_settings *settings, tr_spool *spool)
{
	g_autofree char *text = tr_spool_read(spool->dir, "threads");
	g_autofree char *names_path = g_strconcat(settings->tracefs ?: "", "/saved_cmdlines", NULL);
	g_autofree char *tgids_path = g_strconcat(settings->tracefs ?: "", "/saved_tgids", NULL);
	g_autoptr(GString) names = g_string_new(NULL);
	g_autoptr(GString) tgids = g_string_new(NULL);

	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		char pid[8], tid[8];
		int name = 0;

		if (sscanf(line, "/proc/%7[0-9]/task/%7[0-9]/comm:%n", pid, tid, &name) != 2 ||
		    !name)
			continue;
		g_string_append_printf(names, "%s %.15s\n", tid, line + name);
		g_string_append_printf(tgids, "%s %s\n", tid, pid);
	}
	tr_dump_set(spool->summary, names_path, names->str);
	tr_dump_set(spool->summary, tgids_path, tgids->str);
}
