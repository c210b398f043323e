/*
 * A read of an empty buffer may block, so dd must never be told more pages than there are; and with
 * fewer, the newest events wait for another round. Each read yields what is left of one of the
 * kernel's pages, so the count follows from the unread bytes and from how much of the first page
 * earlier reads have taken.
 *
 * Before Linux 6.6 and its backports, "bytes" does not fall when a part of a page is read. Once a
 * batch shows that, the bytes are estimated from "entries", on the low side.
 */
#include "record/ftrace/rounds.h"

#include "base/log.h"
#include "base/text.h"
#include "board/dump.h"
#include "record/ftrace/drain.h"
#include "record/ftrace/stats.h"

#include <inttypes.h>
#include <string.h>

#define MIN_EVENT_BYTES 12
/* An event that is larger than all before it is seldom larger than this. */
#define USUAL_EVENT_BYTES 256
/* Before an event, at most: its header, its length, and an extension of the time. */
#define HEADER_BYTES 16
/* What a CPU may write while the kernel prints its statistics. */
#define RACE_BYTES 512
/* An event counts only once it is written, which is a moment after its time was taken. */
#define WRITING_NS 2000000
/* In a row, after which tr_read_rest has given up. */
#define MAX_EMPTY_BATCHES 3

struct page {
	unsigned int cpu;
	GBytes *bytes;
};

struct gap {
	unsigned int cpu;
	struct tr_gap gap;
};

struct cpu {
	/* At the last look. */
	uint64_t entries, bytes, overrun, dropped, missing, now_ns;
	uint64_t asked; /* pages */
	bool overran;	/* since the look before */

	uint64_t arrived, last_ns; /* of its events */
	uint64_t event_bytes;	   /* their mean size in the last batch */
	uint64_t taken;		   /* bytes of the kernel's current page */
	uint64_t stuck;		   /* entries that no read yields */
};

struct tr_rounds {
	tr_spool *spool;
	char *names_path;
	uint64_t buffer_bytes;
	uint64_t batch; /* the next */
	uint64_t complete_ns;
	bool bytes_mislead;
	tr_round *round; /* that has begun */
	unsigned int count;
	struct cpu cpus[];
};

static void page_clear(void *page)
{
	g_bytes_unref(((struct page *)page)->bytes);
}

static tr_round *round_new(const tr_rounds *rounds)
{
	tr_round *round = g_new0(tr_round, 1);

	round->batch = rounds->batch;
	round->pages = g_array_new(false, false, sizeof(struct page));
	g_array_set_clear_func(round->pages, page_clear);
	round->gaps = g_array_new(false, false, sizeof(struct gap));
	return round;
}

void tr_round_free(tr_round *round)
{
	if (!round)
		return;

	g_array_unref(round->pages);
	g_array_unref(round->gaps);
	g_free(round->look);
	g_free(round->names);
	g_free(round);
}

void tr_round_feed(const tr_round *round, tr_feed *feed)
{
	const struct page *pages = (const void *)round->pages->data;
	const struct gap *gaps = (const void *)round->gaps->data;

	tr_feed_add_names(feed, round->names ?: "");
	for (unsigned int i = 0; i < round->pages->len; i++)
		tr_feed_add_page(feed, pages[i].cpu, pages[i].bytes);
	for (unsigned int i = 0; i < round->gaps->len; i++)
		tr_feed_add_gap(feed, gaps[i].cpu, gaps[i].gap);
	tr_feed_complete(feed, round->complete_ns);
}

tr_rounds *tr_rounds_new(tr_spool *spool, unsigned int cpus, uint64_t buffer_bytes,
			 const char *names_path)
{
	unsigned int count = MIN(cpus, TR_MAX_CPUS);
	tr_rounds *rounds = g_malloc0(sizeof(*rounds) + count * sizeof(struct cpu));

	rounds->spool = spool;
	rounds->names_path = g_strdup(names_path);
	rounds->buffer_bytes = buffer_bytes;
	rounds->batch = TR_FIRST_BATCH;
	rounds->count = count;
	return rounds;
}

void tr_rounds_free(tr_rounds *rounds)
{
	if (!rounds)
		return;

	tr_round_free(rounds->round);
	g_free(rounds->names_path);
	g_free(rounds);
}

/* Seconds with six decimals, or the ticks of a clock that does not count nanoseconds. */
static uint64_t read_now_ns(const char *stats)
{
	const char *text = strstr(stats, "now ts:");
	int64_t ns;

	if (!text)
		return 0;

	text += strlen("now ts:");
	if (text[strcspn(text, ".\n")] == '.' && tr_draft_parse_seconds(text, &ns))
		return ns;
	return MIN(g_ascii_strtoull(text, NULL, 10), INT64_MAX);
}

