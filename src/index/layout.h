/* SPDX-License-Identifier: MIT */
/*
 * The tables at the end of an index's file. Only the build of the program that wrote a file reads
 * it, so they are plain structs. A string is given by its number, and pointers are left unused.
 */
#pragma once

#include "index/index.h"

struct tr_table {
	uint64_t offset, count;
};

struct tr_saved_actor {
	struct tr_actor actor;
	uint32_t name;
};

struct tr_saved_thread {
	struct tr_thread thread;
	uint32_t name, process_name;
	uint32_t leader, parent; /* their indexes plus one, or 0 */
};

struct tr_saved_track {
	struct tr_track track;
	uint32_t name, unit;
};

struct tr_saved_loss {
	struct tr_loss_detail detail;
	uint32_t cause;
};

/* The file ends with one for each machine. They share `strings`, `actors` and `tracks`. */
struct tr_index_layout {
	struct tr_tracker_facts facts;
	struct tr_loss loss;
	uint32_t partial, first_track;
	bool knows_context, has_stacks;

	struct tr_table strings; /* the offset of each */
	struct tr_table actors, threads, thread_actors, tracks, losses;
	struct tr_table notes; /* of strings */
	struct tr_table cpus, cpu_events, rows, layers, gaps;
	struct tr_sequence markers, packets, spans[TR_MAX_TRACK_TYPES];
};

/* Leaves room to add and subtract times, whatever a damaged trace holds. */
static inline int64_t tr_time_of(uint64_t ts_ns)
{
	return (int64_t)MIN(ts_ns, (uint64_t)INT64_MAX / 2);
}

static inline struct tr_table tr_table_write(tr_index_writer *file, GArray *array)
{
	return (struct tr_table){ tr_index_write_array(file, array), array->len };
}
