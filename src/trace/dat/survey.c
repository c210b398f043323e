/* What can be learnt on opening, mostly from the ends of each CPU's data. */
#include "trace/dat/lane.h"
#include "trace/dat/steps.h"

struct census {
	int64_t events;
	int64_t by_kind[TR_N_KINDS];
	uint64_t last_ns, last_raw_ts;
};

/* Damage only ends these scans: it is for the cursor to report, at its place among the events. */
static uint64_t first_time(const struct dat *dat, const struct dat_source *source,
			   struct tr_inflater *inflater)
{
	struct dat_lane lane;
	enum dat_step step;

	dat_lane_init(&lane, dat, source, inflater);
	do
		step = dat_lane_step(&lane, true, NULL);
	while (step == DAT_STEP_ERROR);
	dat_lane_clear(&lane);
	return step == DAT_STEP_RECORD ? lane.ts_ns : UINT64_MAX;
}

static bool scan(const struct dat *dat, const struct dat_source *source, uint64_t from_ns,
		 struct census *census, const struct tr_wait *wait, GError **error)
{
	struct tr_inflater inflater = { 0 };
	struct dat_lane lane;
	enum dat_step step;
	bool ok = true;

	dat_lane_init(&lane, dat, source, &inflater);
	if (from_ns)
		dat_lane_seek(&lane, from_ns);

	while (ok && (step = dat_lane_step(&lane, true, NULL)) != DAT_STEP_END) {
		const struct ftrace_format *format;

		if (step == DAT_STEP_ERROR)
			continue;

		format = ftrace_format_of(&dat->ftrace, lane.record);
		census->by_kind[format ? format->kind : TR_EVENT_OTHER]++;
		if (++census->events % 65536 == 0)
			ok = tr_wait_check(wait, error);
	}
	census->last_raw_ts = lane.raw_ts;
	census->last_ns = MAX(census->last_ns, lane.ts_ns);
	dat_lane_clear(&lane);
	tr_inflater_clear(&inflater);
	return ok;
}

static struct dat_source *find_source(const struct dat *dat, const struct dat_stats *stats)
{
	for (size_t i = 0; i < dat->sources->len; i++) {
		struct dat_source *source = dat_source_at(dat, i);

		if (source->cpu == stats->cpu && g_str_equal(source->buffer, stats->buffer))
			return source;
	}
	return NULL;
}

/*
 * "entries" were still in the kernel when the statistics were taken. Recorders often read them
 * afterwards; if the file reaches their time, it is left to a cursor to count whether all are
 * there. A step back of the clock makes that time useless, and leaves only the count.
 */
static int64_t count_unread(const struct dat *dat, const struct dat_stats *stats,
			    struct dat_source *source)
{
	if (!source || (!dat->clock.stepped_back && source->last_raw_ts < stats->oldest_ts))
		return stats->entries;

	source->expected = stats->read + stats->entries;
	source->entries = stats->entries;
	return 0;
}

static void add_loss(struct dat *dat, const struct dat_stats *stats)
{
	struct dat_source *source = find_source(dat, stats);
	int64_t unread = count_unread(dat, stats, source);
	struct tr_loss *loss = &dat->info->loss;

	tr_loss_add(loss, "dropped", stats->cpu, stats->dropped);
	tr_loss_add(loss, "unread", stats->cpu, unread);
	tr_loss_add(loss, "overrun", stats->cpu, stats->overrun);
	tr_loss_add(loss, "commit_overrun", stats->cpu, stats->commit_overrun);
	if (!stats->dropped && !unread)
		return;

	/* No page marks these two. A CPU with no pages gets a source, to carry its gap. */
	if (!source) {
		struct dat_source empty = { stats->buffer, stats->cpu, .page_size = 4096 };

		g_array_append_val(dat->sources, empty);
		source = dat_source_at(dat, dat->sources->len - 1);
	}
	source->only_drops = stats->dropped && !stats->overrun;
	if (!source->tail_cause) {
		source->tail_cause = stats->dropped ? "dropped" : "unread";
		source->tail_count = stats->dropped + unread;
	}
}

static void survey_loss(struct dat *dat)
{
	g_autoptr(GHashTable) counted = g_hash_table_new(NULL, NULL);

	for (size_t i = 0; i < dat->stats->len; i++) {
		const struct dat_stats *stats = &g_array_index(dat->stats, struct dat_stats, i);
		struct dat_source *source = find_source(dat, stats);

		if (source &&
		    !g_hash_table_add(counted, GSIZE_TO_POINTER(source - dat_source_at(dat, 0))))
			continue;
		add_loss(dat, stats);
	}

	dat->info->loss.known = dat->stats->len > 0;
	for (size_t i = 0; i < dat->sources->len; i++)
		if (dat_source_at(dat, i)->size &&
		    !g_hash_table_contains(counted, GSIZE_TO_POINTER(i)))
			dat->info->loss.known = false;
}

