/* SPDX-License-Identifier: MIT */
#include "query/why/retries.h"

#include "query/why/causes.h"

/* After one timeout, a wait in the same place is as likely for the mutex of a condition variable.
 */
#define MIN_TIMEOUTS 2

static bool is_timeout(const tr_path *path, const struct tr_interval *sleep)
{
	const struct tr_actor *waker = tr_path_get_actor(path, sleep->actor);

	return sleep->activity == TR_ACTIVITY_SLEEPING && (sleep->stack || sleep->call) &&
	       waker->kind == TR_ACTOR_TIMER && g_str_equal(waker->name, "hrtimer_wakeup");
}

/* An answer to a question that was put only meanwhile is not what the earlier tries waited for. */
static bool has_woken(const tr_path *path, uint32_t thread, uint32_t other, int64_t from_ns,
		      int64_t to_ns)
{
	const struct tr_lane *lane = &tr_path_get_actor(path, other)->lane;

	for (uint64_t i = tr_lane_find(path->reader, lane, from_ns); i < tr_lane_count(lane); i++) {
		struct tr_interval interval = tr_lane_get(path->reader, lane, i);

		if (interval.end_ns > to_ns)
			break;
		if (interval.activity == TR_ACTIVITY_SLEEPING && interval.actor == thread)
			return true;
	}
	return false;
}

static void look_ahead(struct tr_retries *retries, const tr_path *path, uint32_t thread,
		       const struct tr_interval *first, int64_t to_ns)
{
	const struct tr_lane *lane = &tr_path_get_actor(path, thread)->lane;
	int64_t work_ns = 0, slept_ns = 0;

	for (unsigned int timeouts = 0; retries->next < tr_lane_count(lane); retries->next++) {
		struct tr_interval item = tr_lane_get(path->reader, lane, retries->next);

		if (item.end_ns > to_ns)
			return;
		if (item.activity == TR_ACTIVITY_RUNNING)
			work_ns += item.end_ns - item.start_ns;
		if (item.activity == TR_ACTIVITY_RUNNING || item.activity == TR_ACTIVITY_WOKEN ||
		    item.activity == TR_ACTIVITY_PREEMPTED)
			continue;
		if (item.activity != TR_ACTIVITY_SLEEPING || item.stack != first->stack ||
		    item.call != first->call || work_ns > slept_ns / 2)
			return;
		if (!is_timeout(path, &item)) {
			retries->last = item;
			retries->answered =
				timeouts >= MIN_TIMEOUTS &&
				tr_path_get_actor(path, item.actor)->kind == TR_ACTOR_THREAD &&
				!has_woken(path, thread, item.actor, first->end_ns, item.end_ns);
			return;
		}
		timeouts++;
		slept_ns += item.end_ns - item.start_ns;
	}
}

const struct tr_interval *tr_retries_get_last(struct tr_retries *retries, const tr_path *path,
					      uint32_t thread, uint64_t place, int64_t to_ns)
{
	struct tr_interval sleep =
		tr_lane_get(path->reader, &tr_path_get_actor(path, thread)->lane, place);

	if (!is_timeout(path, &sleep))
		return NULL;

	if (place >= retries->next) {
		*retries = (struct tr_retries){ .next = place };
		if (tr_cause_of_stack(path->index, sleep.stack) != TR_CAUSE_SLEEPING)
			look_ahead(retries, path, thread, &sleep, to_ns);
	}
	return retries->answered ? &retries->last : NULL;
}
