/* SPDX-License-Identifier: MIT */
#include "analysis/prefetch.h"
#include "query/report/profile.h"

void tr_profile_prefetch(const struct tr_profile *profile, const struct tr_batch *batch)
{
	struct {
		const struct tr_thread *thread;
		const struct tr_thread_sums *sums;
		int cpu;
	} next[512];
	unsigned int count = 0;

	for (size_t i = 0; i < batch->count && count < G_N_ELEMENTS(next); i++) {
		const struct tr_event *event = &batch->events[i];

		if (event->kind != TR_EVENT_SWITCH)
			continue;
		next[count].thread =
			tr_threads_prefetch(profile->facts->threads, event->sw.next_tid);
		next[count].cpu = event->cpu;
		count += next[count].thread != NULL;
	}
	for (unsigned int i = 0; i < count; i++) {
		uint32_t index = next[i].thread->index;

		next[i].sums =
			index < profile->threads->len ? profile->threads->pdata[index] : NULL;
		__builtin_prefetch(next[i].thread->name);
		if (next[i].sums)
			tr_prefetch(next[i].sums, sizeof(*next[i].sums));
	}
	for (unsigned int i = 0; i < count; i++) {
		const struct tr_thread_sums *sums = next[i].sums;

		if (sums && sums->others)
			tr_prefetch(sums->others, sizeof(*sums->others));
		if (sums)
			__builtin_prefetch(tr_cpu_times_find(&sums->cpus, next[i].cpu));
		if (sums && sums->wakeup.histogram.few)
			__builtin_prefetch(sums->wakeup.histogram.few +
					   sums->wakeup.histogram.count);
	}
	for (unsigned int i = 0; i < count; i++) {
		const struct tr_latency *other = next[i].sums ? next[i].sums->others : NULL;

		if (other && other->histogram.few)
			__builtin_prefetch(other->histogram.few + other->histogram.count);
	}
}
