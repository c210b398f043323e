/* SPDX-License-Identifier: MIT */
#include "record/perfetto/params.h"

const struct tr_param tr_perfetto_params[] = {
	{ .name = "config",
	  .flags = TR_PARAM_READS | TR_PARAM_SOURCE,
	  .metavar = "FILE",
	  .help = "perfetto: a TraceConfig, as text or binary" },
	{ .name = "drop_unavailable",
	  .type = TR_TYPE_BOOL,
	  .group = TR_GROUP_RECORDER,
	  .help = "perfetto: leave out what the board lacks, instead of refusing" },
	{ 0 },
};