static uint64_t excess(uint64_t value, uint64_t over)
{
	return value - MIN(value, over);
}

/* No page marks these losses. They happened since the look before. */
static void add_gap(tr_rounds *rounds, unsigned int number, uint64_t *known, uint64_t count,
		    const char *cause)
{
	struct gap gap = { number,
			   { rounds->cpus[number].now_ns, (int64_t)excess(count, *known), cause } };

	if (count > *known)
		g_array_append_val(rounds->round->gaps, gap);
	*known = MAX(*known, count);
}

static void read_stats(tr_rounds *rounds, unsigned int number, const char *stats)
{
	struct cpu *cpu = &rounds->cpus[number];
	uint64_t overrun = tr_stats_get(stats, "overrun"), entries = tr_stats_get(stats, "entries");

	cpu->stuck = MIN(cpu->stuck, entries);
	cpu->entries = entries - cpu->stuck;
	cpu->bytes = MIN(tr_stats_get(stats, "bytes"), rounds->buffer_bytes);
	cpu->now_ns = read_now_ns(stats);
	cpu->overran = overrun > cpu->overrun;
	cpu->overrun = MAX(cpu->overrun, overrun);
	add_gap(rounds, number, &cpu->dropped,
		tr_stats_get(stats, "dropped events") + tr_stats_get(stats, "commit overrun"),
		"dropped");
	add_gap(rounds, number, &cpu->missing,
		excess(tr_stats_get(stats, "read events"), cpu->arrived), "read_by_others");
}

/* The kernel leaves a page once an event does not fit, and the page does not show that. */
static uint64_t get_most_left_over(const tr_rounds *rounds)
{
	return MAX(rounds->spool->tally.largest + HEADER_BYTES, USUAL_EVENT_BYTES);
}

static uint64_t count_pages(const tr_rounds *rounds, const struct cpu *cpu)
{
	const struct tr_page_layout *layout = &rounds->spool->layout;
	uint64_t capacity = tr_page_get_capacity(layout), bytes = cpu->bytes;

	if (!cpu->entries)
		return 0;

	if (rounds->bytes_mislead)
		bytes = MIN(bytes, cpu->entries * MAX(cpu->event_bytes * 3 / 4, MIN_EVENT_BYTES));
	else if (cpu->taken + get_most_left_over(rounds) <= capacity && !cpu->missing)
		bytes += cpu->taken;
	return CLAMP((bytes + capacity - 1) / capacity, 1,
		     MAX(TR_BATCH_BYTES / layout->page_bytes, 1));
}

char *tr_rounds_begin(tr_rounds *rounds, const char *look)
{
	g_autoptr(GHashTable) dump = tr_dump_parse(look);
	g_autoptr(GString) words = g_string_new(NULL);
	tr_round *round;

	tr_round_free(rounds->round);
	round = rounds->round = round_new(rounds);
	round->look = g_strdup(look);
	round->names = g_strdup(tr_dump_get(dump, rounds->names_path));
	for (unsigned int number = 0; number < rounds->count; number++) {
		struct cpu *cpu = &rounds->cpus[number];

		read_stats(rounds, number, tr_stats_find(dump, number));
		round->look_ns = MAX(round->look_ns, cpu->now_ns);
		cpu->asked = count_pages(rounds, cpu);
		if (cpu->asked)
			g_string_append_printf(words, " %u:%" PRIu64, number, cpu->asked);
	}
	return words->len ? g_strdup(words->str + 1) : NULL;
}

struct reading {
	tr_rounds *rounds;
	tr_round *round;
	unsigned int cpu;
	uint64_t events, bytes;
};

static bool take_page(uint8_t *data, void *context, GError **error)
{
	struct reading *reading = context;
	tr_spool *spool = reading->rounds->spool;
	struct cpu *cpu = &reading->rounds->cpus[reading->cpu];
	size_t size = spool->layout.page_bytes;
	struct page page = { reading->cpu, NULL };

	spool->tally.events = spool->tally.bytes = 0;
	if (!tr_spool_tally_page(data, spool, error))
		return false;

	reading->events += spool->tally.events;
	reading->bytes += spool->tally.bytes;
	reading->round->bytes += size;
	cpu->taken += spool->tally.bytes;
	if (cpu->taken > tr_page_get_capacity(&spool->layout))
		cpu->taken = spool->tally.bytes;
	if (spool->tally.events)
		cpu->last_ns = spool->tally.last_ns;

	/* Until a page with events has told the byte order, the others cannot be read. */
	if (spool->layout.order_known) {
		page.bytes = g_bytes_new_take(g_memdup2(data, size + TR_FEED_PAGE_SLACK), size);
		g_array_append_val(reading->round->pages, page);
	}
	return true;
}

