/* SPDX-License-Identifier: MIT */
/*
 * The spans of modules/periodic. A cycle runs from a periodic thread's release to the end of that
 * cycle's work, and its `paced_by` says what released it: one of the words below, or an
 * interrupt's name.
 *
 * Only later cycles show that a thread is periodic, so a cycle's span can come long after its end,
 * even as the tracker finishes. Those of one thread come in order. A thread that has fallen behind
 * has cycles that overlap, in rows.
 */
#pragma once

#include "analysis/track.h"

#define TR_PACED_BY_TIMER "timer"
#define TR_PACED_BY_DEADLINE "SCHED_DEADLINE"
#define TR_PACED_BY_INTERRUPT "interrupt" /* one that the trace does not name */

/* The indexes of a cycle's `args`. A cut cycle has no execution time, and `missed` is unknown. */
enum {
	TR_CYCLE_PERIOD_NS,
	TR_CYCLE_EXECUTION_NS, /* on a CPU, with the interrupts that fell on it */
	TR_CYCLE_MISSED,       /* 1 if it lasted longer than the period */
	TR_CYCLE_RELATIVE,     /* 1 if the sleep counted from the moment that it began */
	TR_CYCLE_DELAY_NS,     /* from the release until it began to run */
	TR_CYCLE_JITTER_NS,    /* how far the time since the last cycle began is from the period */
};

extern const struct tr_track_type tr_track_type_cycle, tr_track_type_timer_wakeup;
