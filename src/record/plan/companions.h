/* SPDX-License-Identifier: MIT */
/* Several recorders in one job: each plans by itself, and their plans are then joined. */
#pragma once

#include "record/recorder.h"

/* Sets the clock that the plan and its companions share, or refuses if there is none. */
bool tr_companions_choose_clock(tr_plan *plan, GError **error) TR_MUST_CHECK;

/* Adds the companions' commands, warnings and needs to the plan's own. */
void tr_companions_join(tr_plan *plan);

/* The size of tr_tick.state for tr_companions_tick(). */
size_t tr_companions_get_tick_bytes(const tr_plan *plan);
/* Calls the tick() of the plan's recorder and of each companion that is due. */
bool tr_companions_tick(struct tr_tick *tick, GError **error) TR_MUST_CHECK;
