/* SPDX-License-Identifier: MIT */
/* Delivers the records in time order, with the survey's gaps between them. */
#include <errno.h>

#include "base/heap.h"
#include "trace/text/text.h"

struct stream {
	struct text_parser parser;
	GPtrArray *heap;      /* records that a later line may still precede; the earliest first */
	GPtrArray *delivered; /* those of the current batch */
	GStringChunk *names;  /* of their fields */
	GHashTable *comms;    /* by thread: its name at its last sample */
	uint64_t read_ns, delivered_ns;
	size_t next_gap;
	bool ended;
};

void *text_start(void *reader, struct tr_cursor *cursor, uint64_t from_ns, GError **error)
{
	struct stream *stream = g_new0(struct stream, 1);

	text_parser_init(&stream->parser, reader, NULL);
	stream->heap = g_ptr_array_new_with_free_func(text_record_free);
	stream->delivered = g_ptr_array_new_with_free_func(text_record_free);
	stream->names = g_string_chunk_new(1024);
	stream->comms = g_hash_table_new(NULL, NULL);
	return stream;
}

void text_stop(void *data)
{
	struct stream *stream = data;

	text_parser_clear(&stream->parser);
	g_ptr_array_unref(stream->heap);
	g_ptr_array_unref(stream->delivered);
	g_string_chunk_free(stream->names);
	g_hash_table_unref(stream->comms);
	g_free(stream);
}

static bool precedes(const void *left, const void *right)
{
	const struct text_record *a = left, *b = right;

	if (a->event.ts_ns != b->event.ts_ns)
		return a->event.ts_ns < b->event.ts_ns;
	return a->line != b->line ? a->line < b->line : b->is_ahead;
}

/* Reads on until no later line can precede the earliest record. NULL at the end. */
static const struct text_record *peek(struct stream *stream)
{
	for (;;) {
		const struct text_record *first = stream->heap->len ? stream->heap->pdata[0] : NULL;
		struct text_record *record;

		if (stream->ended || stream->heap->len > TEXT_MAX_DISORDER + TR_MAX_CPUS ||
		    (first &&
		     first->event.ts_ns + stream->parser.text->disorder_ns <= stream->read_ns))
			return first;

		record = text_parser_next(&stream->parser);
		stream->ended = !record;
		if (!record)
			continue;
		if (!record->is_ahead)
			stream->read_ns = MAX(stream->read_ns, record->event.ts_ns);
		tr_heap_push(stream->heap, record, precedes);
	}
}

static bool take_gap(struct stream *stream, const struct text_record *next, struct tr_event *event)
{
	const GArray *gaps = stream->parser.text->gaps;
	const struct text_gap *gap;

	if (stream->next_gap == gaps->len)
		return false;
	gap = &g_array_index(gaps, struct text_gap, stream->next_gap);
	if (next && (gap->ts_ns != next->event.ts_ns ? gap->ts_ns > next->event.ts_ns :
						       gap->line >= next->line))
		return false;

	stream->next_gap++;
	tr_event_init_derived(event, TR_EVENT_GAP, gap->ts_ns, gap->cpu);
	event->gap = gap->gap;
	return true;
}

/* Each of perf's samples has the name that its thread had then. */
static bool take_name(struct stream *stream, const struct text_record *next, struct tr_event *event)
{
	void *tid = GINT_TO_POINTER(next ? next->event.tid : 0);
	bool is_first;

	if (!next || !next->comm || next->event.tid <= 0 ||
	    g_hash_table_lookup(stream->comms, tid) == next->comm)
		return false;

	is_first = g_hash_table_insert(stream->comms, tid, (void *)next->comm);
	tr_event_init_derived(event, is_first ? TR_EVENT_THREAD : TR_EVENT_RENAME,
			      next->event.ts_ns, TR_NO_CPU);
	event->task = TR_TASK_INIT;
	event->task.tid = next->event.tid;
	event->task.pid = next->event.pid;
	event->task.name = tr_str_of(next->comm);
	return true;
}

static bool has_stack_of_tracepoint(const struct text_record *record)
{
	return record->is_perf && record->event.kind != TR_EVENT_SAMPLE &&
	       record->text->len > record->body_size;
}

int text_read(void *data, struct tr_event *events, int capacity, GError **error)
{
	struct stream *stream = data;
	GPtrArray *delivered = stream->delivered;
	int count = 0;

	while (delivered->len)
		g_ptr_array_add(stream->parser.spare,
				g_ptr_array_steal_index_fast(delivered, delivered->len - 1));
	g_string_chunk_clear(stream->names);

	while (count + 1 < capacity) {
		const struct text_record *record = peek(stream);
		struct tr_event *event = &events[count];

		if (take_gap(stream, record, event) || take_name(stream, record, event)) {
			record = NULL;
		} else if (record) {
			g_ptr_array_add(delivered, tr_heap_pop(stream->heap, precedes));
			*event = record->event;
		} else {
			break;
		}
		/* Only a file that has changed since the survey can still go back in time. */
		event->ts_ns = stream->delivered_ns = MAX(stream->delivered_ns, event->ts_ns);
		count++;
		if (record && has_stack_of_tracepoint(record)) {
			events[count] = *event;
			events[count].type = &tr_type_derived;
			events[count++].kind = TR_EVENT_STACK;
		}
	}
	if (!count && stream->parser.lines.failure) {
		errno = stream->parser.lines.failure;
		tr_fail_errno(error, TR_ERROR_IO, "cannot read %s", stream->parser.text->path);
		return -1;
	}
	return count;
}

void text_get_fields(void *data, const struct tr_event *event, struct tr_fields *out)
{
	struct stream *stream = data;
	struct text_fields fields;

	text_split(event->raw, &fields);
	for (size_t i = 0; i < fields.count; i++) {
		const struct text_field *field = &fields.items[i];
		const char *name = g_string_chunk_insert_len(stream->names, field->name.data,
							     field->name.size);

		if (field->type == TR_FIELD_STRING)
			tr_fields_add_str(out, name, field->text);
		else
			tr_fields_add(out,
				      (struct tr_field){ name, field->type, .u = field->number });
	}
}

bool text_read_bound(void *data, const struct tr_event *event, struct tr_binding *binding,
		     struct tr_field *values)
{
	struct text_fields fields;

	text_split(event->raw, &fields);
	for (size_t i = 0; i < binding->count; i++) {
		const char *name = binding->names[i];
		const struct text_field *field = text_find_field(&fields, tr_str_of(name));

		/* Early in a boot, the kernel prints every pointer as "(____ptrval____)". */
		if (!field || text_ends_with(field->text, "ptrval____)") ||
		    text_is(field->text, "(ptrval)"))
			continue;
		if (field->is_symbol)
			values[i] = (struct tr_field){ name, TR_FIELD_ADDRESS, .u = field->number };
		else if (field->type == TR_FIELD_STRING)
			values[i] = tr_field_copy_text(name, field->text, binding->texts[i]);
		else
			values[i] = (struct tr_field){ name, field->type, .u = field->number };
	}
	return true;
}

void text_get_frames(void *data, const struct tr_event *event, GArray *frames)
{
	struct stream *stream = data;

	if (event->raw)
		text_add_frames(stream->parser.text->trace, event->raw, frames);
}
