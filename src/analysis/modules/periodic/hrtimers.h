/* SPDX-License-Identifier: MIT */
/* The high-resolution timers that have been started, and those whose callbacks are running. */
#pragma once

#include "analysis/module.h"

#define TR_DEADLINE_PRIO (-1)

/* One start of a timer. */
struct tr_hrtimer {
	uint64_t address, function;
	uint64_t source;   /* tells a thread's kinds of timers apart */
	uint64_t armed_ns; /* on the trace's clock */
	uint64_t clock_ns; /* when it is due, on its own clock */
	uint64_t due_ns;   /* that on the trace's clock, once it has expired; else 0 */
	/* That started it, outside any interrupt; or NULL. And its CPU time and waits by then. */
	const struct tr_thread *owner;
	uint64_t owner_cpu_ns;
	uint32_t owner_waits;
	const struct tr_thread *last_woken; /* by it, or by an earlier start; or NULL */
	bool woke;
	bool relative;
	/* By the name of its function. In a trace without symbols only the last is set. */
	bool is_sleep, is_timerfd;
	bool is_drivers; /* or the kernel's own: no program asked for its time */
	bool is_unnamed;
};

struct tr_expiry {
	struct tr_hrtimer timer; /* without `armed_ns` if its start was not seen */
	uint64_t entry_ns;
	uint64_t now_ns, read_ns; /* one moment on the timer's clock and on the trace's */
	bool anonymous;		  /* see tr_hrtimers_identify() */
	const struct tr_thread *interrupted;
	const struct tr_thread *woken; /* last, or NULL */
	uint8_t context;
};

struct tr_hrtimers;

struct tr_hrtimers *tr_hrtimers_new(struct tr_pass *pass);
void tr_hrtimers_free(struct tr_hrtimers *timers);
/* Forgets all: any timer may have been started anew in a gap. */
void tr_hrtimers_cut(struct tr_hrtimers *timers);

/*
 * Perfetto gives a timer a number in place of its address, and numbers them anew each time that it
 * reads the kernel's buffer. Such a timer is anonymous, and goes by its owner and its function.
 * Returns what stands for a timer that starts; 0 for an anonymous one without an owner.
 */
uint64_t tr_hrtimers_identify(struct tr_hrtimers *timers, uint64_t address, uint64_t function,
			      const struct tr_thread *owner);
/* Takes an anonymous expiry for that of the thread which it wakes, and that has had `waits`. */
void tr_hrtimers_match_woken(struct tr_hrtimers *timers, struct tr_expiry *expiry,
			     const struct tr_thread *thread, uint32_t waits);
/* Takes one that woke nobody for that of the timerfd or SCHED_DEADLINE thread that was due last. */
void tr_hrtimers_match_silent(struct tr_hrtimers *timers, struct tr_expiry *expiry);

/*
 * The latest start of a timer, or NULL. These two return a pointer that is valid until the next
 * start. The second replaces the first's timer, and leaves the owner to the caller.
 */
struct tr_hrtimer *tr_hrtimers_find(const struct tr_hrtimers *timers, uint64_t address);
struct tr_hrtimer *tr_hrtimers_start(struct tr_hrtimers *timers, uint64_t address,
				     uint64_t function, uint64_t clock_ns, bool relative);

/* For the pass's present event. `now_ns` is on the timer's clock; 0 if the event lacks it. */
void tr_hrtimers_enter(struct tr_hrtimers *timers, uint64_t address, uint64_t now_ns);
/* The callback that wrote an event, or NULL. */
struct tr_expiry *tr_hrtimers_get_expiry(const struct tr_hrtimers *timers,
					 const struct tr_event *event,
					 const struct tr_thread *writer);
void tr_hrtimers_note_woken(struct tr_hrtimers *timers, const struct tr_expiry *expiry);
void tr_hrtimers_leave(struct tr_hrtimers *timers);
