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

static bool refill(struct stream *stream, GError **error)
{
	const char *partial;

	if (!tr_cursor_next(stream->own, &stream->rest, error))
		return false;
	partial = tr_cursor_get_partial(stream->own);
	if (!partial || tr_cursor_get_partial(stream->cursor))
		return true;
	tr_fail(error, TR_ERROR_DAMAGED, "%s", partial);
	return tr_cursor_tolerate(stream->cursor, error);
}

static int read_events(void *data, struct tr_event *events, int capacity, GError **error)
{
	struct stream *stream = data;
	int count;

	if (!stream->rest.count && !refill(stream, error))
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

static struct tr_cursor *own_cursor(void *data)
{
	return ((struct stream *)data)->own;
}

static struct tr_loss get_loss(void *data)
{
	return convert_loss(((struct stream *)data)->clock, tr_cursor_get_loss(own_cursor(data)));
}

static void get_fields(void *data, const struct tr_event *event, struct tr_fields *fields)
{
	const struct tr_field *own;
	size_t count = tr_cursor_get_fields(own_cursor(data), event->raw, &own);

	for (size_t i = 0; i < count; i++)
		tr_fields_add(fields, own[i]);
}

static bool read_bound(void *data, const struct tr_event *event, struct tr_binding *binding,
		       struct tr_field *values)
{
	return tr_cursor_read_bound(own_cursor(data), event->raw, binding, values);
}

static void append_text(void *data, const struct tr_event *event, GString *out)
{
	tr_cursor_append_text(own_cursor(data), event->raw, out);
}

static void get_frames(void *data, const struct tr_event *event, GArray *frames)
{
	const struct tr_frame *own;
	size_t count = tr_cursor_get_frames(own_cursor(data), event->raw, &own);

	g_array_append_vals(frames, own, count);
}

static const char *get_buffer(void *data, const struct tr_event *event)
{
	return tr_cursor_get_buffer(own_cursor(data), event->raw);
}

static const char *get_symbol(void *reader, uint64_t address)
{
	return tr_trace_get_symbol(((const struct tr_machine *)reader)->trace, address);
}

static const char *get_thread_name(void *reader, int32_t tid)
{
	return tr_trace_get_thread_name(((const struct tr_machine *)reader)->trace, tid);
}

static const char *get_syscall(void *reader, int32_t number)
{
	return tr_trace_get_syscall(((const struct tr_machine *)reader)->trace, number);
}

static const struct tr_format view_format = {
	.start = start,
	.read = read_events,
	.stop = stop,
	.loss = get_loss,
	.fields = get_fields,
	.read_bound = read_bound,
	.text = append_text,
	.frames = get_frames,
	.buffer = get_buffer,
	.symbol = get_symbol,
	.thread_name = get_thread_name,
	.syscall = get_syscall,
};

/* The rest of its info is borrowed from the machine's trace. */
static void describe(struct tr_trace *view, const struct tr_machine *machine)
{
	const struct tr_trace_info *whole = &view->view_of->info;
	struct tr_trace_info *info = &view->info;

	*info = machine->trace->info;
	info->identity =
		whole->identity ? g_strconcat(whole->identity, " ", machine->name, NULL) : NULL;
	info->loss = convert_loss(machine->conversion, &info->loss);
	if (info->start_ns)
		info->start_ns = tr_clock_convert(machine->conversion, info->start_ns);
	view->cut = machine->trace->cut;
	if (view->cut.from_ns)
		view->cut.from_ns = tr_clock_convert(machine->conversion, view->cut.from_ns);
	if (view->cut.to_ns)
		view->cut.to_ns = tr_clock_convert(machine->conversion, view->cut.to_ns);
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
