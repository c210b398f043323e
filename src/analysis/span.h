/* SPDX-License-Identifier: MIT */
/* A stretch of time between two events, as the tracker delivers it. */
#pragma once

#include "analysis/threads.h"

/* The comment says what `id` and `name` are, and which further members are set. */
enum tr_span_kind {
	TR_SPAN_CPU,   /* tid. The thread, perhaps idle, held `cpu`; `state` is how it left; prio */
	TR_SPAN_STATE, /* tid. The thread, never idle, was in `state`; prio; waker */
	TR_SPAN_WAKEUP,	 /* tid. From its wakeup until it ran on `cpu`; prio; waker; from_waking */
	TR_SPAN_IRQ,	 /* the line and the handler; self_ns; depth */
	TR_SPAN_SOFTIRQ, /* the vector and its name; self_ns; depth */
	TR_SPAN_IPI,	 /* the number and the reason; self_ns; depth */
	TR_SPAN_TIMER,	 /* the callback's address, and no name; self_ns; depth */
	TR_SPAN_SCHEDULER, /* 0 and "scheduler"; self_ns; depth */
	TR_SPAN_SYSCALL,   /* the number (or -1) and the name; has_ret, ret */
	TR_SPAN_FUNCTION,  /* the address, and no name: see tr_trace_get_symbol(); self_ns; depth */
	TR_SPAN_LOCK_WAIT, /* the lock's id and its name, or NULL; owner */
	TR_SPAN_LOCK_HOLD, /* the lock's id and its name, or NULL */
	TR_SPAN_FREQUENCY, /* kHz of `cpu`; no thread */
	TR_SPAN_IDLE,	   /* the idle state of `cpu`; no thread */
	TR_N_SPAN_KINDS
};

/* A thread's state is an enum tr_state, or this. */
enum { TR_STATE_RUNNING = TR_N_STATES, TR_N_THREAD_STATES };

static inline bool tr_state_is_runnable(unsigned int state)
{
	return state == TR_STATE_RUNNABLE || state == TR_STATE_PREEMPTED;
}

/* Who or what woke a thread. With `level` above TR_IN_TASK, `thread` was merely interrupted. */
struct tr_waker {
	uint64_t ts_ns;
	const struct tr_thread *thread; /* NULL if unknown */
	const char *irq_name;		/* of the handler or IPI that was running, or NULL */
	uint64_t timer;	 /* the address of the timer callback that was running, or 0 */
	int32_t irq;	 /* the line that was being handled, or -1 */
	int16_t softirq; /* the vector that was being handled, or -1 */
	int16_t cpu;
	uint8_t level; /* enum tr_context_level, never TR_IN_UNKNOWN */
	bool fork;     /* the thread was created, not woken */
};

/* Valid during the sink's call; `thread` and `owner` as long as the tracker, `name` as the trace.
 */
struct tr_span {
	uint64_t start_ns, end_ns;
	const struct tr_thread *thread; /* for an interrupt, the one interrupted; NULL if unknown */
	const char *name;		/* equal names are one pointer; NULL where `id` is a tid */
	int64_t id;
	union {
		uint64_t self_ns; /* without the functions, or the interrupts, inside it */
		int64_t ret;
		/* On the sleep that a wakeup ends, and on the wait that it starts; else NULL. */
		const struct tr_waker *waker;
		const struct tr_thread *owner; /* who held the lock as the wait began, or NULL */
	};
	int16_t cpu; /* where it ended; for a thread off the CPU, where it last ran or will run */
	int16_t prio;
	uint16_t depth;
	uint8_t kind; /* enum tr_span_kind */
	uint8_t state;
	bool cut; /* it ends at a gap or with the trace, not by its own event: it is no latency */
	bool has_ret;
	bool in_interrupt; /* a function that merely interrupted `thread` */
	bool from_waking;  /* timed from sched_waking, for want of sched_wakeup */
};

/* "cpu", "wakeup", "lock_wait" and so on. */
const char *tr_span_kind_name(enum tr_span_kind kind);

/* "running", "runnable", "preempted", "sleeping", "blocked" and so on. */
const char *tr_thread_state_name(unsigned int state);
