/* SPDX-License-Identifier: MIT */
#include "record/ftrace/settings.h"

/* clang-format off */
const struct tr_mapping tr_ftrace_settings_mapping = TR_MAPPING(struct tr_ftrace_settings,
	{ TR_MEMBER(struct tr_ftrace_settings, skipped_events) },
	{ TR_MEMBER(struct tr_ftrace_settings, events) },
	{ TR_MEMBER(struct tr_ftrace_settings, buffer_size_kb) },
	{ TR_MEMBER(struct tr_ftrace_settings, tracer) },
	{ TR_MEMBER(struct tr_ftrace_settings, period_ns) },
	{ TR_MEMBER_STRUCTS(struct tr_ftrace_settings, probes, &tr_manifest_probe_mapping) },
	{ TR_MEMBER(struct tr_ftrace_settings, version) },
	{ TR_MEMBER_STRUCT(struct tr_ftrace_settings, until, &tr_manifest_until_mapping) },
	{ TR_MEMBER(struct tr_ftrace_settings, buffer) },
	{ TR_MEMBER(struct tr_ftrace_settings, instance) },
	{ TR_MEMBER(struct tr_ftrace_settings, existing) },
	{ TR_MEMBER(struct tr_ftrace_settings, last_boot_info) },
	{ TR_MEMBER(struct tr_ftrace_settings, page_size) },
	{ TR_MEMBER(struct tr_ftrace_settings, tracefs) });
/* clang-format on */
