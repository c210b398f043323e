/* SPDX-License-Identifier: MIT */
/* Reading a board's clock while it records, for the manifest's "clock_readings". */
#pragma once

#include "record/deliver/journal.h"

typedef struct tr_readings tr_readings;

/* Borrows all three. */
tr_readings *tr_readings_new(tr_session *session, const tr_plan *plan, tr_journal *journal);
void tr_readings_free(tr_readings *readings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_readings, tr_readings_free)

/*
 * For a board that records alone: now and then, a reading goes along with a script that is sent
 * anyway. Call the first often once the board records, and the second after the last script.
 */
void tr_readings_follow(tr_readings *readings, bool ending);
void tr_readings_finish(tr_readings *readings);

/* Makes so many exact readings now, and keeps the best. A clock that cannot be read is no error. */
bool tr_readings_take(tr_readings *readings, int count, const struct tr_wait *wait,
		      GError **error) TR_MUST_CHECK;
bool tr_readings_is_empty(const tr_readings *readings);
/* Whether it is time for another. The pauses grow with the length of the recording. */
bool tr_readings_is_due(const tr_readings *readings);

/* For a plan that waits for the host at these two moments; see tr_await_turn in clock.sh. */
void tr_readings_add_turns(tr_session *session, tr_plan *plan);
