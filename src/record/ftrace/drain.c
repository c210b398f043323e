#include "record/ftrace/drain.h"

#include "record/ftrace/choice.h"
#include "record/ftrace/pages.h"

#include <inttypes.h>
#include <string.h>

/* The most that one batch puts in the board's scratch folder, for each CPU. */
#define BATCH_BYTES ((uint64_t)2 << 20)
#define MIN_INTERVAL_MS 10
#define MAX_INTERVAL_MS 500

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

bool tr_drain_plan(tr_plan *plan, const struct tr_facts *facts, bool live, GError **error)
{
	struct tr_page_layout layout;

	if (!tr_page_layout_parse(tr_dump_get(facts->files, "events/header_page"), &layout))
		return tr_fail(error, TR_ERROR_REFUSED, "cannot understand %s/events/header_page",
			       facts->tracefs);

	tr_json_set_int(plan->settings, "page_size", (int64_t)layout.page_bytes);
	tr_json_set_string(plan->settings, "tracefs", facts->tracefs);
	if (live) {
		tr_plan_add(plan, TR_STAGE_DRAIN, "tr_read_pages %d $TR_DRAIN",
			    (int)layout.page_bytes);
		if (!plan->request->overwrite)
			tr_plan_add(plan, TR_STAGE_DRAIN, "tr_note_drops");
	}
	tr_plan_add(plan, TR_STAGE_COLLECT, "tr_read_rest %d %d", (int)layout.page_bytes,
		    (int)MAX(2 * BATCH_BYTES / layout.page_bytes, 1));
	tr_plan_add(plan, TR_STAGE_COLLECT, "tr_sum_up");
	return true;
}

/* Looks again when, at the pace since the last look, the fullest buffer is due for draining. */
static int next_interval_ms(struct tr_tick *tick, uint64_t fullest, uint64_t due, uint64_t size)
{
	int64_t now_ms = g_get_monotonic_time() / 1000;
	int64_t since_ms = now_ms - tr_json_get_int(tick->state, "looked_ms", now_ms);
	int64_t growth = (int64_t)fullest - tr_json_get_int(tick->state, "fullest", 0);
	/* A burst must not overrun a quiet buffer: allow for 8 MB/s on a CPU. */
	int64_t interval_ms = CLAMP((int64_t)size / 8192, 5 * MIN_INTERVAL_MS, MAX_INTERVAL_MS);

	if (growth > 0 && since_ms > 0 && fullest < due)
		interval_ms = MIN(interval_ms,
				  (int64_t)((due - fullest) * since_ms / growth + due / 16384));
	tr_json_set_int(tick->state, "looked_ms", now_ms);
	tr_json_set_int(tick->state, "fullest", (int64_t)fullest);
	return (int)MAX(interval_ms, MIN_INTERVAL_MS);
}

bool tr_drain_tick(struct tr_tick *tick, GError **error)
{
	json_object *settings = tick->plan->settings;
	uint64_t size = tr_json_get_int(settings, "buffer_size_kb", 0) * 1024;
	uint64_t page = tr_json_get_int(settings, "page_size", 4096);
	uint64_t due = CLAMP(size / 4, page, MAX(BATCH_BYTES, page));
	g_autofree char *look = g_strconcat("tr_look ", tr_ftrace_get_buffer(tick->plan), NULL);
	g_autoptr(GString) counts = g_string_new(NULL);
	g_autoptr(GString) text = g_string_new(NULL);
	g_autoptr(GHashTable) dump = NULL;
	uint64_t fullest = 0;

	/* Every look is a process on the board, so the first waits until there can be a need. */
	if (!tr_json_get(tick->state, "looked_ms")) {
		tick->next_ms = MIN(next_interval_ms(tick, 0, due, size), MAX_INTERVAL_MS / 2);
		return true;
	}
	/* It fails harmlessly when the job has just ended and removed its instance. */
	if (tr_session_run(tick->session, look, text, tick->wait, error) < 0)
		return false;

	dump = tr_dump_parse(text->str);
	for (unsigned int cpu = 0; cpu < tr_session_get_facts(tick->session)->possible_cpus;
	     cpu++) {
		const char *stats = tr_stats_find(dump, cpu);
		uint64_t bytes = MIN(tr_stats_get(stats, "bytes"), size + 2 * page);

		fullest = MAX(fullest, bytes);
		tick->lost += (int64_t)(tr_stats_get(stats, "overrun") +
					tr_stats_get(stats, "dropped events"));
		if (bytes >= MAX(due / 4, page))
			g_string_append_printf(counts, " %u:%" PRIu64, cpu,
					       MAX(MIN(bytes, BATCH_BYTES) / page, 1));
	}
	tick->next_ms = next_interval_ms(tick, fullest, due, size);
	if (fullest >= due)
		tick->drain = g_strdup(counts->str + 1);
	return true;
}
