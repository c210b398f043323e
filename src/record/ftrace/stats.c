#include "record/ftrace/stats.h"

#include "board/dump.h"
#include "trace/ftrace/stats.h"

uint64_t tr_stats_get(const char *stats, const char *label)
{
	g_autofree char *start = g_strconcat(label, ":", NULL);
	const char *count = ftrace_stats_find(stats, start);

	return count ? MIN(g_ascii_strtoull(count, NULL, 10), (uint64_t)1 << 48) : 0;
}

const char *tr_stats_find(GHashTable *dump, unsigned int cpu)
{
	g_autofree char *path = g_strdup_printf("per_cpu/cpu%u/stats", cpu);

	return tr_dump_get(dump, path);
}
