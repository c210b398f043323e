/* What 'record' shares with 'stop', 'fetch', 'diagnose' and 'view'. */
#pragma once

#include "record/job/job.h"
#include "record/request.h"
#include "service/call.h"
#include "trace/manifest.h"

/* For a job that this call runs. They borrow from it. */
struct tr_job_options tr_call_get_job_options(const struct tr_call *call);
/* The plan for a dry run. Otherwise it says `notice` if given, and gives the judged manifest. */
json_object *tr_record_carry_out(struct tr_call *call, tr_session *session, const tr_plan *plan,
				 const struct tr_job_options *options, const char *notice,
				 GError **error) TR_MUST_CHECK;
/* Sets the exit status for a recording that has lost events or missed its spike. */
void tr_record_judge(struct tr_call *call, const tr_request *request, const tr_manifest *manifest);

/* A manifest, or the plan of a dry run. */
void tr_record_print(const struct tr_call *call, json_object *result);

/* For a command that was given a trace: refuses those options of a recording. */
bool tr_record_check_absent(const struct tr_call *call, const struct tr_param *options,
			    GError **error) TR_MUST_CHECK;
