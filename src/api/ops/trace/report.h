/* SPDX-License-Identifier: MIT */
/* What the report command and the service's parts of a report share. */
#pragma once

#include "service/context.h"

/* trace and partial. */
extern const struct tr_param tr_report_trace_params[];
