/* SPDX-License-Identifier: MIT */
/*
 * What went on where a critical path ends. The walk in path.c hands each piece of time to one of
 * these functions, which put it down to a cause and a culprit, so that the causes of a path add up
 * to its window.
 */
#pragma once

#include "query/why/path.h"

enum tr_cause {
	TR_CAUSE_UNKNOWN,
	TR_CAUSE_COMPUTING,
	TR_CAUSE_PREEMPTED,
	TR_CAUSE_INTERRUPTS,
	TR_CAUSE_LATE_TIMER,
	TR_CAUSE_SLEEPING,
	TR_CAUSE_STOPPED,
	TR_CAUSE_DISK,
	TR_CAUSE_RECLAIM,
	TR_CAUSE_PAGE_FAULTS,
	TR_CAUSE_NETWORK,
	TR_CAUSE_GPU,
	TR_CAUSE_THROTTLED,
	TR_CAUSE_IDLE_EXIT,
	TR_CAUSE_SLOW_CLOCK,
	TR_N_CAUSES
};

/* "computing", "late_timer" and so on. */
const char *tr_cause_name(enum tr_cause cause);
/* The cause that a kind of span stands for, or TR_CAUSE_UNKNOWN. */
enum tr_cause tr_cause_of_kind(unsigned int kind);
/* The TR_BIT()s of the kinds that stand for it. */
uint64_t tr_cause_get_kinds(enum tr_cause cause);

/* A culprit is an actor, or with this bit the index of a device's track. */
#define TR_DEVICE 0x80000000U

/* Time that one thread of a path lost to one cause and culprit. */
struct tr_blame {
	enum tr_cause cause;
	uint32_t culprit;	      /* may be TR_NOBODY */
	const struct tr_node *victim; /* a thread */
	int64_t ns;
	int16_t prio; /* the culprit's, if it held the CPU */
};

/* All of a path, as struct tr_blame. */
GArray *tr_path_blames_new(const tr_path *path);
/* The largest, where the longest waits lead. */
struct tr_blame tr_path_get_blame(const tr_path *path);
/* The largest for the waits that a node ended. Its `ns` is 0 if they were followed further. */
struct tr_blame tr_node_get_reason(const struct tr_node *waker);

struct tr_hottest {
	uint32_t stack; /* one that has that function innermost; 0 if there are no samples */
	size_t samples, all_samples;
};

/* The function with the most of a thread's samples. */
struct tr_hottest tr_node_get_hottest(const tr_path *path, const struct tr_node *node);
/* Whether a trace can tell page faults from computing. */
bool tr_index_shows_faults(const tr_index *index);

/* For the walk. */
void tr_blame_add(struct tr_node *thread, enum tr_cost cost, enum tr_cause cause, uint32_t culprit,
		  struct tr_piece piece);
void tr_blame_add_reason(struct tr_node *waker, enum tr_cause cause, uint32_t culprit,
			 struct tr_piece piece);

/* causes-cpu.c */
void tr_blame_running(const tr_path *path, struct tr_node *thread, struct tr_piece piece);
/* Whether a runnable thread waited because it had used up its share of CPU time. */
bool tr_wait_is_throttled(const tr_path *path, const struct tr_interval *wait);
void tr_blame_idle_cpu(const tr_path *path, struct tr_node *thread, struct tr_piece piece);
/* What a sample's stack, or that of a sleep, shows; TR_CAUSE_UNKNOWN if it shows nothing. */
enum tr_cause tr_cause_of_stack(const tr_index *index, uint32_t stack);

/*
 * causes-sleep.c. Returns false if the waker is a thread that has to answer for the piece.
 * `in_network` says that a network softirq lies on the path above.
 */
bool tr_blame_sleep(const tr_path *path, struct tr_node *waker, const struct tr_interval *sleep,
		    bool in_network, struct tr_piece piece);

/* The run of the softirq that ended a sleep, if one did. */
bool tr_sleep_get_softirq(const tr_path *path, const struct tr_interval *sleep,
			  struct tr_interval *run);

/*
 * Narrows a piece to the time in which the softirq that ended the sleep was pending, while its
 * ksoftirqd waited for the CPU. Returns that thread, or TR_NOBODY if there is no such time.
 */
uint32_t tr_sleep_find_ksoftirqd(const tr_path *path, const struct tr_interval *sleep,
				 struct tr_piece *piece);
