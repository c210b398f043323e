#include "record/ftrace/drain.h"

#include "record/ftrace/choice.h"
#include "record/ftrace/pages.h"
#include "record/ftrace/stats.h"

#include <inttypes.h>
#include <string.h>

#define MIN_INTERVAL_MS 10
#define FIRST_INTERVAL_MS 250
#define MAX_INTERVAL_MS 2000
/* With more CPUs, one process costs the board less than the shell's reads of single bytes. */
#define MAX_PEEK_CPUS 4

int tr_drain_count_pages(int64_t page_bytes)
{
	return (int)MAX(2 * TR_BATCH_BYTES / page_bytes, 1);
}

bool tr_drain_plan(tr_plan *plan, const struct tr_facts *facts, bool live, GError **error)
{
	struct tr_ftrace_settings *settings = plan->settings;
	struct tr_page_layout layout;

	if (!tr_page_layout_parse(tr_dump_get(facts->files, "events/header_page"), &layout))
		return tr_fail(error, TR_ERROR_REFUSED, "cannot understand %s/events/header_page",
			       facts->tracefs);

	settings->page_size = (int64_t)layout.page_bytes;
	settings->tracefs = g_strdup(facts->tracefs);
	if (live) {
		tr_plan_add(plan, TR_STAGE_DRAIN, "tr_read_pages %d $TR_DRAIN",
			    (int)layout.page_bytes);
		if (!plan->request->overwrite)
			tr_plan_add(plan, TR_STAGE_DRAIN, "tr_note_drops");
	}
	tr_plan_add(plan, TR_STAGE_COLLECT, "tr_read_rest %d %d", (int)layout.page_bytes,
		    tr_drain_count_pages(settings->page_size));
	tr_plan_add(plan, TR_STAGE_COLLECT, "tr_sum_up");
	return true;
}

struct buffer {
	uint64_t size, page; /* bytes, for each CPU */
	uint64_t due;	     /* a CPU's buffer is left alone until it holds so much */
	unsigned int cpus;
};

/* Looks again when, at the pace since the last look, the fullest buffer is due for draining. */
static int next_interval_ms(struct tr_tick *tick, const struct buffer *buffer, uint64_t fullest)
{
	struct tr_drain_state *state = tick->state;
	int64_t now_ms = g_get_monotonic_time() / 1000;
	int64_t since_ms = state->looked_ms ? now_ms - state->looked_ms : 0;
	int64_t growth = (int64_t)fullest - (int64_t)state->fullest_bytes;
	int64_t room = (int64_t)buffer->size - (int64_t)fullest;
	int64_t interval_ms = CLAMP(room / TR_BURST_BYTES, 5 * MIN_INTERVAL_MS, MAX_INTERVAL_MS);

	if (growth > 0 && since_ms > 0 && fullest < buffer->due)
		interval_ms =
			MIN(interval_ms, (int64_t)((buffer->due - fullest) * since_ms / growth +
						   buffer->due / TR_BURST_BYTES / 4));
	state->looked_ms = now_ms;
	state->fullest_bytes = fullest;
	return (int)MAX(interval_ms, MIN_INTERVAL_MS);
}

/* It finds nothing when the job has just ended and removed its instance, which is harmless. */
static GHashTable *read_stats(struct tr_tick *tick, const char *function, GError **error)
{
	g_autofree char *script = g_strjoin(" ", function, tr_ftrace_get_buffer(tick->plan), NULL);
	g_autoptr(GString) text = g_string_new(NULL);

	if (tr_session_run(tick->session, script, text, tick->wait, error) < 0)
		return NULL;
	return tr_dump_parse(text->str);
}

static uint64_t bytes_of(const struct buffer *buffer, GHashTable *stats, unsigned int cpu)
{
	return MIN(tr_stats_get(tr_stats_find(stats, cpu), "bytes"),
		   buffer->size + 2 * buffer->page);
}

static uint64_t fullest_of(const struct buffer *buffer, GHashTable *stats)
{
	uint64_t fullest = 0;

	for (unsigned int cpu = 0; cpu < buffer->cpus; cpu++)
		fullest = MAX(fullest, bytes_of(buffer, stats, cpu));
	return fullest;
}

static void order_drain(struct tr_tick *tick, const struct buffer *buffer, GHashTable *stats)
{
	g_autoptr(GString) counts = g_string_new(NULL);

	for (unsigned int cpu = 0; cpu < buffer->cpus; cpu++) {
		uint64_t bytes = bytes_of(buffer, stats, cpu);

		tick->lost += (int64_t)(tr_stats_get(tr_stats_find(stats, cpu), "overrun") +
					tr_stats_get(tr_stats_find(stats, cpu), "dropped events"));
		if (bytes >= MAX(buffer->due / 4, buffer->page))
			g_string_append_printf(counts, " %u:%" PRIu64, cpu,
					       MAX(MIN(bytes, TR_BATCH_BYTES) / buffer->page, 1));
	}
	tick->drain = g_strdup(counts->str + 1);
}

bool tr_drain_tick(struct tr_tick *tick, GError **error)
{
	const struct tr_ftrace_settings *settings = tick->plan->settings;
	const struct tr_drain_state *state = tick->state;
	struct buffer buffer = {
		.size = settings->buffer_size_kb * 1024,
		.page = settings->page_size,
		.cpus = tr_session_get_facts(tick->session)->possible_cpus,
	};
	bool peek = buffer.cpus <= MAX_PEEK_CPUS;
	g_autoptr(GHashTable) stats = NULL;

	/*
	 * Hashing and sending disturb what is being traced, so they are put off while that is safe.
	 * A small buffer needs most of its room to bridge the time that a batch takes.
	 */
	buffer.due = MAX(buffer.size / (buffer.size >= 4 * TR_BATCH_BYTES ? 2 : 4), buffer.page);
	if (!state->looked_ms) {
		tick->next_ms = MIN(next_interval_ms(tick, &buffer, 0), FIRST_INTERVAL_MS);
		return true;
	}

	stats = read_stats(tick, peek ? "tr_peek" : "tr_look", error);
	if (stats && peek && fullest_of(&buffer, stats) >= buffer.due) {
		g_hash_table_unref(stats);
		stats = read_stats(tick, "tr_look", error);
	}
	if (!stats)
		return false;

	tick->next_ms = next_interval_ms(tick, &buffer, fullest_of(&buffer, stats));
	if (fullest_of(&buffer, stats) >= buffer.due)
		order_drain(tick, &buffer, stats);
	return true;
}
