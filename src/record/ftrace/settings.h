/* SPDX-License-Identifier: MIT */
/* What one of the two ftrace recorders chose, as a manifest's "settings" show it. */
#pragma once

#include "trace/manifest.h"

struct tr_ftrace_settings {
	json_object *source;
	GPtrArray *skipped_events;
	GPtrArray *events;
	int64_t buffer_size_kb; /* for each CPU */
	char *tracer;
	int64_t period_ns; /* of timerlat or osnoise */
	GPtrArray *probes; /* of struct tr_manifest_probe, until the review moves them there */
	char *version;	   /* of trace-cmd */
	struct tr_manifest_until *until; /* until the review moves it to the manifest */
	char *buffer;			 /* "instance", "top-level" or "persistent" */
	char *instance;			 /* the name of one that is not the recording's own */
	bool existing;			 /* `fetch` found the events there */
	char *last_boot_info; /* the kernel's file, if those may be from an earlier boot */
	int64_t page_size;
	char *tracefs; /* where the board has it */
};

extern const struct tr_mapping tr_ftrace_settings_mapping;