static bool read_batch(struct reading *reading, GError **error)
{
	tr_rounds *rounds = reading->rounds;
	g_autofree char *batch = tr_spool_find_batch(rounds->spool, rounds->batch, reading->cpu);
	bool ok = !batch || tr_spool_each_page(rounds->spool, batch, take_page, reading, error);

	rounds->cpus[reading->cpu].arrived += reading->events;
	return ok;
}

/* Returns the time up to which the CPU's events have arrived. */
static uint64_t judge_batch(const struct reading *reading)
{
	tr_rounds *rounds = reading->rounds;
	struct cpu *cpu = &rounds->cpus[reading->cpu];
	bool all = reading->events >= cpu->entries;

	if (reading->events)
		cpu->event_bytes = reading->bytes / reading->events;
	if (cpu->asked && !reading->bytes) {
		cpu->stuck += cpu->entries;
		all = true;
	} else if (cpu->asked && all && !cpu->overran && !rounds->bytes_mislead &&
		   cpu->bytes >
			   reading->bytes + cpu->asked * get_most_left_over(rounds) + RACE_BYTES) {
		tr_log("the board's count of unread bytes is too high, and is no longer believed");
		rounds->bytes_mislead = true;
	}

	reading->round->hurry |= reading->bytes > rounds->buffer_bytes / 4 ||
				 (!all && (!rounds->bytes_mislead || cpu->asked > 4));
	return all ? MAX(cpu->last_ns, excess(cpu->now_ns, WRITING_NS)) : cpu->last_ns;
}

tr_round *tr_rounds_end(tr_rounds *rounds, GError **error)
{
	g_autoptr(tr_round) round = g_steal_pointer(&rounds->round);
	uint64_t complete_ns = UINT64_MAX;
	bool drained = false;

	for (unsigned int number = 0; number < rounds->count; number++) {
		struct reading reading = { rounds, round, number, 0, 0 };
		const struct cpu *cpu = &rounds->cpus[number];
		uint64_t reached_ns;

		if (cpu->asked && !read_batch(&reading, error))
			return NULL;
		drained |= cpu->asked;
		reached_ns = judge_batch(&reading);
		/* Without a time, the board has no such CPU. */
		if (cpu->now_ns)
			complete_ns = MIN(complete_ns, reached_ns);
	}
	rounds->batch += drained;
	if (complete_ns != UINT64_MAX)
		rounds->complete_ns = MAX(rounds->complete_ns, complete_ns);
	round->complete_ns = rounds->complete_ns;
	return g_steal_pointer(&round);
}

/* The board's last counts tell of the losses since the last look. */
static void read_summary(tr_rounds *rounds)
{
	g_autofree char *text = tr_spool_read(rounds->spool->dir, "summary");
	g_autoptr(GHashTable) summary = tr_dump_parse(text);

	tr_string_replace(&rounds->round->names, tr_dump_get(summary, rounds->names_path));
	for (unsigned int number = 0; number < rounds->count; number++)
		read_stats(rounds, number, tr_stats_find(summary, number));
}

tr_round *tr_rounds_take_rest(tr_rounds *rounds, GError **error)
{
	/* A round that the end overtook keeps its gaps. */
	tr_round *round = rounds->round = rounds->round ?: round_new(rounds);

	g_clear_pointer(&round->look, g_free);
	for (uint64_t first = rounds->batch;
	     rounds->batch < first + MAX_EMPTY_BATCHES && !round->bytes; rounds->batch++) {
		for (unsigned int number = 0; number < rounds->count; number++) {
			if (!read_batch(&(struct reading){ rounds, round, number, 0, 0 }, error))
				return NULL;
		}
	}
	/* The last batches take one CPU after the other, so only the end completes anything. */
	round->complete_ns = round->bytes ? rounds->complete_ns : UINT64_MAX;
	if (!round->bytes)
		read_summary(rounds);
	return g_steal_pointer(&rounds->round);
}

int64_t tr_rounds_count_lost(const tr_rounds *rounds)
{
	uint64_t lost = 0;

	for (unsigned int number = 0; number < rounds->count; number++) {
		const struct cpu *cpu = &rounds->cpus[number];

		lost += cpu->overrun + cpu->dropped + cpu->missing;
	}
	return (int64_t)lost;
}

uint64_t tr_rounds_count_missing(const tr_rounds *rounds, unsigned int cpu)
{
	return cpu < rounds->count ? rounds->cpus[cpu].missing : 0;
}
