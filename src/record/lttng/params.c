/* SPDX-License-Identifier: MIT */
#include "record/lttng/params.h"

#define KIB INT64_C(1024)

const struct tr_param tr_lttng_params[] = {
	{ .name = "snapshot",
	  .type = TR_TYPE_BOOL,
	  .group = TR_GROUP_RECORDER,
	  .help = "lttng: keep only the newest events, and write them once at the end" },
	{ .name = "syscalls",
	  .flags = TR_PARAM_COMMAS | TR_PARAM_SOURCE,
	  .metavar = "GLOB,...",
	  .help = "lttng: system calls by name, with their arguments" },
	{ .name = "user_events",
	  .flags = TR_PARAM_COMMAS | TR_PARAM_SOURCE,
	  .metavar = "PROVIDER:NAME,...",
	  .help = "lttng: user-space events" },
	{ .name = "allow_pending_events",
	  .type = TR_TYPE_BOOL,
	  .group = TR_GROUP_RECORDER,
	  .help = "lttng: accept user events that no running program offers yet" },
	{ .name = "subbuffer_size",
	  .type = TR_TYPE_SIZE,
	  .min = 4 * KIB,
	  .max = KIB * KIB * KIB,
	  .group = TR_GROUP_RECORDER,
	  .help = "lttng: the size of each sub-buffer" },
	{ .name = "subbuffers",
	  .type = TR_TYPE_INT,
	  .min = 2,
	  .max = 4096,
	  .group = TR_GROUP_RECORDER,
	  .help = "lttng: sub-buffers for each CPU" },
	{ 0 },
};
