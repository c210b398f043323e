/* SPDX-License-Identifier: MIT */
/* The options that the perf recorder has of its own. */
#pragma once

#include "base/params.h"

extern const struct tr_param tr_perf_params[];
