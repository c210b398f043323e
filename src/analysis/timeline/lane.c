/* SPDX-License-Identifier: MIT */
#include "analysis/timeline/lane.h"

#include "trace/event.h"

#define BLOCK 32

/* Summarises BLOCK intervals, so that a wide view need not read them. */
struct tr_lane_block {
	int64_t busy_before_ns;
	int64_t longest_ns;
	uint32_t longest;
};

static int64_t shown_ns(const struct tr_interval *interval)
{
	return interval->activity == TR_ACTIVITY_NOTHING ?
		       -1 :
		       tr_interval_end(interval) - interval->start_ns;
}

static int64_t busy_ns(const struct tr_interval *interval)
{
	return interval->activity == TR_ACTIVITY_RUNNING ?
		       tr_interval_end(interval) - interval->start_ns :
		       0;
}

void tr_lane_clear(struct tr_lane *lane)
{
	g_free(lane->intervals);
	g_free(lane->blocks);
	*lane = (struct tr_lane){ 0 };
}

static bool grow(struct tr_lane *lane)
{
	uint32_t room = MAX(lane->room * 2, 8);
	struct tr_interval *intervals = g_try_renew(struct tr_interval, lane->intervals, room + 1);

	if (!intervals)
		return false;
	lane->intervals = intervals;
	lane->room = room;
	return true;
}

bool tr_lane_append(struct tr_lane *lane, struct tr_interval interval, int64_t end_ns,
		    enum tr_activity filler)
{
	int64_t covered_ns =
		lane->count ? lane->intervals[lane->count].start_ns : interval.start_ns;

	interval.start_ns = MAX(interval.start_ns, covered_ns);
	if (end_ns <= interval.start_ns)
		return true;
	if (lane->count + 2 > lane->room && !grow(lane))
		return false;

	if (interval.start_ns > covered_ns)
		lane->intervals[lane->count++] = (struct tr_interval){ .start_ns = covered_ns,
								       .cpu = TR_NO_CPU,
								       .prio = TR_NO_PRIO,
								       .activity = filler };
	lane->intervals[lane->count++] = interval;
	lane->intervals[lane->count] = (struct tr_interval){ .start_ns = end_ns };
	return true;
}

void tr_lane_rewind(struct tr_lane *lane, int64_t ts_ns)
{
	while (lane->count && lane->intervals[lane->count - 1].start_ns >= ts_ns)
		lane->intervals[--lane->count].activity = TR_ACTIVITY_NOTHING;
}

bool tr_lane_seal(struct tr_lane *lane)
{
	int64_t total_ns = 0;

	if (!lane->count)
		return true;

	lane->blocks = g_try_new(struct tr_lane_block, lane->count / BLOCK + 1);
	if (!lane->blocks)
		return false;

	for (uint32_t first = 0; first <= lane->count; first += BLOCK) {
		struct tr_lane_block block = { .busy_before_ns = total_ns, .longest_ns = -1 };

		for (uint32_t i = first; i < MIN(first + BLOCK, lane->count); i++) {
			int64_t ns = shown_ns(&lane->intervals[i]);

			total_ns += busy_ns(&lane->intervals[i]);
			if (ns > block.longest_ns) {
				block.longest_ns = ns;
				block.longest = i;
			}
		}
		lane->blocks[first / BLOCK] = block;
	}
	return true;
}

uint32_t tr_lane_find(const struct tr_lane *lane, int64_t ts_ns)
{
	uint32_t low = 0, high = lane->count;

	while (low < high) {
		uint32_t middle = low + (high - low) / 2;

		if (tr_interval_end(&lane->intervals[middle]) > ts_ns)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

static int64_t busy_before(const struct tr_lane *lane, int64_t ts_ns)
{
	uint32_t at = tr_lane_find(lane, ts_ns);
	int64_t total_ns = lane->blocks[at / BLOCK].busy_before_ns;

	for (uint32_t i = at - at % BLOCK; i < at; i++)
		total_ns += busy_ns(&lane->intervals[i]);
	if (lane->intervals[at].activity == TR_ACTIVITY_RUNNING)
		total_ns += MAX(ts_ns - lane->intervals[at].start_ns, 0);
	return total_ns;
}

int64_t tr_lane_get_busy_ns(const struct tr_lane *lane, int64_t from_ns, int64_t to_ns)
{
	return lane->count ? busy_before(lane, to_ns) - busy_before(lane, from_ns) : 0;
}

struct tr_lane_summary tr_lane_summarise(const struct tr_lane *lane, uint32_t first, uint32_t last)
{
	struct tr_lane_summary summary = { 0 };
	int64_t longest_ns = -1;

	for (uint32_t i = first; i < last;) {
		uint32_t candidate = i;
		int64_t ns;

		if (i % BLOCK == 0 && last - i >= BLOCK) {
			const struct tr_lane_block *block = &lane->blocks[i / BLOCK];

			summary.busy_ns += block[1].busy_before_ns - block->busy_before_ns;
			candidate = block->longest;
			ns = block->longest_ns;
			i += BLOCK;
		} else {
			summary.busy_ns += busy_ns(&lane->intervals[i]);
			ns = shown_ns(&lane->intervals[i++]);
		}
		if (ns > longest_ns) {
			longest_ns = ns;
			summary.longest = &lane->intervals[candidate];
		}
	}
	return summary;
}
