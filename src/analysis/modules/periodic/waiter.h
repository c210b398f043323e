/* SPDX-License-Identifier: MIT */
/* What periodic.c, which follows states, shares with timer-wakeups.c, which follows timers. */
#pragma once

#include "analysis/modules/periodic/cycles.h"
#include "analysis/modules/periodic/hrtimers.h"

/* A time, and the same on a clock that stands still while the thread is off the CPU. */
struct tr_moment {
	uint64_t ts_ns, cpu_ns;
};

/* A thread that has started a timer, or that a timer or an interrupt has woken. */
struct tr_waiter {
	uint64_t off_ns; /* all its time off the CPU so far */
	uint32_t waits;	 /* the states that make up that time */
	bool woken;	 /* it is runnable after a sleep */
	bool released;	 /* `release` lacks only the time at which the thread runs */
	bool by_driver;	 /* `release` is by a driver's timer, which ends no sleep of the thread's */
	bool blocked;	 /* its last sleep was uninterruptible */
	bool listed;	 /* since the last gap */
	bool is_housekeeper;
	struct tr_moment slept; /* its last sleep began */
	struct tr_release release;
	uint64_t last_due_ns;  /* of its last timer */
	uint64_t interrupt_ns; /* of the interrupt that it is awake for; else 0 */

	/* The last timer that it started, unless that has expired, and its first sleep since. */
	struct tr_hrtimer armed;
	struct tr_moment slept_armed;

	struct tr_rows_in_use wakeup_rows;
	struct tr_cycles cycles;
};

struct tr_periodic {
	struct tr_pass *pass;
	struct tr_waiter **waiters; /* by thread index, or NULL */
	uint32_t n_waiters;
	GPtrArray *listed;	    /* the waiters that a gap has to cut */
	struct tr_hrtimers *timers; /* NULL before the first timer's event */
	uint64_t blind_ns;	    /* the end of the latest gap */
	bool wanted, has_starts;
};

static inline struct tr_waiter *tr_waiter_find(const struct tr_periodic *periodic,
					       const struct tr_thread *thread)
{
	return thread->index < periodic->n_waiters ? periodic->waiters[thread->index] : NULL;
}

static inline struct tr_moment tr_waiter_get_moment(const struct tr_waiter *waiter, uint64_t ts_ns)
{
	return (struct tr_moment){ ts_ns, ts_ns - waiter->off_ns };
}

static inline unsigned int tr_waiter_get_state(const struct tr_periodic *periodic,
					       const struct tr_waiter *waiter)
{
	return tr_tracker_get_state(periodic->pass->tracker, waiter->cycles.thread);
}

static inline bool tr_state_is_asleep(unsigned int state)
{
	return state != TR_STATE_UNKNOWN && state != TR_STATE_RUNNING &&
	       !tr_state_is_runnable(state);
}

/* A timer can be started with a time that is long past, and a span must not reach into a gap. */
static inline bool tr_waiter_is_in_sight(const struct tr_periodic *periodic,
					 const struct tr_waiter *waiter, uint64_t due_ns)
{
	return due_ns >= periodic->blind_ns && due_ns >= waiter->cycles.thread->born_ns &&
	       due_ns >= tr_tracker_get_facts(periodic->pass->tracker)->first_ns;
}

/* periodic.c */
struct tr_waiter *tr_waiter_need(struct tr_periodic *periodic, const struct tr_thread *thread);
/* When the thread left its CPU; `ts_ns` if it has not. */
struct tr_moment tr_waiter_get_left(const struct tr_periodic *periodic,
				    const struct tr_waiter *waiter, uint64_t ts_ns);
void tr_waiter_release_by_interrupt(struct tr_periodic *periodic, struct tr_waiter *waiter,
				    uint64_t source, const char *name, uint64_t due_ns,
				    struct tr_moment waited);
/* Completes the thread's release. */
void tr_waiter_run(struct tr_periodic *periodic, struct tr_waiter *waiter, uint64_t ts_ns, int cpu);

/* timer-wakeups.c */
void tr_waiter_cancel_armed(struct tr_waiter *waiter);
void tr_periodic_on_timer_start(struct tr_pass *pass, const struct tr_field *args);
void tr_periodic_on_timer_entry(struct tr_pass *pass, const struct tr_field *args);
void tr_periodic_on_timer_exit(struct tr_pass *pass, const struct tr_field *args);
