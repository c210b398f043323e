/* What a front gives to an operation (api/op.h) for one run. */
#pragma once

#include "base/observer.h"
#include "base/params.h"
#include "base/wait.h"

#include <stdio.h>

struct tr_board;
struct tr_context;
struct tr_control;
struct tr_live;
struct tr_trace;

/* A service's client, as something to tell of a job. What is not vital may be dropped. */
struct tr_client {
	void (*notify)(const struct tr_client *client, const char *method, json_object *params,
		       bool vital);
};

/* One run of an operation. */
struct tr_call {
	struct tr_context *context; /* what outlives a call in a service: links, traces, jobs */
	json_object *params;	    /* already checked against the operation's table */
	struct tr_wait wait;
	tr_cancel *stop; /* for TR_OP_STOPPABLE: end early and keep the result */
	const struct tr_observer *observer;
	const struct tr_client *client; /* NULL when there is none to notify */
	struct tr_control *control;	/* of the job that this call runs, if it is one */
	struct tr_live *live;		/* likewise */

	/* What the front can take. An operation goes by these, and never asks which front it is. */
	bool json;   /* the result is wanted as JSON */
	bool paged;  /* it goes into one message, so its lists must be short */
	FILE *out;   /* for text, and for what is too long to return; NULL if there is none */
	bool colour; /* out is a terminal and NO_COLOR is not set */
	int columns;
	void (*detach)(void); /* with --detach: ends the command, while the call goes on */

	/* Set by the operation. */
	bool printed;	 /* it has written its result to out itself */
	int exit_status; /* for a result that is delivered and still not a success, such as 5 */
};
