/* SPDX-License-Identifier: MIT */
/* Several traces, read as one. Each is opened by its own reader, and their cursors are merged. */
#pragma once

#include "trace/clock.h"
#include "trace/format.h"
#include "trace/merge/parts.h"

struct merge_part {
	const struct tr_part *listed;
	struct tr_trace *trace;
	struct tr_clock clock; /* from its own to the whole trace's */
	/* By its own index: the whole trace's type, or NULL if an earlier part has those events. */
	GPtrArray *types;
	uint8_t machine;
	bool only_samples; /* nothing is paired from it, so its gaps cut nothing */
};

struct merge {
	struct tr_trace *trace;
	const struct tr_trace_info *info;
	tr_parts *list;
	struct merge_part parts[TR_MAX_PARTS];
	size_t count;
	bool of_machines; /* each part is another machine's */
	/* The parts after the first count from from_ns, until the first ends or to_ns if later. */
	uint64_t from_ns, to_ns;
};

/* stream.c */
void *merge_start(void *reader, struct tr_cursor *cursor, uint64_t from_ns, GError **error);
int merge_read(void *data, struct tr_event *events, int capacity, GError **error);
void merge_stop(void *data);
struct tr_cursor *merge_get_origin(void *data, const struct tr_event *event);
