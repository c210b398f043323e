/* SPDX-License-Identifier: MIT */
/* Fetching a buffer that is already there, as a job of the tracefs recorder that sets nothing. */
#pragma once

#include "record/recorder.h"

/* instance is NULL for the top-level buffer. The plan's reason says what reading does to it. */
tr_plan *tr_existing_plan_new(tr_session *session, tr_request *request, const char *instance,
			      const struct tr_wait *wait, GError **error) TR_MUST_CHECK;
