#include "record/ftrace/stats.h"

#include "board/dump.h"

#include <string.h>

uint64_t tr_stats_get(const char *stats, const char *label)
{
	size_t length = strlen(label);

	for (const char *line = stats; *line; line += strcspn(line, "\n"), line += *line != '\0') {
		if (strncmp(line, label, length) == 0 && line[length] == ':')
			return MIN(g_ascii_strtoull(line + length + 1, NULL, 10),
				   (uint64_t)1 << 48);
	}
	return 0;
}

const char *tr_stats_find(GHashTable *dump, unsigned int cpu)
{
	g_autofree char *path = g_strdup_printf("per_cpu/cpu%u/stats", cpu);

	return tr_dump_get(dump, path);
}
