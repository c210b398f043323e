/*
 * The one place that converts time. A clock says how its readings become nanoseconds on the
 * trace's clock: ticks are scaled, and then an offset is added. Snapshots, which are moments known
 * on both clocks, give an offset that changes:
 *
 *	struct tr_clock guest = { .drifts = true };
 *
 *	tr_clock_add_snapshot(&guest, (struct tr_clock_snapshot){ 1000, .offset_ns = 100 });
 *	tr_clock_add_snapshot(&guest, (struct tr_clock_snapshot){ 3000, .offset_ns = 300 });
 *	tr_clock_sort(&guest);
 *	tr_clock_convert(&guest, 2000) is 2200
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* ftrace's name for the clock that the kernel's log and perf's samples have unasked. */
#define TR_CLOCK_OF_LOG "perf"

#define TR_CLOCK_OVERFLOW ((uint64_t)INT64_MAX)
#define TR_CLOCK_ERROR_UNKNOWN UINT64_MAX

/* A tick lasts mult / 2^shift nanoseconds, as the kernel puts it. A mult of 0 means no scale. */
struct tr_clock_scale {
	uint64_t mult;
	unsigned int shift; /* below 64 */
};

struct tr_clock_snapshot {
	uint64_t reading;
	int64_t offset_ns;	     /* the trace's time less the scaled reading */
	struct tr_clock_scale scale; /* in place of the clock's own, if it has a mult */
};

/* All zeros is the trace's own clock. */
struct tr_clock {
	uint64_t frequency; /* ticks in a second; 0 if `scale` says, or if they are nanoseconds */
	struct tr_clock_scale scale;
	int64_t offset_ns; /* added to that of the snapshots */
	/*
	 * The offset moves steadily from each snapshot to the next, and goes on so beyond the first
	 * and the last. Otherwise a snapshot holds until the next one.
	 */
	bool drifts;
	GArray *snapshots; /* struct tr_clock_snapshot; NULL if there are none */
};

void tr_clock_clear(struct tr_clock *clock);

/* In any order, but call tr_clock_sort() before converting. */
void tr_clock_add_snapshot(struct tr_clock *clock, struct tr_clock_snapshot snapshot);
void tr_clock_sort(struct tr_clock *clock);

/* A time before 0 gives 0, and one that is too late gives TR_CLOCK_OVERFLOW. */
uint64_t tr_clock_convert(const struct tr_clock *clock, uint64_t reading);
