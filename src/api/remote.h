/* Calling an operation on behalf of a service's client. */
#pragma once

#include "api/op.h"

/* Like tr_params_check(), without the entries that only the command line has. */
json_object *tr_remote_check_params(const struct tr_param *table, json_object *given,
				    GError **error) TR_MUST_CHECK;

/* Runs op with a stop of its own, and gives a result or an error but never both. */
json_object *tr_remote_run(const struct tr_op *op, struct tr_call *call,
			   GError **error) TR_MUST_CHECK;
