/* SPDX-License-Identifier: MIT */
/* Whether the timers and interrupts that a thread has waited for show a period, and which. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TR_PACE_WINDOW 64 /* the most releases that are judged together */

enum tr_release_cause {
	TR_BY_TIMER,
	TR_BY_RELATIVE_TIMER, /* poll() and its like are relative too, but their timers do not say
			       */
	TR_BY_DEADLINE,
	TR_BY_INTERRUPT,
};

enum tr_release_outcome {
	TR_RELEASE_WOKE,
	TR_RELEASE_PASSED,    /* the timer expired while the thread was busy, as a timerfd can */
	TR_RELEASE_CANCELLED, /* the thread waited for it, and something else ended the wait */
	TR_RELEASE_GAP,	      /* no release: events are missing from `waited_ns` on */
};

/* One wait of a thread that may lie between two cycles. Times are on the trace's clock. */
struct tr_release {
	uint64_t source;     /* equal for the waits of one loop */
	uint64_t waited_ns;  /* the thread stopped working */
	uint64_t due_ns;     /* its next work was due */
	uint64_t running_ns; /* it went on */
	uint64_t clock_ns;   /* `due_ns` on the timer's own clock, where it is exact */
	uint64_t armed_ns;   /* the timer was started; 0 for an interrupt */
	uint64_t next_ns;    /* TR_RELEASE_PASSED: the `clock_ns` that the timer got next */
	uint64_t cpu_ns;     /* during the wait, on a clock that runs only while the thread does */
	const char *name;
	int16_t cpu;
	uint8_t cause, outcome;
};

struct tr_pace {
	uint64_t source;
	uint64_t period_ns; /* 0 if there is no pace */
	uint64_t sleep_ns;  /* of a loop that always sleeps equally long; else 0 */
	bool exact;	    /* each due time is the one before, plus the period */
};

/* The more looks a thread gets, the likelier is a regular run by chance, so the more it takes. */
enum tr_pace_look {
	TR_LOOK_AT_ALL, /* that the thread has had */
	TR_LOOK_AT_PART,
	TR_LOOK_AFTER_MANY, /* that found nothing */
};

/* Looks at up to TR_PACE_WINDOW releases. */
bool tr_pace_find(const struct tr_release *releases, size_t count, enum tr_pace_look look,
		  struct tr_pace *pace);

/* Whether a release can begin one of the pace's cycles. */
static inline bool tr_pace_has(const struct tr_pace *pace, const struct tr_release *release)
{
	return release->source == pace->source &&
	       (release->outcome == TR_RELEASE_WOKE ||
		(release->outcome == TR_RELEASE_PASSED && pace->exact));
}

/* Whether `next` is due when the pace would have it after `last`. */
bool tr_pace_fits(const struct tr_pace *pace, const struct tr_release *last,
		  const struct tr_release *next);
/* Whether it is due a whole number of exact periods after, with or without a reason. */
bool tr_pace_is_on_grid(const struct tr_pace *pace, const struct tr_release *last,
			const struct tr_release *next);
/* Whether it is due nearly a period after, as in a loop that works out each timeout anew. */
bool tr_pace_is_near(const struct tr_pace *pace, const struct tr_release *last,
		     const struct tr_release *next);
