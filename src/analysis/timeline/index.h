/* SPDX-License-Identifier: MIT */
/* The inside of a timeline, for the code that builds it, draws it and explains it. */
#pragma once

#include "analysis/threads.h"
#include "analysis/timeline/lane.h"
#include "analysis/timeline/timeline.h"

enum tr_actor_kind {
	TR_ACTOR_NOBODY, /* actor 0 */
	TR_ACTOR_IDLE,	 /* actor 1 */
	TR_ACTOR_THREAD,
	TR_ACTOR_IRQ,
	TR_ACTOR_SOFTIRQ,
	TR_ACTOR_IPI,
	TR_ACTOR_TIMER,
	TR_ACTOR_SCHEDULER,
};

#define TR_TIMELINE_MAX_INTERVALS (100 * 1000 * 1000) /* 2.4 GB */
#define TR_LOCK_CALL "lock " /* starts the name of a call that is a wait for a named lock */

#define TR_NOBODY 0
#define TR_IDLE 1

struct tr_sample {
	int64_t ts_ns;
	uint32_t stack;
};

/* A wakeup latency, as the report measures it. */
struct tr_wakeup {
	int64_t from_ns, to_ns;
};

/* Whatever can hold a CPU or wake a thread. A thread id that is used again gives a new actor. */
struct tr_actor {
	enum tr_actor_kind kind;
	int32_t id; /* a thread id, an interrupt line or a vector; -1 if there is none */
	int32_t pid;
	const char *name; /* never NULL; "" for a handler that the trace does not identify */

	/* The rest is for threads. */
	enum tr_owner owner;
	struct tr_lane lane;
	int64_t first_ns, last_ns; /* from its first event to its death or the end of the trace */
	uint32_t creator;	   /* the actor that created it at first_ns, or TR_NOBODY */
	GArray *wakeups; /* struct tr_wakeup, each longer than 0; NULL if there are none */
	GArray *samples; /* struct tr_sample; NULL if there are none */
};

struct tr_cpu_lanes {
	struct tr_lane tasks, irqs, softirqs;
};

struct tr_marker {
	int64_t ts_ns;
	const char *text;
	uint32_t actor;
};

struct tr_timeline_gap {
	int64_t from_ns, to_ns;
	int cpu;
	bool user_only;	 /* it hides markers, but nothing that the kernel did */
	bool clock_step; /* no events were lost */
};

struct tr_timeline {
	struct tr_trace *trace;
	int64_t start_ns, end_ns;
	GPtrArray *actors;
	GArray *cpus; /* struct tr_cpu_lanes */
	GArray *markers;
	GArray *gaps;
	GPtrArray *calls;  /* of names; the first is NULL */
	GPtrArray *stacks; /* of frames, innermost first, one a line; the first is NULL */
	GStringChunk *strings;
	uint64_t kinds;	    /* a bit for each enum tr_kind that occurs */
	bool filtered;	    /* switches are missing, as under a PID filter */
	bool knows_context; /* events say whether an interrupt wrote them */
	const char *loss_status;
	char *partial;
};

tr_timeline *tr_timeline_new_empty(struct tr_trace *trace);

static inline struct tr_actor *tr_timeline_get_actor(const tr_timeline *timeline, uint32_t index)
{
	return timeline->actors->pdata[index];
}

static inline bool tr_timeline_has(const tr_timeline *timeline, enum tr_kind kind)
{
	return timeline->kinds >> kind & 1;
}

/* NULL for a CPU that the trace does not have. */
static inline struct tr_cpu_lanes *tr_timeline_get_cpu(const tr_timeline *timeline, int cpu)
{
	if (cpu < 0 || (unsigned int)cpu >= timeline->cpus->len)
		return NULL;
	return &g_array_index(timeline->cpus, struct tr_cpu_lanes, cpu);
}

/* Sets "kind", "id" and "name", and "pid" where it is known. */
void tr_actor_describe(const struct tr_actor *actor, json_object *object);

/*
 * Fills in the ends that are TR_TIMELINE_NO_TIME with the trace's. Fails if the range is empty or
 * lies outside the trace.
 */
bool tr_timeline_resolve_range(const tr_timeline *timeline, int64_t *from_ns, int64_t *to_ns,
			       GError **error) TR_MUST_CHECK;
