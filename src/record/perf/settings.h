/* SPDX-License-Identifier: MIT */
/* What the perf recorder chose, as a manifest's "settings" show it. */
#pragma once

#include "base/mapping.h"

struct tr_perf_settings {
	json_object *source;
	int64_t frequency; /* 0 if only switches are sampled */
	char *sysroot;
	int64_t buffer_bytes;
	int64_t copy_limit_bytes; /* of the programs that are copied for their symbols */
	GArray *cpus;		  /* int64_t; NULL for all */
	bool follows;
};

extern const struct tr_mapping tr_perf_settings_mapping;
