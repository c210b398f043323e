/* SPDX-License-Identifier: MIT */
/* The options that the tracefs and trace-cmd recorders have of their own. */
#pragma once

#include "base/params.h"

extern const struct tr_param tr_ftrace_params[];
