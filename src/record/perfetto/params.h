/* SPDX-License-Identifier: MIT */
/* The options that the perfetto recorder has of its own. */
#pragma once

#include "base/params.h"

extern const struct tr_param tr_perfetto_params[];
