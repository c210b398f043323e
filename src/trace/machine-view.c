/* SPDX-License-Identifier: MIT */
/*
 * One machine of several, as a trace of its own. It reads that machine's trace, and only converts
 * the times. An event is a copy, whose `raw` points to the original.
 */
#include "base/text.h"
#include "trace/clock.h"
#include "trace/internal.h"

struct stream {
	const struct tr_clock *clock;
	struct tr_cursor *cursor, *own;
	struct tr_batch rest;
	uint64_t last_ns;
};

/* A time on the machine's own clock that is converted to none after `ts_ns`. */
static uint64_t find_own_time(const struct tr_clock *clock, uint64_t ts_ns)
{
	uint64_t own_ns = 0;

	for (uint64_t step = (uint64_t)1 << 62; step; step /= 2) {
		if (tr_clock_convert(clock, own_ns + step) < ts_ns)
			own_ns += step;
	}
	return own_ns;
}

static void *start(void *reader, struct tr_cursor *cursor, uint64_t from_ns, GError **error)
{
	const struct tr_machine *machine = reader;
	struct stream stream = { .clock = machine->conversion, .cursor = cursor };

	stream.own = tr_cursor_new(machine->trace, find_own_time(stream.clock, from_ns),
				   tr_cursor_get_wait(cursor), error);
	return stream.own ? g_memdup2(&stream, sizeof(stream)) : NULL;
}

static void stop(void *data)
{
	tr_cursor_free(((struct stream *)data)->own);
	g_free(data);
}

static int read_events(void *data, struct tr_event *events, int capacity, GError **error)
{
	struct stream *stream = data;
	int count;

	if (!stream->rest.count &&
	    !tr_cursor_next_of_origin(stream->cursor, stream->own, &stream->rest, error))
		return -1;

	count = (int)MIN(stream->rest.count, (size_t)capacity);
	for (struct tr_event *event = events; event < events + count; event++) {
		*event = *stream->rest.events;
		event->raw = stream->rest.events++;
		/* Wrong snapshots can make a converted clock run backwards. */
		stream->last_ns =
			MAX(stream->last_ns, tr_clock_convert(stream->clock, event->ts_ns));
		event->ts_ns = stream->last_ns;
		if (event->kind == TR_EVENT_GAP)
			event->gap.end_ns = MAX(tr_clock_convert(stream->clock, event->gap.end_ns),
						event->ts_ns);
	}
	stream->rest.count -= count;
	return count;
}

static struct tr_loss convert_loss(const struct tr_clock *clock, const struct tr_loss *own)
{
	struct tr_loss loss = tr_loss_copy(own);

	for (size_t i = 0; i < tr_loss_count_details(&loss); i++) {
		struct tr_loss_detail *detail =
			&g_array_index(loss.details, struct tr_loss_detail, i);

		if (detail->from_ns >= 0)
			detail->from_ns = (int64_t)tr_clock_convert(clock, detail->from_ns);
		if (detail->to_ns >= 0)
			detail->to_ns = (int64_t)tr_clock_convert(clock, detail->to_ns);
	}
	return loss;
}

static struct tr_cursor *get_origin(void *data, const struct tr_event *event)
{
	return ((struct stream *)data)->own;
}

static struct tr_loss get_loss(void *data)
{
	const struct stream *stream = data;

	return convert_loss(stream->clock, tr_cursor_get_loss(stream->own));
}

static const struct tr_format view_format = {
	.start = start,
	.read = read_events,
	.stop = stop,
	.loss = get_loss,
	.origin = get_origin,
};

static uint64_t convert_if_known(const struct tr_machine *machine, uint64_t ts_ns)
{
	return ts_ns ? tr_clock_convert(machine->conversion, ts_ns) : 0;
}

/* The rest of its info is borrowed from the machine's trace. */
static void describe(struct tr_trace *view, const struct tr_machine *machine)
{
	const struct tr_trace_info *whole = &view->view_of->info;
	struct tr_trace_info *info = &view->info;

	*info = machine->trace->info;
	info->identity =
		whole->identity ? g_strconcat(whole->identity, " ", machine->name, NULL) : NULL;
	info->loss = convert_loss(machine->conversion, &info->loss);
	info->start_ns = convert_if_known(machine, info->start_ns);
	info->recorded_from_ns = convert_if_known(machine, info->recorded_from_ns);
	view->cut.from_ns = convert_if_known(machine, machine->trace->cut.from_ns);
	view->cut.to_ns = convert_if_known(machine, machine->trace->cut.to_ns);
	info->clock_steps = g_array_copy(info->clock_steps);
	for (unsigned int i = 0; i < info->clock_steps->len; i++) {
		struct tr_clock_step *step =
			&g_array_index(info->clock_steps, struct tr_clock_step, i);

		step->at_ns = tr_clock_convert(machine->conversion, step->at_ns);
	}

	/* It then stands in for the whole, which may have to say what became of the others. */
	if (whole->machines->len == 1) {
		info->partial = whole->partial;
		info->warnings = whole->warnings;
	}
}

static void view_free(void *data)
{
	struct tr_trace *view = data;

	g_assert(view->refs == 1);
	g_free(view->info.identity);
	tr_loss_clear(&view->info.loss);
	g_array_unref(view->info.clock_steps);
	g_free(view->board);
	g_free(view);
}

void tr_trace_add_views(struct tr_trace *whole)
{
	struct tr_machine *machines = (void *)whole->info.machines->data;

	if (!machines->trace)
		return;

	whole->views = g_ptr_array_new_with_free_func(view_free);
	for (unsigned int i = 0; i < whole->info.machines->len; i++) {
		struct tr_trace *view = g_new(struct tr_trace, 1);

		*view = (struct tr_trace){ .refs = 1,
					   .flags = whole->flags,
					   .format = &view_format,
					   .reader = &machines[i],
					   .names_from = machines[i].trace,
					   .view_of = whole,
					   .board = tr_text_printable_new(machines[i].name) };
		describe(view, &machines[i]);
		g_ptr_array_add(whole->views, view);
	}
}

struct tr_trace *tr_trace_get_source(const struct tr_trace *trace)
{
	return trace->view_of ? ((const struct tr_machine *)trace->reader)->trace :
				(struct tr_trace *)trace;
}
