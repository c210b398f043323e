/* SPDX-License-Identifier: MIT */
#include "record/perf/settings.h"

/* clang-format off */
const struct tr_mapping tr_perf_settings_mapping = TR_MAPPING(struct tr_perf_settings,
	{ TR_MEMBER(struct tr_perf_settings, frequency) },
	{ TR_MEMBER(struct tr_perf_settings, sysroot) },
	{ TR_MEMBER(struct tr_perf_settings, buffer_bytes) },
	{ TR_MEMBER(struct tr_perf_settings, copy_limit_bytes), .always = true },
	{ TR_MEMBER(struct tr_perf_settings, cpus) },
	{ TR_MEMBER(struct tr_perf_settings, follows), .always = true });
/* clang-format on */
