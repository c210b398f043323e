/* SPDX-License-Identifier: MIT */
/* A thread's time on each CPU, as a list of ranges of CPUs. Up to 64 CPUs need only one. */
#pragma once

#include "analysis/arena.h"

#include <stdint.h>

/* Start from all zeros. Only the first range that has a CPU counts any time for it. */
struct tr_cpu_times {
	uint64_t *ns;
	unsigned int first, count;
	struct tr_cpu_times *next;
};

/* NULL if this range does not have the CPU. */
static inline uint64_t *tr_cpu_times_find(const struct tr_cpu_times *range, unsigned int cpu)
{
	return cpu - range->first < range->count ? &range->ns[cpu - range->first] : NULL;
}

/* Looks in every range, and adds one if need be. `cpus` is how many are known so far. */
uint64_t *tr_cpu_times_need(struct tr_cpu_times *times, struct tr_arena *arena, unsigned int cpu,
			    unsigned int cpus);
