/* SPDX-License-Identifier: MIT */
/*
 * The critical path. While a thread is blocked, its time is charged to whatever ends the wait; if
 * that is a thread, to what that thread did meanwhile, and so on. The result is a tree of waits.
 */
#pragma once

#include "index/index.h"
#include "query/why/senders.h"
#include "query/why/tally.h"

#define TR_PATH_MAX_DEPTH 32
#define TR_PATH_MAX_NODES 100000
#define TR_PATH_MAX_STEPS 12

enum tr_cost {
	TR_COST_RUNNING,
	TR_COST_WAITING, /* for a CPU */
	TR_COST_BLOCKED,
	TR_COST_INTERRUPTED,
	TR_COST_UNKNOWN,
	TR_N_COSTS
};

struct tr_node {
	uint32_t actor; /* TR_NOBODY for waits whose end the trace does not show */
	struct tr_node *parent;
	GPtrArray *children; /* the longest first; their times add up to the blocked time */
	unsigned int depth;
	int64_t ns;
	struct tr_tally waits; /* of the parent for this actor, by call and stack */
	struct tr_tally
		raisers; /* of a softirq, by actor; of a thread, the softirq that it raised */
	struct tr_tally reasons; /* for the parent's waits that end here, by cause and culprit */

	/* The rest is for threads. */
	int64_t cost_ns[TR_N_COSTS]; /* these add up to ns */
	int16_t prio;		     /* in its longest interval */
	int64_t longest_ns;
	struct tr_tally holders;	    /* of the CPU that it waited for, by actor */
	struct tr_tally interrupts;	    /* by actor */
	struct tr_tally inversions;	    /* the holders that are less urgent than the root */
	struct tr_tally blames[TR_N_COSTS]; /* for what is not blocked, by cause and culprit */
	struct tr_tally samples;	    /* by stack */
};

/* One piece of the path, unbroken but for brief interrupts. */
struct tr_step {
	int64_t from_ns, to_ns;
	const struct tr_node *node; /* a thread */
	enum tr_cost cost;
	uint32_t other; /* the actor that held its CPU, interrupted it or woke it */
	int cpu;
};

typedef struct tr_path {
	const tr_index *index; /* the root's; during the walk, that of the thread at hand */
	tr_lane_reader *reader;
	int64_t from_ns, to_ns;
	struct tr_node *root;
	GPtrArray *nodes;
	struct tr_step steps[TR_PATH_MAX_STEPS]; /* the longest, in the order of time */
	unsigned int n_steps;
	int64_t match_ns[TR_N_MATCHES]; /* the waits, by what the search for a sender gave */
	bool cut;			/* a limit above was reached */
} tr_path;

/* Borrows the reader, which is of the index's file. */
tr_path *tr_path_new(const tr_index *index, tr_lane_reader *reader, uint32_t thread,
		     int64_t from_ns, int64_t to_ns, const struct tr_wait *wait,
		     GError **error) TR_MUST_CHECK;
void tr_path_free(tr_path *path);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_path, tr_path_free)

static inline const struct tr_actor *tr_path_get_actor(const tr_path *path, uint32_t number)
{
	return tr_index_get_actor(path->index, number);
}

/* Whether a node's parent waited for it across the network. */
static inline bool tr_node_is_remote(const tr_path *path, const struct tr_node *node)
{
	return node->parent && node->actor > TR_IDLE &&
	       tr_path_get_actor(path, node->actor)->machine !=
		       tr_path_get_actor(path, node->parent->actor)->machine;
}

/* The cost that took the most time. */
enum tr_cost tr_node_get_verdict(const struct tr_node *node);

/* Follows the longest waits down from a thread, to the last thread on the way. */
const struct tr_node *tr_path_follow(const tr_path *path, const struct tr_node *node);

/* Whether a priority is one that should preempt ordinary threads at once. */
bool tr_prio_is_realtime(const tr_index *index, int prio);

static inline bool tr_path_is_realtime(const tr_path *path, int prio)
{
	return tr_prio_is_realtime(path->index, prio);
}
