/* SPDX-License-Identifier: MIT */
/* Fetching a buffer that is already there, as a job of the tracefs recorder that sets nothing. */
#pragma once

#include "record/ftrace/spool.h"

/* instance is NULL for the top-level buffer. The plan's warnings say what reading does to it. */
tr_plan *tr_existing_plan_new(tr_session *session, tr_request *request, const char *instance,
			      const struct tr_wait *wait, GError **error) TR_MUST_CHECK;

/*
 * Makes the spool's statistics those of the events that were to be fetched, and warns of what the
 * trace lacks. Returns the time at which the trace ends, or UINT64_MAX.
 */
uint64_t tr_existing_settle(struct tr_draft *draft, tr_spool *spool);
