/* The kernel's symbols and strings for a tracefs recording: only those that its events need. */
#pragma once

#include "record/ftrace/spool.h"

/* For a recording in an instance: lets the kernel name the callbacks of timers, if it can. */
void tr_symbols_plan(tr_plan *plan, const GPtrArray *events, const struct tr_facts *facts);

/* Leaves the files "symbols" and "strings" in the folder "work", where any are needed. */
bool tr_symbols_look_up(struct tr_draft *draft, tr_session *session, GError **error) TR_MUST_CHECK;
/* Whether that has left it to tr_symbols_follow_up(), which has the board send all its symbols. */
bool tr_symbols_wants_all(const struct tr_draft *draft);
bool tr_symbols_follow_up(struct tr_draft *draft, GString *script, GError **error) TR_MUST_CHECK;
/* Leaves "symbols" there without the board, from the copy of /proc/kallsyms that it has sent. */
bool tr_symbols_select_saved(struct tr_draft *draft, const tr_spool *spool,
			     GError **error) TR_MUST_CHECK;
