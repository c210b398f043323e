/* A service's plans, each of which may be started once, and the jobs that run them. */
#pragma once

#include "service/call.h"

typedef struct tr_jobs tr_jobs;

/* log hears when a job starts and ends. */
tr_jobs *tr_jobs_new(struct tr_context *context, int64_t plan_lifetime_ms,
		     const struct tr_observer *log);
/* Refuses new jobs, stops the others and waits for them; cancels them once wait is over. */
void tr_jobs_wind_up(tr_jobs *jobs, const struct tr_wait *wait);
/* After tr_jobs_wind_up(). */
void tr_jobs_free(tr_jobs *jobs);

struct tr_work {
	json_object *params; /* for the call that run() is given; has "board" */
	void *data;
	/*
	 * The result's members join the job's status. It may give both a result and an error: a
	 * recording that is kept but fails a gate.
	 */
	json_object *(*run)(void *data, struct tr_call *call, GError **error);
	GDestroyNotify destroy;
};

/* Takes what work holds, and adds "plan", its id, and "expires_in_ms" to document. */
void tr_jobs_add_plan(tr_jobs *jobs, const struct tr_work *work, json_object *document);
void tr_jobs_discard_plan(tr_jobs *jobs, const char *plan_id);

/*
 * These give a job's status, as schemas/job.schema.json. A client that is given is sent the job's
 * notifications from then on.
 */
json_object *tr_jobs_start(tr_jobs *jobs, const char *plan_id, const struct tr_client *client,
			   GError **error) TR_MUST_CHECK;
/* Waits at most timeout_ms for the job's end; -1 is for ever. */
json_object *tr_jobs_await(tr_jobs *jobs, const char *job_id, int64_t timeout_ms,
			   const struct tr_client *client, const struct tr_wait *wait,
			   GError **error) TR_MUST_CHECK;
/* Asks a job to end, and returns at once. With keep, what it has recorded is kept. */
json_object *tr_jobs_end(tr_jobs *jobs, const char *job_id, bool keep,
			 GError **error) TR_MUST_CHECK;
/* Fails as the job has, if it has. */
bool tr_jobs_check(tr_jobs *jobs, const char *job_id, GError **error) TR_MUST_CHECK;
/* A reference to the events of a job, which may have ended. */
struct tr_live *tr_jobs_ref_live(tr_jobs *jobs, const char *job_id, GError **error) TR_MUST_CHECK;
/* An array of all jobs, the oldest first, without their results. */
json_object *tr_jobs_list_new(tr_jobs *jobs);

void tr_jobs_forget_client(tr_jobs *jobs, const struct tr_client *client);
