/* SPDX-License-Identifier: MIT */
/* One row of a timeline: intervals of time that follow each other without a hole. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum tr_activity {
	TR_ACTIVITY_NOTHING, /* an idle CPU, no interrupt, a thread that is not born or is dead */
	TR_ACTIVITY_UNKNOWN,
	TR_ACTIVITY_RUNNING,
	TR_ACTIVITY_WOKEN,     /* runnable since a wakeup */
	TR_ACTIVITY_PREEMPTED, /* runnable since it lost its CPU */
	TR_ACTIVITY_SLEEPING,
	TR_ACTIVITY_BLOCKED, /* uninterruptibly */
	TR_ACTIVITY_STOPPED,
	TR_N_ACTIVITIES
};

/* Lasts until the next one starts. */
struct tr_interval {
	int64_t start_ns;
	/*
	 * An index of the timeline's actors, or 0. On a CPU: who runs. For a thread that is not
	 * runnable: who ends that, by waking or creating it.
	 */
	uint32_t actor;
	union {
		uint32_t stack;	 /* where a thread left its CPU; an index of stacks, or 0 */
		uint32_t raiser; /* the interrupt that raised a softirq; an actor, or 0 */
	};
	int16_t cpu; /* that a thread runs on, waits for or is woken from */
	int16_t prio;
	uint16_t call;	  /* the system call or lock that a thread is in; an index of calls, or 0 */
	uint8_t activity; /* enum tr_activity */
};

struct tr_lane {
	struct tr_interval *intervals; /* one more than count, to mark the end */
	struct tr_lane_block *blocks;
	uint32_t count, room;
};

void tr_lane_clear(struct tr_lane *lane);

/*
 * Adds an interval, less any part that the lane already covers, after one of `filler` if it leaves
 * a hole. False if there is no memory.
 */
bool tr_lane_append(struct tr_lane *lane, struct tr_interval interval, int64_t end_ns,
		    enum tr_activity filler);
/* Drops the intervals that start at or after ts_ns. */
void tr_lane_rewind(struct tr_lane *lane, int64_t ts_ns);

/* Prepares the lookups below. False if there is no memory. */
bool tr_lane_seal(struct tr_lane *lane);

static inline int64_t tr_interval_end(const struct tr_interval *interval)
{
	return interval[1].start_ns;
}

/* The first interval that ends after ts_ns, or count if none does. */
uint32_t tr_lane_find(const struct tr_lane *lane, int64_t ts_ns);

/* The time spent running between two moments. */
int64_t tr_lane_get_busy_ns(const struct tr_lane *lane, int64_t from_ns, int64_t to_ns);

struct tr_lane_summary {
	const struct tr_interval *longest; /* of those that do something; NULL if none does */
	int64_t busy_ns;
};

/* Of the whole intervals from index `first` up to, but without, `last`. */
struct tr_lane_summary tr_lane_summarise(const struct tr_lane *lane, uint32_t first, uint32_t last);
