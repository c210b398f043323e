/* The flight recorder: a lead-up that ends at a spike, which the kernel or the host watches for. */
#pragma once

#include "record/ftrace/choice.h"

/* Adds the events that the condition needs to choice, and its triggers to the plan. */
bool tr_until_plan(tr_plan *plan, tr_ftrace_choice *choice, tr_session *session,
		   const struct tr_observer *observer, const struct tr_wait *wait,
		   GError **error) TR_MUST_CHECK;

bool tr_until_tick(struct tr_tick *tick, GError **error) TR_MUST_CHECK;

/* Puts "until" in the manifest: whether the spike came, and its explanation. */
bool tr_until_review(struct tr_draft *draft, GError **error) TR_MUST_CHECK;
