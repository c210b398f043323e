/*
 * Recording, as the fronts and the lab see it:
 *
 *	request = tr_request_new(params, error);
 *	session = tr_job_open_session(board, request, wait, error);
 *	plan = tr_plan_new(session, request, observer, wait, error);
 *	manifest = tr_job_run(session, plan, &options, error);
 *
 * The caller applies request->timeout_ms to its wait (tr_request_limit), so that it can cover the
 * connection too. A plan does not depend on its session, and may run later in another one.
 */
#pragma once

#include "record/job/control.h"
#include "record/plan/plan.h"

/* Any session will do for a job, but this one saves it a round trip. */
tr_session *tr_job_open_session(tr_board *board, const tr_request *request,
				const struct tr_wait *wait, GError **error) TR_MUST_CHECK;

/* A look at a job that runs in step with those of other boards. */
struct tr_job_turn {
	struct tr_remote *remote;
	struct tr_readings *readings;
	const struct tr_wait *wait;
	const char *stop;    /* set to end the recording and keep it: the manifest's "ended_by" */
	tr_control *control; /* set if this job is to answer it now */
};

/* A job's place among those of several boards; see boards.c. */
struct tr_job_part {
	const struct tr_manifest_whole *whole;
	const char *id; /* NULL for a new one */
	/* Called many times a second, with the options' data. */
	bool (*turn)(void *data, struct tr_job_turn *turn, GError **error);
	/* Set on success. The caller removes it once the boards are joined, and frees it. */
	struct tr_journal *journal;
};

struct tr_job_options {
	const char *output; /* the folder to create; NULL for a new one under ./recordings */
	tr_cancel *stop;    /* end early and keep the trace */
	const struct tr_observer *observer; /* phases: setup, record, stop, copy, clean, finish */
	const struct tr_wait *wait;	    /* its cancel discards everything */
	tr_control *control;		    /* optional: gives the job its id, markers and a stop */
	tr_live *live;			    /* optional: gets the events of a live request */
	/* Optional. Called once events are being recorded, with the manifest so far. */
	bool (*started)(void *data, const tr_manifest *manifest, GError **error);
	struct tr_job_part *part; /* NULL for a board that records alone */
	void *data;
};

/*
 * Runs the plan and returns the manifest of the published folder, whose "folder" is its path. A
 * plan made for another address or kernel, or for a PID before a reboot, is refused.
 */
tr_manifest *tr_job_run(tr_session *session, const tr_plan *plan,
			const struct tr_job_options *options, GError **error) TR_MUST_CHECK;

/* Fails with TR_ERROR_GATE if the request had fail_on_loss and the loss is not "none". */
bool tr_job_check_gate(const tr_request *request, const tr_manifest *manifest,
		       GError **error) TR_MUST_CHECK;
