/* SPDX-License-Identifier: MIT */
/* Where a profile gets its spans and events from, and which time they cover. */
#include "index/spans.h"
#include "query/report/profile.h"

bool tr_profile_read(struct tr_profile *profile, const tr_index *index, const struct tr_sink *sink,
		     const struct tr_wait *wait, GError **error)
{
	const struct tr_sink sinks[] = { *sink, tr_periodic_sums_get_sink(profile->periodic),
					 tr_counters_get_sink(profile->counters),
					 tr_unfinished_get_sink(profile->unfinished) };

	profile->tracker = index ? NULL : tr_tracker_new(profile->trace, NULL);
	profile->facts = index ? &index->facts : tr_tracker_get_facts(profile->tracker);
	profile->knows_owners = tr_threads_know_owners(profile->facts->threads);
	if (index)
		return tr_index_replay(index, profile->selection.from_ns, profile->selection.to_ns,
				       sinks, G_N_ELEMENTS(sinks), wait, error);

	for (size_t i = 0; i < G_N_ELEMENTS(sinks); i++)
		tr_tracker_add_sink(profile->tracker, &sinks[i]);
	profile->cursor = tr_cursor_new(profile->trace, 0, wait, error);
	return profile->cursor && tr_tracker_run(profile->tracker, profile->cursor, error);
}

uint64_t tr_profile_get_start(const struct tr_profile *profile)
{
	uint64_t from_ns = profile->selection.from_ns;
	uint64_t recorded_ns = tr_trace_get_info(profile->trace)->recorded_from_ns;

	/* A few old events must not water down every share of the CPU. */
	if (!from_ns && recorded_ns < tr_profile_get_end(profile))
		from_ns = recorded_ns;
	return MAX(profile->facts->first_ns, from_ns);
}

uint64_t tr_profile_get_end(const struct tr_profile *profile)
{
	return MIN(profile->facts->last_ns, profile->selection.to_ns);
}
