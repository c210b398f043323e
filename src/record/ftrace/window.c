/* SPDX-License-Identifier: MIT */
#include "record/ftrace/window.h"

void tr_window_plan(tr_plan *plan)
{
	if (!plan->companions->len)
		return;

	/* A flight recorder's trace starts where its ring buffer does. */
	if (!tr_request_has(plan->request, "until"))
		tr_plan_add(plan, TR_STAGE_START, "tr_note_time from");
	g_ptr_array_insert(plan->stages[TR_STAGE_HALT], 0, g_strdup("tr_note_time to"));
}

static struct tr_optional_int read_time(const struct tr_draft *draft, const char *name)
{
	g_autofree char *text = tr_draft_read(draft, name, NULL);
	struct tr_optional_int ns = { 0 };

	ns.known = text && tr_draft_parse_seconds(text, &ns.value);
	return ns;
}

void tr_window_finish(struct tr_draft *draft)
{
	draft->parts->within_first = true;
	draft->parts->from_ns = read_time(draft, "work/time-from");
	draft->parts->to_ns = read_time(draft, "work/time-to");
}
