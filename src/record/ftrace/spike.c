#include "record/ftrace/spike.h"

#include "analysis/cycle.h"
#include "analysis/labels.h"
#include "analysis/tracker.h"
#include "base/mapping.h"

struct tr_spike_search {
	const tr_condition *condition;
	tr_trace *trace;
	tr_tracker *tracker;
	uint64_t judged_ns, count;
	struct tr_manifest_sample *spike;
};

static void keep(tr_spike_search *search, const struct tr_span *span)
{
	const char *name = tr_condition_name_span(search->trace, span);
	struct tr_manifest_sample *spike = g_new0(struct tr_manifest_sample, 1);

	spike->kind = g_strdup(tr_span_get_type(span)->name);
	spike->name = g_utf8_make_valid(name ?: tr_span_id_text(span->kind, span->id).s, -1);
	spike->cpu = span->cpu;
	spike->from_ns = (int64_t)span->start_ns;
	spike->to_ns = (int64_t)span->end_ns;
	spike->tid = span->thread ? span->thread->tid : 0;
	spike->unfinished = TR_KNOWN_BOOL(span->cut);
	search->spike = spike;
}

static uint64_t length_of(const struct tr_span *span)
{
	return span->end_ns - MIN(span->start_ns, span->end_ns);
}

/* A cycle is delivered only once later ones have shown the pace. */
static bool may_come_late(const tr_spike_search *search)
{
	return tr_kind_has(search->condition->kind, TR_TRACK_PACED);
}

static void on_span(void *data, const struct tr_span *span)
{
	tr_spike_search *search = data;
	const tr_condition *condition = search->condition;

	if (search->spike || span->cut || !tr_condition_covers(condition, search->trace, span))
		return;

	search->count++;
	if (span->end_ns < search->judged_ns && !may_come_late(search))
		return;
	if (condition->misses ? span->args[TR_CYCLE_MISSED] == 1 :
				length_of(span) > (uint64_t)condition->limit_ns)
		keep(search, span);
}

tr_spike_search *tr_spike_search_new(const tr_condition *condition, tr_trace *trace)
{
	tr_spike_search *search = g_new0(tr_spike_search, 1);
	struct tr_sink sink = { .data = search, .spans = TR_BIT(condition->kind), .span = on_span };

	search->condition = condition;
	search->trace = trace;
	search->tracker = tr_tracker_new(trace, &sink);
	return search;
}

void tr_spike_search_free(tr_spike_search *search)
{
	if (!search)
		return;

	tr_mapping_free(&tr_manifest_sample_mapping, search->spike);
	tr_tracker_free(search->tracker);
	g_free(search);
}

void tr_spike_search_skip(tr_spike_search *search, uint64_t judged_ns)
{
	search->judged_ns = judged_ns;
	if (search->spike && !may_come_late(search))
		tr_mapping_free(&tr_manifest_sample_mapping, tr_spike_search_take(search));
}

bool tr_spike_search_read(tr_spike_search *search, tr_cursor *cursor, GError **error)
{
	struct tr_batch batch;

	do {
		if (!tr_cursor_next(cursor, &batch, error) ||
		    !tr_tracker_feed(search->tracker, cursor, &batch, error))
			return false;
	} while (batch.count);
	return true;
}

struct open_search {
	const tr_spike_search *search;
	bool waits_too; /* for a CPU, whose spans begin only as they end */
	struct tr_span oldest;
};

static void on_open(void *data, const struct tr_span *open)
{
	struct open_search *found = data;
	const tr_condition *condition = found->search->condition;
	struct tr_span span = *open;

	if (found->waits_too && span.kind == TR_SPAN_STATE && tr_state_is_runnable(span.state) &&
	    tr_kind_has(condition->kind, TR_TRACK_BY_THREAD))
		span.kind = condition->kind;
	if (span.start_ns < found->oldest.start_ns &&
	    tr_condition_covers(condition, found->search->trace, &span))
		found->oldest = span;
}

static struct tr_span find_oldest_open(const tr_spike_search *search, bool waits_too)
{
	struct open_search found = { search, waits_too, { .start_ns = UINT64_MAX } };

	tr_tracker_flush(search->tracker, on_open, &found);
	return found.oldest;
}

void tr_spike_search_check_open(tr_spike_search *search, uint64_t grace_ns)
{
	struct tr_span open = find_oldest_open(search, false);

	if (!search->spike && !search->condition->misses &&
	    length_of(&open) > search->condition->limit_ns + grace_ns)
		keep(search, &open);
}

void tr_spike_search_finish(tr_spike_search *search, tr_cursor *cursor)
{
	tr_spike_search_check_open(search, 0);
	tr_tracker_finish(search->tracker, cursor);
}

bool tr_spike_search_has_found(const tr_spike_search *search)
{
	return search->spike;
}

struct tr_manifest_sample *tr_spike_search_take(tr_spike_search *search)
{
	return g_steal_pointer(&search->spike);
}

uint64_t tr_spike_search_count(const tr_spike_search *search)
{
	return search->count;
}

uint64_t tr_spike_search_get_open_ns(const tr_spike_search *search)
{
	return find_oldest_open(search, true).start_ns;
}
