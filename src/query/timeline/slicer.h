/* SPDX-License-Identifier: MIT */
/* Reduces a window of a lane to no more slices than it has pixels. */
#pragma once

#include "index/lane.h"

/* One interval, or several that follow each other. Both ends are cut to the window. */
struct tr_drawn_slice {
	int64_t from_ns, to_ns;
	uint64_t count;
	struct tr_lane_summary summary;
};

struct tr_slicer {
	tr_lane_reader *reader;
	const struct tr_lane *lane;
	int64_t from_ns, to_ns, pixel_ns;
	uint64_t place;	  /* of the next interval */
	int64_t start_ns; /* of that, if cut to the window */
};

struct tr_slicer tr_slicer_start(tr_lane_reader *reader, const struct tr_lane *lane,
				 int64_t from_ns, int64_t to_ns, int64_t pixel_ns);
/* False at the end. It passes over the times in which the lane has nothing. */
bool tr_slicer_next(struct tr_slicer *slicer, struct tr_drawn_slice *slice);

static inline int64_t tr_get_pixel_ns(int64_t from_ns, int64_t to_ns, unsigned int width)
{
	return MAX((to_ns - from_ns - 1) / width + 1, 1);
}

/* "running", "runnable", "absent" and so on, as an array of JSON has them. */
extern const char *const tr_activity_names[TR_N_ACTIVITIES];
