/* SPDX-License-Identifier: MIT */
#include "query/timeline/slicer.h"

const char *const tr_activity_names[TR_N_ACTIVITIES] = {
	[TR_ACTIVITY_NOTHING] = "absent",      [TR_ACTIVITY_UNKNOWN] = "unknown",
	[TR_ACTIVITY_RUNNING] = "running",     [TR_ACTIVITY_WOKEN] = "runnable",
	[TR_ACTIVITY_PREEMPTED] = "preempted", [TR_ACTIVITY_SLEEPING] = "sleeping",
	[TR_ACTIVITY_BLOCKED] = "blocked",     [TR_ACTIVITY_STOPPED] = "stopped",
};

struct tr_slicer tr_slicer_start(tr_lane_reader *reader, const struct tr_lane *lane,
				 int64_t from_ns, int64_t to_ns, int64_t pixel_ns)
{
	return (struct tr_slicer){ .reader = reader,
				   .lane = lane,
				   .from_ns = from_ns,
				   .to_ns = to_ns,
				   .pixel_ns = pixel_ns,
				   .place = tr_lane_find(reader, lane, from_ns),
				   .start_ns = MAX(from_ns, lane->intervals.start_ns) };
}

/*
 * The intervals that start in one pixel make one slice. Where they are many, it goes on into the
 * next pixel, to where the index has a summary. Else the last of them is left to stand alone if it
 * fills the next pixel. Either way, the pixels get one slice each at most.
 */
static uint64_t find_end(const struct tr_slicer *slicer, int64_t *end_ns)
{
	int64_t left_ns =
		slicer->pixel_ns - (slicer->start_ns - slicer->from_ns) % slicer->pixel_ns;
	int64_t edge_ns = slicer->start_ns + MIN(left_ns, slicer->to_ns - slicer->start_ns);
	int64_t room_ns = MIN(slicer->pixel_ns, slicer->to_ns - edge_ns);
	uint64_t last = tr_lane_find_break(slicer->reader, slicer->lane, edge_ns, edge_ns + room_ns,
					   end_ns);
	struct tr_interval tail;

	if (last)
		return last;

	last = MIN(tr_lane_find(slicer->reader, slicer->lane, edge_ns - 1),
		   tr_lane_count(slicer->lane) - 1);
	tail = tr_lane_get(slicer->reader, slicer->lane, last);
	if (last > slicer->place && MIN(tail.end_ns, slicer->to_ns) - edge_ns >= slicer->pixel_ns) {
		*end_ns = tail.start_ns;
		return last;
	}
	*end_ns = tail.end_ns;
	return last + 1;
}

static bool runs(const struct tr_slicer *slicer, uint64_t place, struct tr_interval *interval)
{
	*interval = tr_lane_get(slicer->reader, slicer->lane, place);
	return interval->activity == TR_ACTIVITY_RUNNING;
}

bool tr_slicer_next(struct tr_slicer *slicer, struct tr_drawn_slice *slice)
{
	while (slicer->place < tr_lane_count(slicer->lane) && slicer->start_ns < slicer->to_ns) {
		uint64_t first = slicer->place, last = find_end(slicer, &slice->to_ns);
		struct tr_interval outer;

		slice->from_ns = slicer->start_ns;
		slice->count = last - first;
		slice->summary = tr_lane_summarise(slicer->reader, slicer->lane, first, last);
		if (slice->from_ns == slicer->from_ns && runs(slicer, first, &outer))
			slice->summary.busy_ns -= slice->from_ns - outer.start_ns;
		if (slice->to_ns > slicer->to_ns && runs(slicer, last - 1, &outer))
			slice->summary.busy_ns -= outer.end_ns - slicer->to_ns;
		slicer->place = last;
		slicer->start_ns = slice->to_ns = MIN(slice->to_ns, slicer->to_ns);
		if (slice->summary.activity != TR_ACTIVITY_NOTHING)
			return true;
	}
	return false;
}
