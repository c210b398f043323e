/* SPDX-License-Identifier: MIT */
/* The index's short records: each thread's wakeups and samples, and the trace's markers. */
#pragma once

#include "index/index.h"

/* A wakeup latency as the report measures it; only those longer than 0 are kept. */
void tr_wakeups_append(tr_sequence_writer **writer, tr_index_writer *file, int64_t from_ns,
		       int64_t to_ns);
void tr_samples_append(tr_sequence_writer **writer, tr_index_writer *file, int64_t ts_ns,
		       uint32_t stack);
void tr_markers_append(tr_sequence_writer **writer, tr_index_writer *file, int64_t ts_ns,
		       const char *text, uint32_t actor);

struct tr_wakeups {
	uint64_t count;
	int64_t from_ns, to_ns; /* of the first of the longest */
};

/* Those that lie wholly between two moments. */
struct tr_wakeups tr_index_sum_wakeups(const tr_index *index, const struct tr_actor *thread,
				       int64_t from_ns, int64_t to_ns);

/* for (bool more = tr_samples_start(&scan, ...); more; more = tr_sequence_next(&scan)) */
bool tr_samples_start(struct tr_sequence_scan *scan, const tr_index *index,
		      const struct tr_actor *thread, int64_t from_ns);

struct tr_sample {
	int64_t ts_ns;
	uint32_t stack;
};

struct tr_sample tr_samples_get(const struct tr_sequence_scan *scan);

/* Likewise. A user-space event counts as a marker, with its name for the text. */
bool tr_markers_start(struct tr_sequence_scan *scan, const tr_index *index, int64_t from_ns);

struct tr_index_marker {
	int64_t ts_ns;
	const char *text;
	uint32_t actor;
};

struct tr_index_marker tr_markers_get(const struct tr_sequence_scan *scan);
