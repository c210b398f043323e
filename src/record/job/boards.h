/* SPDX-License-Identifier: MIT */
/*
 * One recording on several boards. Each has a job of its own, which publishes a folder inside the
 * recording's. The first board leads: it starts last, runs the program, and ends the others.
 */
#pragma once

#include "record/job/job.h"

#define TR_MAX_BOARDS 16

struct tr_board_job {
	tr_session *session;
	tr_plan *plan; /* it is changed, and runs once */
};

/* The request for every board but the first: until it is stopped, and of no one process. */
tr_request *tr_boards_request_new(const tr_request *first, GError **error) TR_MUST_CHECK;

/*
 * As tr_job_run(). Nothing is traced unless all boards can be set up. After that it fails only if
 * all do; see tr_boards_check_all_there().
 */
tr_manifest *tr_boards_run(const struct tr_board_job *jobs, size_t count,
			   const struct tr_job_options *options, GError **error) TR_MUST_CHECK;
