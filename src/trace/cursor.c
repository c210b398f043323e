#include <inttypes.h>
#include <stdio.h>

#include "base/observer.h"
#include "base/units.h"
#include "trace/internal.h"
#include "trace/origin.h"
#include "trace/packed.h"

/* Small enough to stay in the first-level cache between the reader and its consumer. */
#define BATCH_EVENTS 256
#define EVENTS_BETWEEN_NOTICES (1 << 13)
#define QUIET_US (2 * G_USEC_PER_SEC)
#define PROGRESS_TEXT "events read"

struct tr_fields {
	GArray *items;
	GStringChunk *strings;
};

struct tr_cursor {
	struct tr_trace *trace;
	const struct tr_format *format;
	const struct tr_wait *wait;
	void *stream;
	uint64_t from_ns;
	uint64_t complete_ns;		 /* no event that is still to come is earlier */
	uint64_t delivered, next_notice; /* counts of events */
	int64_t progress_from_us;	 /* 0 if the pass shows no progress */
	bool ended, progress_shown;
	char *partial;
	struct tr_loss gaps, loss;
	struct tr_steps_back steps_back;
	struct tr_fields fields;
	GArray *frames;
	GArray *joined; /* a batch that starts with gaps from before from_ns */
	struct tr_event events[BATCH_EVENTS];
};

struct tr_cursor *tr_cursor_new(struct tr_trace *trace, uint64_t from_ns,
				const struct tr_wait *wait, GError **error)
{
	g_autoptr(tr_cursor) cursor = g_new0(struct tr_cursor, 1);
	GError *cause = NULL;

	cursor->trace = tr_trace_ref(trace);
	cursor->format = trace->format;
	cursor->wait = wait;
	cursor->from_ns = from_ns;
	cursor->partial = g_strdup(trace->info.partial);
	cursor->fields.items = g_array_new(false, false, sizeof(struct tr_field));
	cursor->fields.strings = g_string_chunk_new(1024);
	cursor->frames = g_array_new(false, false, sizeof(struct tr_frame));
	cursor->joined = g_array_new(false, false, sizeof(struct tr_event));

	cursor->stream = trace->format->start(trace->reader, cursor, from_ns, &cause);
	if (!cursor->stream) {
		tr_packed_rename(trace->packed, &cause->message);
		g_propagate_error(error, cause);
		return NULL;
	}
	return g_steal_pointer(&cursor);
}

void tr_cursor_free(struct tr_cursor *cursor)
{
	if (!cursor)
		return;

	if (cursor->progress_shown)
		tr_notify_progress(cursor->wait->observer, PROGRESS_TEXT, cursor->delivered,
				   cursor->delivered, TR_UNIT_COUNT);
	if (cursor->stream)
		cursor->format->stop(cursor->stream);
	tr_trace_unref(cursor->trace);
	tr_loss_clear(&cursor->gaps);
	tr_loss_clear(&cursor->loss);
	g_array_unref(cursor->fields.items);
	g_string_chunk_free(cursor->fields.strings);
	g_array_unref(cursor->frames);
	g_array_unref(cursor->joined);
	g_free(cursor->partial);
	g_free(cursor);
}

/* A gap is delivered at its start, so one that reaches from_ns is among what lies before. */
static void drop_early_events(struct tr_cursor *cursor, struct tr_batch *batch)
{
	GArray *joined = g_array_set_size(cursor->joined, 0);

	for (; batch->count && batch->events->ts_ns < cursor->from_ns; batch->count--) {
		const struct tr_event *event = batch->events++;

		if (event->kind == TR_EVENT_GAP && event->gap.end_ns >= cursor->from_ns)
			g_array_append_vals(joined, event, 1);
	}
	if (joined->len) {
		g_array_append_vals(joined, batch->events, batch->count);
		*batch = (struct tr_batch){ .events = (const void *)joined->data,
					    .count = joined->len };
	}
}

static void say_not_yet(struct tr_cursor *cursor, struct tr_batch *batch)
{
	if (cursor->format->complete_ns) {
		uint64_t stated_ns = cursor->format->complete_ns(cursor->stream);

		cursor->complete_ns = MAX(cursor->complete_ns, stated_ns);
	}
	batch->not_yet = true;
	batch->complete_ns = cursor->complete_ns;
}

