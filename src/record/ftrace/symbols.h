/* The kernel's symbols and strings for a tracefs recording: only those that its events need. */
#pragma once

#include "record/recorder.h"

/* For a recording in an instance: lets the kernel name the callbacks of timers, if it can. */
void tr_symbols_plan(tr_plan *plan, const GPtrArray *events, const struct tr_facts *facts);

/* Leaves the files "symbols" and "strings" in the folder "work", where any are needed. */
bool tr_symbols_look_up(struct tr_draft *draft, tr_session *session, GError **error) TR_MUST_CHECK;
