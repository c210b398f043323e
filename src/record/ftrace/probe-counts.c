/* SPDX-License-Identifier: MIT */
#include "record/ftrace/probe-counts.h"

#include "analysis/tracker.h"
#include "board/dump.h"
#include "record/ftrace/settings.h"

#include <string.h>

/* A thread gets no return probe while so many of its calls have one. The kernel keeps no count. */
#define MAX_USER_DEPTH 64

/* A line of kprobe_profile is "NAME HITS MISSED". */
static bool add_missed(const char *line, const char *event, int64_t *missed)
{
	g_auto(GStrv) parts = g_regex_split_simple("^\\s*(\\w+)\\s+\\d+\\s+(\\d{1,15})\\s*$", line,
						   G_REGEX_RAW, 0);

	if (g_strv_length(parts) < 3 || !g_str_equal(parts[1], event))
		return false;
	*missed += g_ascii_strtoll(parts[2], NULL, 10);
	return true;
}

/*
 * kprobe_profile leaves out the system, and somebody else's probe may have the name of ours. But
 * kprobe_events lists the same probes in the same order.
 */
static struct tr_optional_int count_kernel_misses(GHashTable *dump, const char *stem)
{
	g_auto(GStrv) definitions = g_strsplit(tr_dump_get(dump, "kprobe_events"), "\n", -1);
	g_auto(GStrv) counts = g_strsplit(tr_dump_get(dump, "kprobe_profile"), "\n", -1);
	g_autofree char *system = g_strchomp(g_strdup(tr_dump_get(dump, "system")));
	int64_t missed = 0;
	int found = 0;

	for (size_t i = 0; definitions[i] && counts[i]; i++) {
		for (int returns = 0; returns < 2; returns++) {
			g_autofree char *event =
				g_strconcat(stem, returns ? "__return" : "__entry", NULL);
			g_autofree char *name = g_strdup_printf(":%s/%s ", system, event);

			found += strstr(definitions[i], name) &&
				 add_missed(counts[i], event, &missed);
		}
	}
	return (struct tr_optional_int){ found == 2, missed };
}

static void note_depth(void *too_deep, const struct tr_span *span)
{
	if (span->depth >= MAX_USER_DEPTH && span->cut)
		g_hash_table_add(too_deep, g_strdup(span->name));
}

/* The names of the probes with a call that began too deep in others, and never returned. */
static GHashTable *find_too_deep(const struct tr_draft *draft, GError **error)
{
	g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	const struct tr_sink sink = { .data = names,
				      .spans = TR_BIT(tr_kind_find("probe")),
				      .all_cut_spans = true,
				      .span = note_depth };
	g_autoptr(tr_trace) trace =
		tr_trace_open_unpublished(draft->dir, draft->manifest, draft->wait, error);
	g_autoptr(tr_cursor) cursor = trace ? tr_cursor_new(trace, 0, draft->wait, error) : NULL;
	g_autoptr(tr_tracker) tracker = cursor ? tr_tracker_new(trace, &sink) : NULL;

	return tracker && tr_tracker_run(tracker, cursor, error) ? g_steal_pointer(&names) : NULL;
}

static struct tr_optional_int count_events(const struct tr_draft *draft, const char *stem,
					   const char *suffix)
{
	g_autofree char *event = g_strconcat(stem, suffix, NULL);

	return TR_KNOWN_INT((int64_t)GPOINTER_TO_SIZE(g_hash_table_lookup(draft->counts, event)));
}

static void report(struct tr_draft *draft, const struct tr_manifest_probe *probe)
{
	if (!probe->missed.known) {
		draft->loss.known = false;
		tr_draft_warn(draft,
			      "the kernel's count of the calls of %s that it missed is unknown",
			      probe->name);
	} else if (probe->missed.value) {
		tr_loss_add(&draft->loss, "missed_by_probes", TR_LOSS_UNKNOWN, probe->missed.value);
		tr_draft_warn(
			draft, "the probes on %s missed %" G_GINT64_FORMAT " hits, since %s",
			probe->name, probe->missed.value,
			probe->file ?
				"the kernel times calls only 64 deep in each other" :
				"it ran inside another probe, or too many calls were open at once");
	} else if (!probe->entries.value && !probe->returns.value) {
		tr_draft_warn(
			draft,
			"no call of %s was recorded: there was none, or its callers have it inlined",
			probe->name);
	}
}

bool tr_probes_review(struct tr_draft *draft, GError **error)
{
	struct tr_ftrace_settings *settings = draft->settings;
	g_autofree char *text = tr_draft_read(draft, "work/probes", NULL);
	g_autoptr(GHashTable) dump = tr_dump_parse(text ?: "");
	g_autoptr(GHashTable) too_deep = NULL;
	GPtrArray *probes;

	if (settings->probes && !draft->manifest->probes)
		draft->manifest->probes = g_steal_pointer(&settings->probes);
	probes = draft->manifest->probes;
	for (size_t i = 0; probes && i < probes->len; i++) {
		struct tr_manifest_probe *probe = probes->pdata[i];
		int64_t unreturned;

		probe->entries = count_events(draft, probe->event, "__entry");
		probe->returns = count_events(draft, probe->event, "__return");
		unreturned = probe->entries.value - probe->returns.value;
		if (probe->file && unreturned > 0 && !too_deep &&
		    !(too_deep = find_too_deep(draft, error)))
			return false;

		if (!probe->file)
			probe->missed = count_kernel_misses(dump, probe->event);
		else if (unreturned > 0 && g_hash_table_contains(too_deep, probe->name))
			probe->missed = TR_KNOWN_INT(unreturned);
		else
			probe->missed = TR_KNOWN_INT(0);
		report(draft, probe);
	}
	return true;
}
