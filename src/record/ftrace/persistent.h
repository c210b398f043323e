/* SPDX-License-Identifier: MIT */
/* Recording into a ring buffer that survives a reset, which Linux has since 6.12. */
#pragma once

#include "record/ftrace/choice.h"
#include "record/ftrace/spool.h"

bool tr_persistent_check(const tr_request *request, GError **error) TR_MUST_CHECK;
/* Checks now, and plans to take, the board's persistent buffer. */
bool tr_persistent_claim(tr_plan *plan, tr_ftrace_choice *choice, tr_session *session,
			 const struct tr_wait *wait, GError **error) TR_MUST_CHECK;
/* The end of the setup, the start and the stop. */
void tr_persistent_plan(tr_plan *plan);

/* See tr_recorder.salvage_new. */
char *tr_persistent_salvage_new(const struct tr_draft *draft);
/* Whether the pages were read by that command, and so come without the kernel's statistics. */
bool tr_persistent_was_salvaged(const struct tr_draft *draft);
/* Gives such a spool the names of threads that were saved before the start. */
void tr_persistent_restore_threads(const struct tr_ftrace_settings *settings, tr_spool *spool);
