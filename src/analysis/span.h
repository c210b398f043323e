/* SPDX-License-Identifier: MIT */
/* One piece of a track, as the tracker delivers it: a slice, a level, a value or an instant. */
#pragma once

#include "analysis/threads.h"
#include "analysis/track.h"

/* A thread's state is an enum tr_state, or this. */
enum { TR_STATE_RUNNING = TR_N_STATES, TR_N_THREAD_STATES };

static inline bool tr_state_is_runnable(unsigned int state)
{
	return state == TR_STATE_RUNNABLE || state == TR_STATE_PREEMPTED;
}

/* The tracker makes these too. A thread left the CPU runnable, and ran again on `cpu`. */
extern const struct tr_track_type tr_track_type_preempted;

/* Who or what woke a thread. With `level` above TR_IN_TASK, `thread` was merely interrupted. */
struct tr_waker {
	const struct tr_thread *thread; /* NULL if unknown */
	const char *irq_name;		/* of the handler or IPI that was running, or NULL */
	uint64_t timer;	 /* the address of the timer callback that was running, or 0 */
	int32_t irq;	 /* the line that was being handled, or -1 */
	int16_t softirq; /* the vector that was being handled, or -1 */
	int16_t cpu;
	uint8_t level; /* enum tr_context_level, never TR_IN_UNKNOWN */
	bool fork;     /* the thread was created, not woken */
};

/* Whether it is the thread of a threaded interrupt handler. It may be NULL. */
static inline bool tr_thread_handles_interrupt(const struct tr_thread *thread)
{
	return thread && thread->name[0] == 'i' && !strncmp(thread->name, "irq/", 4);
}

/*
 * Valid during the sink's call. Threads and tracks live as long as the tracker, and `name` as long
 * as the trace. An instant's name is free text, and is valid only during the call.
 *
 * A span lies on `track` if that is set; else on its CPU's track of that type, if the type has
 * TR_TRACK_OF_CPU or the thread is the idle task; else on its thread's.
 */
struct tr_span {
	uint64_t start_ns, end_ns;
	const struct tr_thread *thread; /* for an interrupt, the one interrupted; NULL if unknown */
	const struct tr_track *track;
	const char *name; /* equal names are one pointer, but for instants; may be NULL */
	int64_t id;	  /* for the scheduler's kinds and TR_TRACK_BY_THREAD, the thread's */
	union {
		uint64_t self_ns;	       /* TR_TRACK_NESTS: without the slices inside it */
		int64_t ret;		       /* TR_TRACK_RESULT, if `has_ret` */
		double value;		       /* TR_COUNTER */
		const struct tr_thread *other; /* TR_TRACK_WAITING; may be NULL */
		const char *paced_by;	       /* a cycle's: see cycle.h */
		/* On the sleep that a wakeup ends, and on the wait that it starts; else NULL. */
		const struct tr_waker *waker;
	};
	union {
		const int64_t *args; /* one for each that its type declares; -1 if unknown */
		uint64_t away_ns;    /* a softirq's: how long its thread was off the CPU */
	};
	int16_t cpu; /* where it ended; for a thread off the CPU, where it last ran or will run */
	int16_t prio;
	uint16_t depth; /* the slices around it; for a handler, those of any type */
	uint16_t row;	/* slices of one track and row do not overlap */
	uint8_t kind;	/* see tr_kinds */
	uint8_t state;
	bool cut : 1; /* it ends at a gap or with the trace, not by its own event: it is no latency
		       */
	bool has_ret : 1;
	bool in_interrupt : 1; /* it merely interrupted `thread`; for an IPI, it lies in an IRQ */
	bool from_waking : 1;  /* timed from sched_waking, for want of sched_wakeup */
	uint32_t serial;       /* a module's slice has the same as it begins and as it ends */
};

static inline const struct tr_track_type *tr_span_get_type(const struct tr_span *span)
{
	return tr_kinds[span->kind];
}

static inline bool tr_span_is_of_cpu(const struct tr_span *span)
{
	return !span->track &&
	       (tr_kind_has(span->kind, TR_TRACK_OF_CPU) || !span->thread || !span->thread->tid);
}

/* "running", "runnable", "preempted", "sleeping", "blocked" and so on. */
const char *tr_thread_state_name(unsigned int state);
