/* Planning and judging a flight recording whose spike the host watches for. */
#pragma once

#include "record/ftrace/choice.h"
#include "record/ftrace/condition.h"

/* Finds a mistake in the condition without a board. */
bool tr_until_host_check(const tr_request *request, GError **error) TR_MUST_CHECK;
/* For a condition on sections. It comes before the choice of the buffer. */
void tr_until_host_want_markers(const tr_request *request, tr_ftrace_choice *choice);
/* Adds the events that the condition needs to the choice. */
bool tr_until_host_plan(tr_plan *plan, tr_ftrace_choice *choice, const tr_condition *condition,
			const struct tr_facts *facts, GError **error) TR_MUST_CHECK;
/* Looks for the spike in the finished trace, and explains it. */
bool tr_until_host_review(struct tr_draft *draft, struct tr_manifest_until *until,
			  GError **error) TR_MUST_CHECK;
