/* SPDX-License-Identifier: MIT */
/* What the LTTng recorder chose, as a manifest's "settings" show it. */
#pragma once

#include "base/mapping.h"

/* A thing that was asked for, and the globs of the names that it gives in a trace. */
struct tr_lttng_expected {
	char *asked;
	GPtrArray *globs;
};

GArray *tr_lttng_expected_new(void);
/* Takes globs. They replace any that asked had before. */
void tr_lttng_expect(GArray *expected, const char *asked, GPtrArray *globs);

struct tr_lttng_settings {
	json_object *source;
	char *version;
	GPtrArray *skipped_events;
	char *mode; /* "session" or "snapshot" */
	int64_t subbuffer_bytes;
	int64_t subbuffers;
	int64_t total_buffer_bytes;
	GArray *expected;			 /* struct tr_lttng_expected */
	struct tr_optional_int discarded_events; /* LTTng's own counters, once it has stopped */
	struct tr_optional_int lost_packets;
};

extern const struct tr_mapping tr_lttng_settings_mapping;
