/* SPDX-License-Identifier: MIT */
/* Stands in for a tracker: spans come from the index, and events from the trace. */
#include "index/spans.h"

#define SPANS_BETWEEN_CHECKS 65536
/* A stack belongs to the event before it, which may lie just before the range. */
#define LEAD_IN_NS 10000000

struct replay {
	const tr_index *index;
	const struct tr_sink *sinks, *sinks_end;
	uint64_t events; /* that any sink wants */
	const struct tr_wait *wait;
	tr_span_scan *spans;
	uint64_t from_ns, to_ns;
	uint64_t count;
	int32_t running[TR_MAX_CPUS];
};

static bool is_wanted(const struct tr_sink *sink, const struct tr_span *span)
{
	if (!(sink->spans & TR_BIT(span->kind)))
		return false;
	if (span->kind == TR_SPAN_STATE)
		return span->state != TR_STATE_RUNNING || !sink->no_running_states;
	return !span->cut || sink->all_cut_spans || span->kind == TR_SPAN_CPU ||
	       tr_span_get_type(span)->shape == TR_LEVELS;
}

static bool deliver_spans(struct replay *replay, uint64_t until_ns, GError **error)
{
	const struct tr_span *span;

	while ((span = tr_span_scan_next_until(replay->spans, until_ns))) {
		for (const struct tr_sink *sink = replay->sinks; sink < replay->sinks_end; sink++) {
			if (is_wanted(sink, span))
				sink->span(sink->data, span);
		}
		if (++replay->count % SPANS_BETWEEN_CHECKS == 0 &&
		    !tr_wait_check(replay->wait, error))
			return false;
	}
	return true;
}

/* Narrows the batch to the range, and says whether it goes beyond. */
static bool trim(struct replay *replay, struct tr_batch *batch)
{
	size_t count;

	for (; batch->count && batch->events->ts_ns < replay->from_ns; batch->count--)
		tr_event_follow_cpu(batch->events++, replay->running);
	count = batch->count;
	while (batch->count && batch->events[batch->count - 1].ts_ns > replay->to_ns)
		batch->count--;
	return batch->count < count;
}

static bool deliver_batch(struct replay *replay, struct tr_cursor *cursor,
			  const struct tr_batch *batch, GError **error)
{
	for (const struct tr_sink *sink = replay->sinks; sink < replay->sinks_end; sink++) {
		if (sink->batch && batch->count)
			sink->batch(sink->data, cursor, batch);
	}
	for (size_t i = 0; i < batch->count; i++) {
		const struct tr_event *event = &batch->events[i];
		int32_t tid = tr_event_follow_cpu(event, replay->running);
		const struct tr_thread *thread;

		if (!(replay->events & TR_BIT(event->kind)))
			continue;
		if (!deliver_spans(replay, event->ts_ns, error))
			return false;
		thread = tr_threads_find_at(replay->index->facts.threads, tid, event->ts_ns);
		for (const struct tr_sink *sink = replay->sinks; sink < replay->sinks_end; sink++) {
			if (sink->events & TR_BIT(event->kind))
				sink->event(sink->data, cursor, event, thread);
		}
	}
	return true;
}

static bool deliver_earlier_gaps(struct replay *replay, struct tr_cursor *cursor, GError **error)
{
	const tr_index *index = replay->index;

	for (const struct tr_index_gap *gap = index->gaps;
	     gap < index->gaps + index->n_gaps && (uint64_t)gap->from_ns < replay->from_ns; gap++) {
		const struct tr_event event = {
			.ts_ns = gap->from_ns,
			.type = &tr_type_derived,
			.tid = TR_NO_TID,
			.pid = TR_NO_TID,
			.cpu = (int16_t)gap->cpu,
			.kind = TR_EVENT_GAP,
			.gap = { gap->to_ns, TR_COUNT_UNKNOWN,
				 tr_index_get_string(index, gap->cause) },
		};

		if (!deliver_batch(replay, cursor,
				   &(struct tr_batch){ .events = &event, .count = 1 }, error))
			return false;
	}
	return true;
}

static bool deliver_events(struct replay *replay, GError **error)
{
	struct tr_trace *trace = replay->index->trace;
	/* Where events do not name their thread, the switches before the range tell it. */
	uint64_t start_ns = tr_trace_get_info(trace)->seekable ? replay->from_ns : 0;
	g_autoptr(tr_cursor) cursor = tr_cursor_new(trace, start_ns, replay->wait, error);
	struct tr_batch batch;
	bool is_last = false;

	if (!cursor || !deliver_earlier_gaps(replay, cursor, error))
		return false;
	tr_cursor_show_progress(cursor);
	while (!is_last) {
		if (!tr_cursor_next(cursor, &batch, error))
			return false;
		is_last = !batch.count || trim(replay, &batch);
		if (!deliver_batch(replay, cursor, &batch, error))
			return false;
	}
	return true;
}

bool tr_index_replay(const tr_index *index, uint64_t from_ns, uint64_t to_ns,
		     const struct tr_sink *sinks, size_t n_sinks, const struct tr_wait *wait,
		     GError **error)
{
	g_autofree struct replay *replay = g_new(struct replay, 1);
	g_autoptr(tr_span_scan) spans = NULL;
	uint64_t kinds = 0;

	*replay = (struct replay){ .index = index,
				   .sinks = sinks,
				   .sinks_end = sinks + n_sinks,
				   .wait = wait,
				   .from_ns = from_ns - MIN(from_ns, LEAD_IN_NS),
				   .to_ns = to_ns };
	for (size_t i = 0; i < n_sinks; i++) {
		kinds |= sinks[i].spans;
		replay->events |= sinks[i].events;
	}
	for (size_t cpu = 0; cpu < TR_MAX_CPUS; cpu++)
		replay->running[cpu] = TR_NO_TID;
	replay->spans = spans = tr_span_scan_new_with_counters(index, kinds, from_ns, to_ns);
	return (!replay->events || deliver_events(replay, error)) &&
	       deliver_spans(replay, UINT64_MAX, error);
}
