/* How long each thread stayed off the CPU after a switch at which its stack was sampled. */
#include "trace/perf/perf.h"

struct wait {
	uint64_t from_ns;
	size_t index;
};

struct waits {
	struct perf *perf;
	struct ftrace_decoder decoder;
	GHashTable *open; /* struct wait, by tid */
	uint64_t gaps_end_ns;
};

bool perf_is_blocking(const struct perf_record *sample, const struct tr_event *decoded)
{
	enum tr_state state;

	if (decoded->kind != TR_EVENT_SWITCH || !sample->chain.left || decoded->sw.prev_tid <= 0)
		return false;

	state = decoded->sw.prev_state;
	return state == TR_STATE_SLEEPING || state == TR_STATE_BLOCKED ||
	       state == TR_STATE_STOPPED || state == TR_STATE_TRACED;
}

static void measure(struct perf *perf, const struct wait *wait, uint64_t to_ns)
{
	g_array_index(perf->waits_ns, uint64_t, wait->index) = to_ns - wait->from_ns;
}

static void resume(struct waits *waits, int32_t tid, uint64_t ts_ns)
{
	const struct wait *wait = g_hash_table_lookup(waits->open, GINT_TO_POINTER(tid));

	if (wait)
		measure(waits->perf, wait, ts_ns);
	g_hash_table_remove(waits->open, GINT_TO_POINTER(tid));
}

static void on_sample(struct waits *waits, const struct perf_record *sample)
{
	GArray *all = waits->perf->waits_ns;
	struct wait wait = { sample->ts_ns, all->len };
	struct tr_event event;

	if (!perf_decode_tracepoint(&waits->decoder, sample, &event) ||
	    event.kind != TR_EVENT_SWITCH)
		return;

	/* If it leaves again unseen to have returned, the earlier wait stays unknown. */
	g_hash_table_remove(waits->open, GINT_TO_POINTER(event.sw.prev_tid));
	resume(waits, event.sw.next_tid, sample->ts_ns);
	if (!perf_is_blocking(sample, &event))
		return;

	g_array_set_size(all, all->len + 1);
	if (sample->ts_ns >= waits->gaps_end_ns)
		g_hash_table_insert(waits->open, GINT_TO_POINTER(event.sw.prev_tid),
				    g_memdup2(&wait, sizeof(wait)));
}

static void on_item(struct waits *waits, const struct perf_item *item)
{
	const struct perf_record *record = &item->record;

	if (item->gap) {
		g_hash_table_remove_all(waits->open);
		waits->gaps_end_ns = MAX(waits->gaps_end_ns, item->gap->to_ns);
	} else if (record->type == PERF_RECORD_SAMPLE) {
		on_sample(waits, record);
	} else if (record->type == PERF_RECORD_SWITCH &&
		   !(record->misc & PERF_RECORD_MISC_SWITCH_OUT)) {
		resume(waits, record->tid, record->ts_ns);
	}
}

static void close_at_end(void *tid, void *wait, void *data)
{
	struct perf *perf = data;

	measure(perf, wait, perf->end_ns);
}

/* A thread that returned unseen would seem to wait on while it runs. */
static bool can_measure(struct perf *perf, struct tr_trace *trace)
{
	bool wanted = false, has_switch_records = false;

	for (size_t i = 0; i < perf->attrs->len; i++) {
		const struct perf_attr *attr = perf->attrs->pdata[i];

		has_switch_records |= attr->context_switch;
		if (!attr->format || attr->format->kind != TR_EVENT_SWITCH ||
		    !(attr->sample_type & PERF_SAMPLE_CALLCHAIN))
			continue;
		if (perf_is_thinned(attr))
			return false;
		if (perf->system_wide && attr->counters && attr->counters < perf->online_cpus) {
			tr_trace_warn(
				trace,
				"perf watched %zu of %u CPUs, and a thread can return on another, so switches and off-CPU stacks are counted but not timed",
				attr->counters, perf->online_cpus);
			perf->system_wide = false;
			return false;
		}
		wanted = true;
	}
	return wanted && (perf->system_wide || has_switch_records);
}

bool perf_measure_waits(struct perf *perf, struct tr_trace *trace, const struct tr_wait *wait,
			GError **error)
{
	g_autoptr(GHashTable) open = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	g_autoptr(perf_order) order = NULL;
	struct waits waits = { .perf = perf, .open = open };
	struct perf_item *item;
	bool read;

	if (!can_measure(perf, trace))
		return true;

	order = perf_order_new(perf, wait);
	ftrace_decoder_init(&waits.decoder, &perf->ftrace, perf->kernel);
	while ((read = perf_order_next(order, &item, error)) && item) {
		on_item(&waits, item);
		g_free(item);
	}
	g_hash_table_foreach(open, close_at_end, perf);
	ftrace_decoder_clear(&waits.decoder);
	return read;
}
