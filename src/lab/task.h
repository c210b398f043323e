/* SPDX-License-Identifier: MIT */
/* What a lab plan asks for: its jobs, and the single recordings that they come to. */
#pragma once

#include "base/json-type.h"

#include <glib.h>
#include <stdbool.h>

struct tr_lab_job {
	const char *name;
	json_object *request;	/* values of tr_request_params */
	GPtrArray *budgets;	/* of tr_budget */
	GPtrArray *definitions; /* of sections: the plan's and its own, and then NULL */
	unsigned int retries;
	int retry_delay_ms;
	bool allow_loss;
};

/* One repetition of a job on a board. */
struct tr_lab_task {
	char *board;
	const struct tr_lab_job *job;
	unsigned int repetition;
	char *place; /* "BOARD/JOB/N", safe as a relative path */
	bool pooled; /* the board is reserved before use, so hosts can share it */
};
