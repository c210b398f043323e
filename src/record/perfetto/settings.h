/* SPDX-License-Identifier: MIT */
/* What the Perfetto recorder chose, as a manifest's "settings" show it. */
#pragma once

#include "base/mapping.h"

struct tr_perfetto_settings {
	json_object *source;
	char *version;
	char *daemons_found; /* "all", "traced" or "none" */
	GPtrArray *skipped_events;
	GPtrArray *dropped; /* what --drop-unavailable left out */
	bool triggered;	    /* the config waits for a trigger */
	bool ftrace;
};

extern const struct tr_mapping tr_perfetto_settings_mapping;
