/* SPDX-License-Identifier: MIT */
/* One verdict: a "check" of schemas/lab.schema.json. */
#pragma once

#include "base/json.h"

/* A check without a figure. `reason` is NULL for one that passes. */
json_object *tr_check_new(const char *name, const char *status, const char *reason,
			  const char *format, ...) G_GNUC_PRINTF(4, 5);

/* A figure in one of the checks' units: "ns", "count" or "percent". */
char *tr_check_figure_new(double value, const char *unit);
/* Whether the "status" of a result or a check is that. */
bool tr_lab_status_is(json_object *object, const char *status);
