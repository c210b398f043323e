#include "trace/ftrace/stats.h"

#include <string.h>

const char *ftrace_stats_find(const char *stats, const char *label)
{
	for (const char *at = stats; (at = strstr(at, label)); at++) {
		if (at == stats || at[-1] == '\n')
			return at + strlen(label);
	}
	return NULL;
}

bool tr_loss_add_ftrace_stats(struct tr_loss *loss, int cpu, const char *stats)
{
	static const char *const causes[][2] = {
		{ "overrun:", "overrun" },
		{ "dropped events:", "dropped" },
		{ "commit overrun:", "commit_overrun" },
		{ "entries:", "unread" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(causes); i++) {
		const char *count = ftrace_stats_find(stats, causes[i][0]);

		if (count)
			tr_loss_add(loss, causes[i][1], cpu, g_ascii_strtoll(count, NULL, 10));
	}
	return ftrace_stats_find(stats, "overrun:");
}

bool ftrace_clock_counts_ticks(const char *clock)
{
	static const char *const names[] = { "counter", "uptime", "x86-tsc", "ppc-tb", NULL };

	return clock && g_strv_contains(names, clock);
}
