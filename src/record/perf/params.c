/* SPDX-License-Identifier: MIT */
#include "record/perf/params.h"

const struct tr_param tr_perf_params[] = {
	{ .name = "frequency",
	  .type = TR_TYPE_INT,
	  .flags = TR_PARAM_SOURCE,
	  .min = 1,
	  .max = 100000,
	  .metavar = "HZ",
	  .help = "perf: sample call stacks this often" },
	{ .name = "off_cpu",
	  .type = TR_TYPE_BOOL,
	  .flags = TR_PARAM_SOURCE,
	  .help = "perf: sample the call stack wherever a thread leaves its CPU" },
	{ 0 },
};
