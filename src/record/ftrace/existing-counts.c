/* SPDX-License-Identifier: MIT */
#include "record/ftrace/existing-counts.h"

#include "record/ftrace/settings.h"
#include "record/ftrace/stats.h"
#include "trace/ftrace/stats.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

static uint64_t count_gone(const char *stats)
{
	return tr_stats_get(stats, "overrun") + tr_stats_get(stats, "read events");
}

static void replace_count(GString *stats, const char *label, uint64_t count)
{
	const char *at = ftrace_stats_find(stats->str, label);
	g_autofree char *text = g_strdup_printf(" %" PRIu64, count);
	ssize_t offset = at ? at - stats->str : -1;

	if (!at)
		return;
	g_string_erase(stats, offset, (ssize_t)strcspn(at, "\n"));
	g_string_insert(stats, offset, text);
}

/* A clock that counts no nanoseconds is printed as a whole number. */
static uint64_t read_now(const char *stats)
{
	const char *text = ftrace_stats_find(stats, "now ts:");
	int64_t ns;

	if (!text)
		return UINT64_MAX;
	return tr_draft_parse_seconds(text, &ns) ? (uint64_t)ns : g_ascii_strtoull(text, NULL, 10);
}

static GHashTable *read_dump(const tr_spool *spool, const char *name)
{
	g_autofree char *text = tr_spool_read(spool->dir, name);

	return tr_dump_parse(text);
}

/* Its id, its clock and the threads that did the fetching say nothing of an earlier one. */
static void forget_this_boot(struct tr_draft *draft, const char *last_boot_info)
{
	g_autofree char *remarks = tr_draft_path_new(draft, "work/remarks");

	unlink(remarks);
	tr_manifest_forget_boot(draft->manifest);
	tr_draft_warn(
		draft,
		"the events %s from before the last reset, so functions of modules have no names, and threads only those that events give",
		g_str_has_prefix(last_boot_info, "text delta:\t0") ? "may be" : "are");
}

uint64_t tr_existing_settle(struct tr_draft *draft, tr_spool *spool)
{
	const struct tr_ftrace_settings *settings = draft->settings;
	g_autoptr(GHashTable) before = read_dump(spool, "before");
	g_autoptr(GHashTable) goals = read_dump(spool, "goal");
	uint64_t read_before = 0;
	bool grew = false;

	for (unsigned int cpu = 0; cpu < spool->cpus->len; cpu++) {
		const char *first = tr_stats_find(before, cpu), *goal = tr_stats_find(goals, cpu);
		g_autofree char *path = g_strdup_printf("per_cpu/cpu%u/stats", cpu);
		g_autoptr(GString) last = g_string_new(tr_dump_get(spool->summary, path));
		uint64_t due = count_gone(goal) + tr_stats_get(goal, "entries");
		uint64_t gone = count_gone(last->str);
		uint64_t earlier = tr_stats_get(goal, "read events");
		uint64_t read = tr_stats_get(last->str, "read events");

		grew |= gone + tr_stats_get(last->str, "entries") >
			count_gone(first) + tr_stats_get(first, "entries");
		read_before += earlier;
		replace_count(last, "entries:", due - MIN(due, gone));
		replace_count(last, "read events:", read - MIN(read, earlier));
		tr_dump_set(spool->summary, path, last->str);
	}
	if (settings->last_boot_info)
		forget_this_boot(draft, settings->last_boot_info);
	if (read_before)
		tr_draft_warn(draft,
			      "%" PRIu64 " earlier events had already been read out of the buffer",
			      read_before);
	return grew && !settings->last_boot_info ? read_now(tr_stats_find(before, 0)) : UINT64_MAX;
}
