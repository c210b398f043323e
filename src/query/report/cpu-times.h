/* SPDX-License-Identifier: MIT */
/* A thread's time on each CPU that it used, in a hash table whose size is a power of two. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct tr_cpu_times {
	struct tr_cpu_time {
		uint64_t ns;
		int cpu;
		bool used;
	} * slots;
	unsigned int size, count;
};

/* The slot that has the CPU, or a free one; NULL if the table is full of others. */
static inline struct tr_cpu_time *tr_cpu_times_find(const struct tr_cpu_times *times, int cpu)
{
	for (unsigned int i = 0; i < times->size; i++) {
		struct tr_cpu_time *slot = &times->slots[(cpu + i) & (times->size - 1)];

		if (slot->cpu == cpu || !slot->used)
			return slot;
	}
	return NULL;
}

/* For a CPU that the table does not have yet. */
struct tr_cpu_time *tr_cpu_times_insert(struct tr_cpu_times *times, int cpu);

static inline void tr_cpu_times_add(struct tr_cpu_times *times, int cpu, uint64_t ns)
{
	struct tr_cpu_time *slot = tr_cpu_times_find(times, cpu);

	(G_LIKELY(slot && slot->used) ? slot : tr_cpu_times_insert(times, cpu))->ns += ns;
}
