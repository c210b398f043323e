/* SPDX-License-Identifier: MIT */
/* The page that comes with a diagnosis. */
#pragma once

#include "query/diagnose/diagnose.h"
#include "service/call.h"

/* "page" and "no_page". */
extern const struct tr_param tr_diagnosis_page_params[];

/*
 * The diagnosis as the operation's result, after writing its page where the call says. People get
 * one unasked, in the current folder; if that one fails, they only get a warning.
 */
json_object *tr_diagnosis_deliver(const tr_diagnosis *diagnosis, const struct tr_call *call,
				  GError **error) TR_MUST_CHECK;
