/* SPDX-License-Identifier: MIT */
/*
 * A trace's tracks on disk, for questions about any part of it. The index is built in one pass,
 * kept in a cache, and mapped, so memory does not grow with the events. It never changes once it is
 * open, and may be shared between threads.
 *
 * It holds each track twice: as lanes (lane.h), which say what went on at a moment, and as the
 * spans that the tracker delivered (spans.h).
 *
 * An index is of one machine. Those of a trace's machines lie in one file and number their actors,
 * tracks and strings together, so a path of waits can pass from one to another.
 */
#pragma once

#include "analysis/tracker.h"
#include "index/lane.h"

#define TR_NO_TIME INT64_MIN
#define TR_LOCK_CALL "lock " /* starts the name of a call that is a wait for a named lock */

#define TR_NOBODY 0
#define TR_IDLE 1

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

/* Whatever can hold a CPU or wake a thread. A thread id that is used again gives a new actor. */
struct tr_actor {
	enum tr_actor_kind kind;
	int32_t id; /* a thread id, an interrupt line or a vector; -1 if there is none */
	int32_t pid;
	const char *name;  /* never NULL; "" for a handler that the trace does not identify */
	uint8_t machine;   /* 0 for nobody and the idle task, which all machines share */
	const char *board; /* NULL for those two, and in a trace of one machine */

	/* The rest is for threads. */
	enum tr_owner owner;
	uint32_t creator;	   /* the actor that created it at first_ns, or TR_NOBODY */
	int64_t first_ns, last_ns; /* from its first event to its death or the end of the trace */
	struct tr_lane lane;
	struct tr_sequence wakeups, samples; /* see moments.h */
};

struct tr_cpu_lanes {
	struct tr_lane tasks, irqs, softirqs;
};

enum tr_place { TR_ON_CPU, TR_ON_THREAD, TR_ON_TRACK };

/* One row of a module's track. */
struct tr_row {
	enum tr_place place;
	uint32_t owner; /* a CPU, an actor, or the index of a named track */
	uint16_t kind, row;
	uint32_t highest_level;
	struct tr_lane lane;
};

struct tr_index_gap {
	int64_t from_ns, to_ns;
	int cpu;
	uint32_t cause;	 /* a string */
	bool user_only;	 /* it hides markers, but nothing that the kernel did */
	bool clock_step; /* no events were lost */
};

typedef struct tr_index {
	struct tr_trace *trace;	       /* its machine alone */
	struct tr_tracker_facts facts; /* as at the end of the pass */
	int64_t start_ns, end_ns;
	const char *loss_status;
	bool knows_context; /* events say whether an interrupt wrote them */
	bool has_stacks;

	const struct tr_actor *actors;
	const uint32_t *thread_actors; /* by a thread's index */
	const struct tr_cpu_lanes *cpus;
	const struct tr_row *rows;	 /* sorted by place, owner, kind and row */
	const struct tr_track *tracks;	 /* by their index; one without spans has no name */
	const struct tr_index_gap *gaps; /* by their start */
	size_t n_actors, n_cpus, n_rows, n_gaps;

	struct tr_trace *whole;
	const struct tr_index *const *machines; /* of the whole; this is machines[machine] */
	unsigned int machine, n_machines;
	const char *board;	 /* NULL if there is one machine */
	uint32_t first_track;	 /* those before it are other machines' */
	uint32_t threads_before; /* that the machines before it have */

	/* For the files of this folder, and for tr_lane_reader_new(). */
	const uint8_t *file;
	const struct tr_index_layout *layout;
} tr_index;

/*
 * From the cache, or else by reading the trace. Holds a reference to the trace. Every string that
 * the index lends lives as long as the index. It is the first machine's, which owns the others.
 */
tr_index *tr_index_open_machines(struct tr_trace *trace, const struct tr_wait *wait,
				 GError **error) TR_MUST_CHECK;
void tr_index_close(tr_index *index);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_index, tr_index_close)

static inline const struct tr_actor *tr_index_get_actor(const tr_index *index, uint32_t number)
{
	return &index->actors[number];
}

/* Whether an actor is a thread of the index's own machine. */
static inline bool tr_index_has_thread(const tr_index *index, const struct tr_actor *actor)
{
	return actor->kind == TR_ACTOR_THREAD && actor->machine == index->machine;
}

/* The index of the machine that has an actor or a track. */
static inline const tr_index *tr_index_of_actor(const tr_index *index, uint32_t number)
{
	return number > TR_IDLE ? index->machines[index->actors[number].machine] : index;
}

const tr_index *tr_index_of_track(const tr_index *index, uint32_t track);
/* The sum of all machines'. `partial` is lent, and is why the first that is partial is so. */
struct tr_loss tr_index_sum_loss(const tr_index *index, const char **partial);
/* "lost" if any machine lost events, else "unknown" if any cannot tell, else "none". */
const char *tr_index_get_whole_loss(const tr_index *index);

/* TR_NOBODY for NULL. */
static inline uint32_t tr_index_find_actor(const tr_index *index, const struct tr_thread *thread)
{
	return thread ? index->thread_actors[thread->index] : TR_NOBODY;
}

/*
 * NULL for number 0. A stack is its frames, innermost first, one a line. An empty line parts the
 * kernel's frames from those of the program.
 */
const char *tr_index_get_string(const tr_index *index, uint32_t number);

static inline bool tr_index_has(const tr_index *index, enum tr_kind kind)
{
	return index->facts.kinds >> kind & 1;
}

/* NULL for a CPU that the trace does not have. */
static inline const struct tr_cpu_lanes *tr_index_get_cpu(const tr_index *index, int cpu)
{
	return cpu >= 0 && (size_t)cpu < index->n_cpus ? &index->cpus[cpu] : NULL;
}

/* Sets *rows to those of one owner, and returns how many there are. */
size_t tr_index_get_rows(const tr_index *index, enum tr_place place, uint32_t owner,
			 const struct tr_row **rows);

/*
 * Fills in the ends that are TR_NO_TIME with the trace's. Fails if the range is empty or lies
 * outside the trace.
 */
bool tr_index_resolve_range(const tr_index *index, int64_t *from_ns, int64_t *to_ns,
			    GError **error) TR_MUST_CHECK;
