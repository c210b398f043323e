/* SPDX-License-Identifier: MIT */
#include "query/why/workers.h"

bool tr_worker_find_last_idle(const tr_path *path, const struct tr_node *node, int64_t from_ns,
			      int64_t to_ns, struct tr_interval *idle)
{
	const struct tr_actor *actor = tr_path_get_actor(path, node->actor);
	uint64_t end;

	if (!node->parent || !g_str_has_prefix(actor->name, "kworker/"))
		return false;

	end = MIN(tr_lane_find(path->reader, &actor->lane, to_ns - 1) + 1,
		  tr_lane_count(&actor->lane));
	while (end--) {
		*idle = tr_lane_get(path->reader, &actor->lane, end);
		if (idle->start_ns <= from_ns)
			return false;
		/* Inside its work, a worker waits uninterruptibly. */
		if (idle->activity == TR_ACTIVITY_SLEEPING && idle->end_ns <= to_ns)
			return true;
	}
	return false;
}
