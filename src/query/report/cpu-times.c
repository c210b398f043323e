/* SPDX-License-Identifier: MIT */
#include "query/report/cpu-times.h"

#define RANGE_CPUS 64

uint64_t *tr_cpu_times_need(struct tr_cpu_times *times, struct tr_arena *arena, unsigned int cpu,
			    unsigned int cpus)
{
	for (; times->ns; times = times->next) {
		if (tr_cpu_times_find(times, cpu))
			return tr_cpu_times_find(times, cpu);
		if (!times->next)
			times->next = tr_arena_alloc(arena, sizeof(*times));
	}
	times->first = cpu / RANGE_CPUS * RANGE_CPUS;
	times->count = MIN(MAX(cpus, cpu + 1) - times->first, RANGE_CPUS);
	times->ns = tr_arena_alloc(arena, times->count * sizeof(*times->ns));
	return &times->ns[cpu - times->first];
}