static bool read_batch(struct tr_cursor *cursor, struct tr_batch *batch, GError **error)
{
	GError *cause = NULL;
	const struct tr_event *events = cursor->events;
	enum tr_state_encoding states = cursor->trace->state_encoding;
	bool lends = cursor->format->lend && !states;
	int count = lends ? cursor->format->lend(cursor->stream, &events) : 0;

	if (!count) {
		events = cursor->events;
		count = cursor->format->read(cursor->stream, cursor->events, BATCH_EVENTS, &cause);
	}
	if (count == TR_READ_NOT_YET) {
		say_not_yet(cursor, batch);
		return true;
	}

	cursor->ended = count <= 0;
	if (count < 0 && !tr_cursor_tolerate(cursor, &cause)) {
		tr_packed_rename(cursor->trace->packed, &cause->message);
		g_propagate_error(error, cause);
		return false;
	}

	*batch = (struct tr_batch){ .events = events, .count = MAX(count, 0) };
	if (states)
		tr_states_correct(states, cursor->events, batch->count);
	if (count > 0)
		cursor->complete_ns = events[count - 1].ts_ns;
	if (count > 0 && events->ts_ns < cursor->from_ns)
		drop_early_events(cursor, batch);

	for (const struct tr_event *event = batch->events, *end = event + batch->count; event < end;
	     event++)
		if (G_UNLIKELY(event->kind == TR_EVENT_GAP))
			tr_gaps_add(&cursor->gaps, event);
	return true;
}

void tr_cursor_show_progress(struct tr_cursor *cursor)
{
	if (cursor->wait && cursor->wait->observer)
		cursor->progress_from_us = g_get_monotonic_time() + QUIET_US;
}

static void count_delivered(struct tr_cursor *cursor, size_t count)
{
	cursor->delivered += count;
	if (cursor->delivered < cursor->next_notice)
		return;

	cursor->next_notice = cursor->delivered + EVENTS_BETWEEN_NOTICES;
	if (cursor->progress_from_us && g_get_monotonic_time() >= cursor->progress_from_us) {
		tr_notify_progress(cursor->wait->observer, PROGRESS_TEXT, cursor->delivered, 0,
				   TR_UNIT_COUNT);
		cursor->progress_shown = true;
	}
}

bool tr_cursor_next(struct tr_cursor *cursor, struct tr_batch *batch, GError **error)
{
	*batch = (struct tr_batch){ .events = cursor->events };
	while (!batch->count && !batch->not_yet && !cursor->ended)
		if (!tr_wait_check(cursor->wait, error) || !read_batch(cursor, batch, error))
			return false;
	count_delivered(cursor, batch->count);
	return true;
}

bool tr_cursor_next_of_origin(struct tr_cursor *cursor, struct tr_cursor *origin,
			      struct tr_batch *batch, GError **error)
{
	if (!tr_cursor_next(origin, batch, error))
		return false;
	if (!batch->count)
		tr_cursor_add_steps_back(cursor, origin->steps_back);
	if (!cursor->partial)
		cursor->partial = g_strdup(origin->partial);
	return true;
}

const struct tr_loss *tr_cursor_get_loss(struct tr_cursor *cursor)
{
	tr_loss_clear(&cursor->loss);
	cursor->loss = cursor->format->loss ?
			       cursor->format->loss(cursor->stream) :
			       tr_gaps_combine(&cursor->gaps, &cursor->trace->info.loss);
	/* The part that could not be read may hold any number of events. */
	if (cursor->partial) {
		cursor->loss.known = false;
		cursor->loss.lower_bound |= tr_loss_count_details(&cursor->loss) > 0;
	}
	return &cursor->loss;
}

const char *tr_cursor_get_partial(const struct tr_cursor *cursor)
{
	return cursor->partial;
}

void tr_cursor_add_steps_back(struct tr_cursor *cursor, struct tr_steps_back steps)
{
	struct tr_steps_back *all = &cursor->steps_back;

	if (!all->count)
		all->first_at_ns = steps.first_at_ns;
	all->count += steps.count;
	all->longest_ns = MAX(all->longest_ns, steps.longest_ns);
}

struct tr_steps_back tr_cursor_get_steps_back(const struct tr_cursor *cursor)
{
	return cursor->steps_back;
}

char *tr_cursor_steps_note_new(const struct tr_cursor *cursor)
{
	const struct tr_steps_back *steps = &cursor->steps_back;
	g_autofree char *times =
		steps->count > 1 ? g_strdup_printf("%" PRIu64 " times, by up to", steps->count) :
				   g_strdup("by");

	if (!steps->count)
		return NULL;
	return g_strdup_printf(
		"The clock steps back %s %s, %sat %s. Time stands still until the clock has caught up.",
		times, tr_duration_text((int64_t)steps->longest_ns).s,
		steps->count > 1 ? "first " : "", tr_timestamp_text((int64_t)steps->first_at_ns).s);
}

bool tr_cursor_tolerate(struct tr_cursor *cursor, GError **error)
{
	return tr_tolerate(cursor->trace, &cursor->partial, error);
}

bool tr_cursor_is_tolerant(const struct tr_cursor *cursor)
{
	return cursor->trace->flags & TR_OPEN_PARTIAL;
}

void tr_cursor_count_gap(struct tr_cursor *cursor, const struct tr_event *gap)
{
	tr_gaps_add(&cursor->gaps, gap);
}

const struct tr_wait *tr_cursor_get_wait(const struct tr_cursor *cursor)
{
	return cursor->wait;
}