static bool survey_span(struct dat *dat, const struct tr_wait *wait, GError **error)
{
	struct tr_inflater inflater = { 0 };
	struct census census = { 0 };
	uint64_t start_ns = UINT64_MAX;

	for (size_t i = 0; i < dat->sources->len; i++) {
		uint64_t first_ns = first_time(dat, dat_source_at(dat, i), &inflater);

		start_ns = MIN(start_ns, first_ns);
	}
	tr_inflater_clear(&inflater);
	dat->info->start_ns = start_ns == UINT64_MAX ? 0 : start_ns;

	for (size_t i = 0; i < dat->sources->len; i++) {
		if (!scan(dat, dat_source_at(dat, i), UINT64_MAX, &census, wait, error))
			return false;
		dat_source_at(dat, i)->last_raw_ts = census.last_raw_ts;
	}
	dat->end_ns = census.last_ns;
	return true;
}

/* Kinds that are of use together must come from the same buffer. */
static enum tr_kind leader_of(enum tr_kind kind)
{
	switch (kind) {
	case TR_EVENT_IRQ_EXIT:
	case TR_EVENT_SOFTIRQ_EXIT:
	case TR_EVENT_IPI_EXIT:
	case TR_EVENT_TIMER_EXIT:
	case TR_EVENT_FUNC_EXIT:
	case TR_EVENT_SYSCALL_EXIT:
		return kind - 1;
	default:
		return kind;
	}
}

/* Mutes `kind` in all buffers but the one that has most of it. */
static void choose_buffer(struct dat *dat, GHashTable *censuses, enum tr_kind kind)
{
	enum tr_kind leader = leader_of(kind);
	const char *best = NULL;
	bool repeated = false;
	int64_t most = 0;

	for (size_t i = 0; i < dat->sources->len; i++) {
		const char *buffer = dat_source_at(dat, i)->buffer;
		const struct census *census = g_hash_table_lookup(censuses, buffer);

		repeated |= best && census->by_kind[leader] && !g_str_equal(buffer, best);
		if (census->by_kind[leader] > most) {
			most = census->by_kind[leader];
			best = buffer;
		}
	}
	if (!repeated)
		return;

	for (size_t i = 0; i < dat->sources->len; i++)
		if (!g_str_equal(dat_source_at(dat, i)->buffer, best))
			dat_source_at(dat, i)->muted_kinds |= UINT64_C(1) << kind;
	if (kind == leader)
		tr_trace_warn(
			dat->trace,
			"several buffers hold %s events; all are counted and listed, but only those of '%s' are analysed",
			tr_kind_name(kind), *best ? best : "top level");
}

/* Two instances that enable one event each hold a copy of it, which must not be paired twice. */
static bool survey_buffers(struct dat *dat, const struct tr_wait *wait, GError **error)
{
	g_autoptr(GHashTable) censuses =
		g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);

	for (size_t i = 0; i < dat->sources->len; i++)
		g_hash_table_insert(censuses, (void *)dat_source_at(dat, i)->buffer,
				    g_new0(struct census, 1));
	if (g_hash_table_size(censuses) < 2)
		return true;

	for (size_t i = 0; i < dat->sources->len; i++) {
		const struct dat_source *source = dat_source_at(dat, i);

		if (!scan(dat, source, 0, g_hash_table_lookup(censuses, source->buffer), wait,
			  error))
			return false;
	}

	for (int kind = TR_EVENT_SWITCH; kind < TR_N_KINDS; kind++)
		if (kind != TR_EVENT_MARKER && kind != TR_EVENT_USER && kind != TR_EVENT_STACK)
			choose_buffer(dat, censuses, kind);
	return true;
}

static int compare_sources(const void *a, const void *b)
{
	const struct dat_source *left = a, *right = b;
	int order = strcmp(left->buffer, right->buffer);

	return order ? order : left->cpu - right->cpu;
}

static int compare_step_gaps(const void *a, const void *b)
{
	const struct dat_step_gap *left = a, *right = b;

	return (left->from_ns > right->from_ns) - (left->from_ns < right->from_ns);
}

static bool survey_clock(struct dat *dat, const struct tr_wait *wait, GError **error)
{
	if (g_strcmp0(dat->info->clock, "tai") != 0)
		return true;
	if (!dat_find_steps_back(dat, wait, error) || !dat_find_steps_forward(dat, wait, error))
		return false;

	g_array_sort(dat->step_gaps, compare_step_gaps);
	return true;
}

bool dat_survey(struct dat *dat, const struct tr_wait *wait, GError **error)
{
	if (!survey_clock(dat, wait, error) || !survey_span(dat, wait, error))
		return false;

	survey_loss(dat);
	/* Of events with one time, the top buffer's and the lowest CPU's come first. */
	g_array_sort(dat->sources, compare_sources);
	return survey_buffers(dat, wait, error);
}
