/* SPDX-License-Identifier: MIT */
/* The options that the tracefs and trace-cmd recorders have of their own. */
#pragma once

#include "record/request.h"

extern const struct tr_param tr_ftrace_params[];

/* An entry of the option "conditions". The request lends the strings. */
struct tr_ftrace_condition {
	const char *event, *field, *op;
	const char *value; /* NULL unless it is a whole number or a string */
	bool is_number;
};

/* An array of struct tr_ftrace_condition. */
GArray *tr_ftrace_conditions_new(const tr_request *request);