void tr_fields_add(struct tr_fields *fields, struct tr_field field)
{
	if (field.type == TR_FIELD_STRING)
		field.s = g_string_chunk_insert(fields->strings, field.s ? field.s : "");
	g_array_append_val(fields->items, field);
}

const char *tr_fields_keep_name(struct tr_fields *fields, const char *name)
{
	return g_string_chunk_insert(fields->strings, name);
}

void tr_fields_add_int(struct tr_fields *fields, const char *name, int64_t value)
{
	tr_fields_add(fields, (struct tr_field){ name, TR_FIELD_INT, .i = value });
}

void tr_fields_add_uint(struct tr_fields *fields, const char *name, uint64_t value)
{
	tr_fields_add(fields, (struct tr_field){ name, TR_FIELD_UINT, .u = value });
}

void tr_fields_add_str(struct tr_fields *fields, const char *name, struct tr_str value)
{
	struct tr_field field = { .name = name, .type = TR_FIELD_STRING };

	field.s = g_string_chunk_insert_len(fields->strings, value.data ? value.data : "",
					    (gssize)tr_str_len(value));
	g_array_append_val(fields->items, field);
}

struct tr_cursor *tr_cursor_find_original(struct tr_cursor *cursor, const struct tr_event **event)
{
	for (; cursor->format->origin && (*event)->raw; *event = (*event)->raw)
		cursor = cursor->format->origin(cursor->stream, *event);
	return cursor;
}

const char *tr_cursor_get_format(struct tr_cursor *cursor, const struct tr_event *event)
{
	return tr_cursor_find_original(cursor, &event)->trace->info.format;
}

size_t tr_cursor_get_fields(struct tr_cursor *cursor, const struct tr_event *event,
			    const struct tr_field **fields)
{
	cursor = tr_cursor_find_original(cursor, &event);
	g_array_set_size(cursor->fields.items, 0);
	g_string_chunk_clear(cursor->fields.strings);
	if (cursor->format->fields && !tr_event_is_derived(event))
		cursor->format->fields(cursor->stream, event, &cursor->fields);

	*fields = (const void *)cursor->fields.items->data;
	return cursor->fields.items->len;
}

bool tr_cursor_read_bound(struct tr_cursor *cursor, const struct tr_event *event,
			  struct tr_binding *binding, struct tr_field *values)
{
	return cursor->format->read_bound && !tr_event_is_derived(event) &&
	       cursor->format->read_bound(cursor->stream, event, binding, values);
}

size_t tr_cursor_get_frames(struct tr_cursor *cursor, const struct tr_event *event,
			    const struct tr_frame **frames)
{
	cursor = tr_cursor_find_original(cursor, &event);
	g_array_set_size(cursor->frames, 0);
	if (cursor->format->frames)
		cursor->format->frames(cursor->stream, event, cursor->frames);

	*frames = (const void *)cursor->frames->data;
	return cursor->frames->len;
}

void tr_field_append_value(const struct tr_field *field, GString *out)
{
	char number[G_ASCII_DTOSTR_BUF_SIZE] = "";

	switch (field->type) {
	case TR_FIELD_INT:
		snprintf(number, sizeof(number), "%" PRId64, field->i);
		break;
	case TR_FIELD_UINT:
		snprintf(number, sizeof(number), "%" PRIu64, field->u);
		break;
	case TR_FIELD_ADDRESS:
		snprintf(number, sizeof(number), "0x%" PRIx64, field->u);
		break;
	case TR_FIELD_DOUBLE:
		g_ascii_formatd(number, sizeof(number), "%.15g", field->d);
		break;
	case TR_FIELD_STRING:
		g_string_append(out, field->s);
		break;
	}
	g_string_append(out, number);
}

void tr_cursor_append_fields(struct tr_cursor *cursor, const struct tr_event *event, GString *out)
{
	const struct tr_field *fields;
	size_t count = tr_cursor_get_fields(cursor, event, &fields);

	for (size_t i = 0; i < count; i++) {
		if (i)
			g_string_append_c(out, ' ');
		g_string_append(out, fields[i].name);
		g_string_append_c(out, '=');
		tr_field_append_value(&fields[i], out);
	}
}

void tr_cursor_append_text(struct tr_cursor *cursor, const struct tr_event *event, GString *out)
{
	cursor = tr_cursor_find_original(cursor, &event);
	if (cursor->format->text && !tr_event_is_derived(event))
		cursor->format->text(cursor->stream, event, out);
	else
		tr_cursor_append_fields(cursor, event, out);
}

const char *tr_cursor_get_buffer(struct tr_cursor *cursor, const struct tr_event *event)
{
	cursor = tr_cursor_find_original(cursor, &event);
	if (!cursor->format->buffer || tr_event_is_derived(event))
		return NULL;
	return cursor->format->buffer(cursor->stream, event);
}
