#include "trace/cut.h"

#include "base/units.h"
#include "trace/internal.h"

static const struct tr_event_type *find_type(const struct tr_trace *trace, const char *name)
{
	const struct tr_event_type *type;

	for (uint32_t i = 1; (type = tr_trace_get_type(trace, i)); i++) {
		if (g_str_equal(type->name, name))
			break;
	}
	return type;
}

struct tr_cut_range tr_cut_get_range(const struct tr_trace *trace)
{
	return trace->cut;
}

bool tr_cut_find_edges(struct tr_trace *trace, const struct tr_wait *wait, GError **error)
{
	const struct tr_event_type *start = find_type(trace, TR_CUT_START_EVENT);
	const struct tr_event_type *end = find_type(trace, TR_CUT_END_EVENT);
	g_autoptr(tr_cursor) cursor = NULL;
	struct tr_batch batch;

	/* The edges of one part are not those of the whole. */
	if ((!start && !end) || trace->format->has_parts)
		return true;

	cursor = tr_cursor_new(trace, 0, wait, error);
	do {
		if (!cursor || !tr_cursor_next(cursor, &batch, error))
			return false;
		for (const struct tr_event *at = batch.events; at < batch.events + batch.count;
		     at++) {
			if (at->type == start && !trace->cut.from_ns)
				trace->cut.from_ns = at->ts_ns + 1;
			else if (at->type == end && at->ts_ns > trace->cut.from_ns)
				trace->cut.to_ns = at->ts_ns - 1;
		}
	} while (batch.count);

	if (trace->cut.from_ns)
		tr_trace_warn(
			trace,
			"This is cut from a longer trace. The events just before %s only restate what was going on then, and what began earlier is not timed.",
			tr_timestamp_text((int64_t)trace->cut.from_ns).s);
	return true;
}

void tr_cut_edges_free(tr_cut_edges *edges)
{
	if (!edges)
		return;

	g_array_unref(edges->opening);
	g_array_unref(edges->states);
	g_array_unref(edges->closing);
	g_array_unref(edges->kept);
	tr_loss_clear(&edges->loss);
	g_free(edges->partial);
	g_free(edges);
}
