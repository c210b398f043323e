/* SPDX-License-Identifier: MIT */
/* One row of a track: intervals of time that follow each other without a hole. */
#pragma once

#include "index/sequence.h"
#include "trace/event.h"

enum tr_activity {
	TR_ACTIVITY_NOTHING, /* an idle CPU, no interrupt, a thread that is not born or is dead */
	TR_ACTIVITY_UNKNOWN,
	TR_ACTIVITY_RUNNING,   /* also any slice of a module's track */
	TR_ACTIVITY_WOKEN,     /* runnable since a wakeup */
	TR_ACTIVITY_PREEMPTED, /* runnable since it lost its CPU */
	TR_ACTIVITY_SLEEPING,
	TR_ACTIVITY_BLOCKED, /* uninterruptibly */
	TR_ACTIVITY_STOPPED,
	TR_N_ACTIVITIES
};

/* Actors and strings are given by their numbers in the index; 0 stands for none. */
struct tr_interval {
	int64_t start_ns, end_ns;
	union {
		/* On a CPU: who runs. For a thread that is not runnable: who wakes or creates it.
		 */
		uint32_t actor;
		uint32_t label; /* on a module's track: a string */
	};
	union {
		uint32_t stack;	 /* where a thread left its CPU: a string */
		uint32_t raiser; /* the actor that raised a softirq */
		uint32_t level;	 /* on a track of levels */
	};
	union {
		uint32_t call;	      /* the system call or lock that a thread is in: a string */
		uint32_t deferred_us; /* from a softirq's raise until ksoftirqd ran it */
	};
	int16_t cpu; /* that a thread runs on, waits for or is woken from */
	int16_t prio;
	uint8_t activity; /* enum tr_activity */
};

/* Empty when zeroed. */
struct tr_lane {
	struct tr_sequence intervals;
};

/* Likewise. */
struct tr_lane_writer {
	tr_sequence_writer *intervals;
	int64_t end_ns;
};

/* The CPU shares a number with the activity, since both are small and change together. */
enum {
	TR_LANE_END,
	TR_LANE_ACTIVITY_AND_CPU,
	TR_LANE_ACTOR,
	TR_LANE_STACK,
	TR_LANE_CALL,
	TR_LANE_PRIO,
	TR_LANE_FIELDS
};
#define TR_ACTIVITY_BITS 3

void tr_lane_append_record(struct tr_lane_writer *writer, tr_index_writer *file, int64_t start_ns,
			   const int64_t *record, enum tr_activity filler);

/*
 * Adds an interval, less any part that the lane covers, after one of `filler` in any hole. Inline,
 * because copying an interval just after its small members were set stalls the processor.
 */
static inline void tr_lane_append(struct tr_lane_writer *writer, tr_index_writer *file,
				  struct tr_interval interval, enum tr_activity filler)
{
	const int64_t record[TR_LANE_FIELDS] = {
		[TR_LANE_END] = interval.end_ns,
		[TR_LANE_ACTIVITY_AND_CPU] =
			(interval.cpu - TR_NO_CPU) << TR_ACTIVITY_BITS | interval.activity,
		[TR_LANE_ACTOR] = interval.actor,
		[TR_LANE_STACK] = interval.stack,
		[TR_LANE_CALL] = interval.call,
		[TR_LANE_PRIO] = interval.prio == TR_NO_PRIO ? 0 : interval.prio * 2 + 1,
	};

	tr_lane_append_record(writer, file, interval.start_ns, record, filler);
}

struct tr_lane tr_lane_finish(struct tr_lane_writer *writer);

/* Reads any lanes of one file, and keeps their latest chunks decoded. It is for one thread. */
typedef struct tr_lane_reader tr_lane_reader;

tr_lane_reader *tr_lane_reader_new(const uint8_t *file);
void tr_lane_reader_free(tr_lane_reader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_lane_reader, tr_lane_reader_free)

static inline uint64_t tr_lane_count(const struct tr_lane *lane)
{
	return lane->intervals.count;
}

/* The place of the first interval that ends after ts_ns, or the count if none does. */
uint64_t tr_lane_find(tr_lane_reader *reader, const struct tr_lane *lane, int64_t ts_ns);
struct tr_interval tr_lane_get(tr_lane_reader *reader, const struct tr_lane *lane, uint64_t place);
/* The interval that holds a moment; false if the lane does not reach it. */
bool tr_lane_get_at(tr_lane_reader *reader, const struct tr_lane *lane, int64_t ts_ns,
		    struct tr_interval *interval);

/* The time spent running between two moments. */
int64_t tr_lane_get_busy_ns(tr_lane_reader *reader, const struct tr_lane *lane, int64_t from_ns,
			    int64_t to_ns);

struct tr_lane_summary {
	int64_t busy_ns, longest_ns;
	/* Of the longest interval that does something; TR_ACTIVITY_NOTHING if none does. */
	enum tr_activity activity;
	uint32_t actor;
};

/* Of the whole intervals from place `first` up to, but without, `last`. */
struct tr_lane_summary tr_lane_summarise(tr_lane_reader *reader, const struct tr_lane *lane,
					 uint64_t first, uint64_t last);

/*
 * Finds an interval that ends at or after from_ns and before to_ns, up to which the lane can be
 * summarised without decoding it. Returns the place after it and sets *end_ns, or returns 0.
 */
uint64_t tr_lane_find_break(tr_lane_reader *reader, const struct tr_lane *lane, int64_t from_ns,
			    int64_t to_ns, int64_t *end_ns);
