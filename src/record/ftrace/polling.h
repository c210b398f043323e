/* The ticks of a tracefs recording whose events the host needs as they happen. */
#pragma once

#include "record/ftrace/choice.h"

/* With --live, and with a condition of --until that the host watches for. */
bool tr_polling_is_planned(const tr_plan *plan);
bool tr_polling_check(const tr_plan *plan, const tr_ftrace_choice *choice,
		      GError **error) TR_MUST_CHECK;

/* The recorder's start_live() and, if that has attached anything, its tick(). */
bool tr_polling_start(struct tr_tick *tick, GError **error) TR_MUST_CHECK;
bool tr_polling_tick(struct tr_tick *tick, GError **error) TR_MUST_CHECK;
