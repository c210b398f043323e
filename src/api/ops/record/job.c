/* Starting a plan, and following the job. Plans are made in plan.c. */
#include "api/op.h"
#include "service/context.h"
#include "service/jobs.h"

static const struct tr_param start_params[] = { { "plan", TR_TYPE_STRING,
						  TR_PARAM_REQUIRED | TR_PARAM_POSITIONAL,
						  .help = "the id that record.plan gave" },
						{ 0 } };

static const struct tr_param job_params[] = { { "job", TR_TYPE_STRING,
						TR_PARAM_REQUIRED | TR_PARAM_POSITIONAL,
						.help = "the id that record.start gave" },
					      { 0 } };

static const struct tr_param wait_params[] = {
	TR_PARAMS_INCLUDE(job_params),
	{ "timeout", TR_TYPE_DURATION,
	  .help = "answer after this long even if the job still runs (default: no limit)" },
	{ 0 }
};

static const char *job_of(const struct tr_call *call)
{
	return tr_json_get_string(call->params, "job", "");
}

static json_object *run_start(struct tr_call *call, GError **error)
{
	return tr_jobs_start(call->context->jobs, tr_json_get_string(call->params, "plan", ""),
			     call->client, error);
}

static json_object *run_status(struct tr_call *call, GError **error)
{
	return tr_jobs_await(call->context->jobs, job_of(call), 0, NULL, &call->wait, error);
}

static json_object *run_wait(struct tr_call *call, GError **error)
{
	int64_t timeout_ns = tr_params_get_ns(call->params, "timeout", -1);

	return tr_jobs_await(call->context->jobs, job_of(call),
			     timeout_ns < 0 ? -1 : timeout_ns / 1000000, call->client, &call->wait,
			     error);
}

static json_object *run_stop(struct tr_call *call, GError **error)
{
	return tr_jobs_end(call->context->jobs, job_of(call), true, error);
}

static json_object *run_cancel(struct tr_call *call, GError **error)
{
	return tr_jobs_end(call->context->jobs, job_of(call), false, error);
}

static json_object *run_jobs(struct tr_call *call, GError **error)
{
	json_object *result = tr_json_document_new("jobs/1");

	tr_json_set(result, "jobs", tr_jobs_list_new(call->context->jobs));
	return result;
}

const struct tr_op tr_op_record_start = {
	.name = "record.start",
	.summary = "run a plan, once, as a job",
	.description = "Answers at once. The client is then sent record.notice and record.ended.",
	.params = start_params,
	.result_schema = "job",
	.flags = TR_OP_CHANGES,
	.run = run_start,
};

const struct tr_op tr_op_record_status = {
	.name = "record.status",
	.summary = "say how far a job is",
	.params = job_params,
	.result_schema = "job",
	.run = run_status,
};

const struct tr_op tr_op_record_wait = {
	.name = "record.wait",
	.summary = "wait for the end of a job",
	.description = "The client is sent the job's notifications from now on. Cancelling this "
		       "request leaves the job running.",
	.params = wait_params,
	.result_schema = "job",
	.run = run_wait,
};

const struct tr_op tr_op_record_stop = {
	.name = "record.stop",
	.summary = "end a job early and keep its trace",
	.description = "Answers at once; record.wait gives the recording.",
	.params = job_params,
	.result_schema = "job",
	.flags = TR_OP_CHANGES,
	.run = run_stop,
};

const struct tr_op tr_op_record_cancel = {
	.name = "record.cancel",
	.summary = "end a job and keep nothing",
	.description = "Answers at once; the board is clean when record.wait answers.",
	.params = job_params,
	.result_schema = "job",
	.flags = TR_OP_CHANGES,
	.run = run_cancel,
};

const struct tr_op tr_op_record_jobs = {
	.name = "record.jobs",
	.summary = "list the running and recent jobs of all clients",
	.result_schema = "jobs",
	.run = run_jobs,
};
