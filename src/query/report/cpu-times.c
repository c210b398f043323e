/* SPDX-License-Identifier: MIT */
#include "query/report/cpu-times.h"

struct tr_cpu_time *tr_cpu_times_insert(struct tr_cpu_times *times, int cpu)
{
	struct tr_cpu_time *slot;

	/* A table with a slot for every CPU never has to grow, however full it is. */
	if (!times->size ||
	    (times->count * 4 >= times->size * 3 && times->slots[cpu & (times->size - 1)].used)) {
		struct tr_cpu_times old = *times;

		times->size = MAX(old.size * 2, 4);
		times->slots = g_new0(struct tr_cpu_time, times->size);
		for (unsigned int i = 0; i < old.size; i++) {
			if (old.slots[i].used)
				*tr_cpu_times_find(times, old.slots[i].cpu) = old.slots[i];
		}
		g_free(old.slots);
	}
	slot = tr_cpu_times_find(times, cpu);
	*slot = (struct tr_cpu_time){ .cpu = cpu, .used = true };
	times->count++;
	return slot;
}
