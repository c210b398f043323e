/* SPDX-License-Identifier: MIT */
/* The page, and the operations that it may call on the traces that the site was given. */
#pragma once

#include "api/op.h"
#include "service/context.h"

struct tr_site {
	const char *title;
	struct tr_context *context;
	/*
	 * The page calls its traces "main" and "baseline". Each is a member of this object, and
	 * holds the parameters that say which trace that is. They replace the page's own.
	 */
	json_object *traces;
	/* "job:ID" if "main" is that. The page may then name a part of the job too. */
	const char *job_trace;
	json_object *settings; /* for the page: see Settings in export/html/page/types.js */
	/* Answers the methods that are no operation on a trace; NULL without an error for none. */
	json_object *(*answer)(void *data, const char *method, struct tr_call *call,
			       GError **error);
	void *data;
};

/* "port" and "no_open". */
extern const struct tr_param tr_site_params[];

/* Gives the object one of the call's parameters, if it has that. */
void tr_site_copy_param(const struct tr_call *call, const char *name, json_object *to);

/* Prints the address, opens a browser, and serves until the call is stopped or cancelled. */
bool tr_site_serve(const struct tr_site *site, struct tr_call *call, GError **error) TR_MUST_CHECK;
