/* One check's recording, made through the ordinary request, plan and job, and then verified. */
#pragma once

#include "api/selftest/checks.h"
#include "board/session.h"

struct tr_trial {
	const struct tr_selftest_check *check;
	char name[16];	       /* that the workload gives itself */
	char id[32];	       /* of the job; empty as long as it is unknown */
	json_object *warnings; /* an array to add to; lent */
	const struct tr_wait *wait;
};

/*
 * Leaves nothing on the host. The board discards what a failed job keeps once the session is
 * closed. TR_ERROR_REFUSED, TR_ERROR_BUSY and TR_ERROR_LOGIN mean that nothing could be tried.
 */
bool tr_trial_run(struct tr_trial *trial, tr_session *session, GError **error) TR_MUST_CHECK;
