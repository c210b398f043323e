/* SPDX-License-Identifier: MIT */
/* What the report command and the service's parts of a report share. */
#pragma once

#include "api/context.h"

/* trace and partial. */
extern const struct tr_param tr_report_trace_params[];

tr_trace_loan *tr_report_open_trace(struct tr_call *call, GError **error) TR_MUST_CHECK;
