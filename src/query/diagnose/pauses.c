/* SPDX-License-Identifier: MIT */
/*
 * A hypervisor pauses its guest's CPUs without any event. It shows all the same: a busy CPU gets a
 * tick every few milliseconds, so a longer time without one was not spent running.
 */
#include "query/diagnose/private.h"

#include "query/why/words.h"

#define MAX_INTERRUPTS 20000
#define MIN_TICKS 20

/* Elsewhere, missing ticks mean masked interrupts or nohz_full, which are no reason to keep quiet.
 */
static bool is_virtual(const tr_index *index)
{
	for (size_t i = 0; i < index->n_actors; i++) {
		if (index->actors[i].kind == TR_ACTOR_IRQ &&
		    index->actors[i].machine == index->machine &&
		    g_str_has_prefix(index->actors[i].name, "virtio"))
			return true;
	}
	return false;
}

int64_t tr_find_virtual_tick(const tr_index *index, tr_lane_reader *reader)
{
	/* Of the values that CONFIG_HZ can have. */
	static const int64_t periods_ns[] = { TR_MS, 10 * TR_MS / 3, 4 * TR_MS, 10 * TR_MS };
	unsigned int counts[G_N_ELEMENTS(periods_ns)] = { 0 };
	size_t cpus = is_virtual(index) ? index->n_cpus : 0, best = 0;

	for (size_t cpu = 0; cpu < cpus; cpu++) {
		const struct tr_lane *lane = &index->cpus[cpu].irqs;
		int64_t last_ns = 0;

		for (uint64_t i = 0; i < MIN(tr_lane_count(lane), MAX_INTERRUPTS); i++) {
			struct tr_interval run = tr_lane_get(reader, lane, i);

			if (tr_actor_get_source(tr_index_get_actor(index, run.actor), NULL) !=
			    TR_SOURCE_TIMER)
				continue;
			for (size_t n = 0; n < G_N_ELEMENTS(periods_ns); n++)
				counts[n] += ABS(run.start_ns - last_ns - periods_ns[n]) <
					     periods_ns[n] / 20;
			last_ns = run.start_ns;
		}
	}
	for (size_t n = 1; n < G_N_ELEMENTS(periods_ns); n++)
		best = counts[n] >= counts[best] / 4 && counts[n] >= MIN_TICKS ? n : best;
	return counts[best] >= MIN_TICKS ? periods_ns[best] : 0;
}

/* The time beyond a tick, in each part of a range that no interrupt divides. */
static int64_t sum_on_cpu(tr_lane_reader *reader, const struct tr_lane *irqs, int64_t tick_ns,
			  int64_t from_ns, int64_t to_ns)
{
	int64_t total_ns = 0;

	for (uint64_t i = tr_lane_find(reader, irqs, from_ns); i < tr_lane_count(irqs); i++) {
		struct tr_interval part = tr_lane_get(reader, irqs, i);

		if (part.start_ns >= to_ns)
			break;
		total_ns += MAX(MIN(part.end_ns, to_ns) - MAX(part.start_ns, from_ns) - tick_ns, 0);
	}
	return total_ns;
}

int64_t tr_case_sum_pauses(const struct tr_case *item, const tr_index *index,
			   tr_lane_reader *reader, int64_t tick_ns)
{
	const struct tr_lane *lane = &tr_index_get_actor(index, item->victim)->lane;
	int64_t total_ns = 0;

	for (uint64_t i = tr_lane_find(reader, lane, item->from_ns); i < tr_lane_count(lane); i++) {
		struct tr_interval state = tr_lane_get(reader, lane, i);
		const struct tr_cpu_lanes *cpu = tr_index_get_cpu(index, state.cpu);
		bool has_ticks = state.activity == TR_ACTIVITY_RUNNING ||
				 (item->cause != TR_CAUSE_THROTTLED &&
				  (state.activity == TR_ACTIVITY_WOKEN ||
				   state.activity == TR_ACTIVITY_PREEMPTED));

		if (state.start_ns >= item->to_ns)
			break;
		if (cpu && has_ticks)
			total_ns += sum_on_cpu(reader, &cpu->irqs, tick_ns,
					       MAX(state.start_ns, item->from_ns),
					       MIN(state.end_ns, item->to_ns));
	}
	return total_ns;
}

/* Uneven speed lengthens whatever runs. It starts no wait, and a missed deadline is always told. */
bool tr_case_may_be_jitter(const struct tr_case *item, const struct tr_subject *subject)
{
	bool has_run = item->cause == TR_CAUSE_COMPUTING || item->cause == TR_CAUSE_INTERRUPTS ||
		       item->cause == TR_CAUSE_LATE_TIMER || item->cause == TR_CAUSE_UNKNOWN;

	return !subject->over_is_deadline &&
	       tr_case_ns(item) - subject->p50_ns < 2 * TR_NOTICEABLE_NS &&
	       (has_run || (item->cause == TR_CAUSE_PREEMPTED &&
			    item->ns - item->normal_ns < TR_NOTICEABLE_NS));
}
