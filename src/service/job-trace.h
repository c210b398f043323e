/*
 * A job in place of a trace: "job:ID" is all that it has so far, "job:ID:30s" the end of that, and
 * "job:ID:FROM-TO" what lies between two timestamps.
 */
#pragma once

#include "record/live.h"
#include "service/call.h"

bool tr_job_trace_is_meant(const char *trace);

typedef struct tr_job_trace {
	char *folder; /* of its recording, if the job has ended */
	/* If it runs. */
	tr_live *live;
	uint64_t from_ns, to_ns; /* the end is no later than what has arrived */
} tr_job_trace;

void tr_job_trace_clear(tr_job_trace *found);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(tr_job_trace, tr_job_trace_clear)

/* Waits while the job is being set up, and while its recording is being published. */
bool tr_job_trace_find(const struct tr_call *call, const char *trace, tr_job_trace *found,
		       GError **error) TR_MUST_CHECK;
