/* SPDX-License-Identifier: MIT */
/* Delivers the events in time order, and an end for each complete slice. */
#include <math.h>

#include "trace/chrome/chrome.h"
#include "trace/marker.h"

#define MAX_VALUES 64 /* of one counter event; a batch has room for more */
#define MAX_NAME_BYTES 1000
#define MAX_BATCH_BYTES (4 << 20)
#define OVERLAP_TRACK "overlapping slices"

struct end {
	uint64_t ts_ns, serial;
	int32_t tid, pid;
	bool overlaps;
	struct end *outer; /* on its thread */
};

struct stream {
	const struct chrome *chrome;
	struct chrome_merge *merge;
	json_tokener *tokener;
	struct chrome_place next;
	bool has_next;
	size_t next_thread;
	GSequence *ends;       /* struct end, the earliest first */
	GHashTable *innermost; /* struct end, by thread */
	uint64_t serial;
	GError *failure;

	/* What the events of the current batch point at. */
	GPtrArray *objects, *markers;
	GStringChunk *texts;
	GString *text;
};

static void put_object(void *object)
{
	json_object_put(object);
}

void *chrome_start(void *reader, struct tr_cursor *cursor, uint64_t from_ns, GError **error)
{
	struct stream *stream = g_new0(struct stream, 1);

	stream->chrome = reader;
	stream->merge = chrome_merge_new(stream->chrome->order);
	stream->tokener = json_tokener_new_ex(CHROME_MAX_DEPTH);
	stream->ends = g_sequence_new(g_free);
	stream->innermost = g_hash_table_new(NULL, NULL);
	stream->objects = g_ptr_array_new_with_free_func(put_object);
	stream->markers = g_ptr_array_new_with_free_func(g_free);
	stream->texts = g_string_chunk_new(4096);
	stream->text = g_string_new(NULL);
	return stream;
}

void chrome_stop(void *data)
{
	struct stream *stream = data;

	chrome_merge_free(stream->merge);
	json_tokener_free(stream->tokener);
	g_sequence_free(stream->ends);
	g_hash_table_unref(stream->innermost);
	g_clear_error(&stream->failure);
	g_ptr_array_unref(stream->objects);
	g_ptr_array_unref(stream->markers);
	g_string_chunk_free(stream->texts);
	g_string_free(stream->text, true);
	g_free(stream);
}

static int compare_ends(const void *left, const void *right, void *data)
{
	const struct end *a = left, *b = right;

	if (a->ts_ns != b->ts_ns)
		return a->ts_ns < b->ts_ns ? -1 : 1;
	return (a->serial < b->serial) - (a->serial > b->serial);
}

static uint64_t add_member(uint64_t cookie, json_object *object, const char *key)
{
	return tr_cookie_add_text(cookie, tr_str_of(chrome_get_text(object, key)));
}

/* A slice can be a step of a flow by itself. `object` is NULL for the end of a complete one. */
static void set_marker(struct stream *stream, struct tr_event *event, struct tr_marker marker,
		       json_object *object)
{
	struct tr_flow flow = { 0 };

	if (json_object_get_boolean(tr_json_get(object, "flow_in")))
		flow.roles |= TR_FLOW_ARRIVES;
	if (json_object_get_boolean(tr_json_get(object, "flow_out")))
		flow.roles |= TR_FLOW_LEAVES | (flow.roles ? 0 : TR_FLOW_STARTS);
	if (flow.roles && tr_json_get(object, "bind_id")) {
		flow.id = add_member(0, object, "bind_id");
		marker.flows = &flow;
		marker.flow_count = 1;
	}
	marker.pid = marker.pid ?: event->pid;
	marker.name = tr_str_of(chrome_get_text(object, "name"));
	tr_event_set_marker(event, &marker, stream->markers);
}

static void set_complete(struct stream *stream, struct tr_event *event, const struct end *end,
			 json_object *object)
{
	struct tr_marker marker = { .form = object ? 'B' : 'E' };

	if (end->overlaps)
		marker = (struct tr_marker){ .form = object ? 'G' : 'H',
					     .track = tr_str_of(OVERLAP_TRACK),
					     .cookie = end->serial };
	set_marker(stream, event, marker, object);
}

/* A slice that outlasts the one around it would take that one's end, so it leaves the thread. */
static void begin_complete(struct stream *stream, struct tr_event *event, json_object *object)
{
	struct end *end = g_new(struct end, 1);

	*end = (struct end){ .ts_ns = event->ts_ns + stream->next.duration_ns,
			     .serial = stream->serial++,
			     .tid = event->tid,
			     .pid = event->pid,
			     .outer = g_hash_table_lookup(stream->innermost,
							  GINT_TO_POINTER(event->tid)) };
	end->overlaps = (end->outer && end->outer->ts_ns < end->ts_ns) ||
			g_hash_table_contains(stream->chrome->overlaps, &stream->next.offset);
	g_sequence_insert_sorted(stream->ends, end, compare_ends, NULL);
	if (!end->overlaps)
		g_hash_table_insert(stream->innermost, GINT_TO_POINTER(event->tid), end);
	set_complete(stream, event, end, object);
}

static bool take_end(struct stream *stream, struct tr_event *event)
{
	GSequenceIter *first = g_sequence_get_begin_iter(stream->ends);
	const struct end *end = g_sequence_iter_is_end(first) ? NULL : g_sequence_get(first);

	if (!end || (stream->has_next && end->ts_ns > stream->next.ts_ns))
		return false;

	tr_event_init_derived(event, TR_EVENT_MARKER, end->ts_ns, TR_NO_CPU);
	event->tid = end->tid;
	event->pid = end->pid;
	if (!end->overlaps)
		g_hash_table_insert(stream->innermost, GINT_TO_POINTER(end->tid), end->outer);
	set_complete(stream, event, end, NULL);
	g_sequence_remove(first);
	return true;
}

static uint64_t get_id(json_object *object)
{
	return add_member(add_member(add_member(0, object, "id"), object, "id2"), object, "scope");
}

static void set_async(struct stream *stream, struct tr_event *event, json_object *object, char form)
{
	/* With a global id, one process can end what another began. */
	bool is_global = tr_json_get(tr_json_get(object, "id2"), "global");

	set_marker(stream, event,
		   (struct tr_marker){ .form = form,
				       .pid = is_global ? TR_NO_TID : event->pid,
				       .track = tr_str_of(chrome_get_text(object, "name")),
				       .cookie = add_member(get_id(object), object, "cat") },
		   object);
}

static void set_flow(struct stream *stream, struct tr_event *event, json_object *object, char phase)
{
	struct tr_flow flow =
		tr_flow_of_phase(phase, get_id(object), tr_str_of(chrome_get_text(object, "cat")),
				 tr_str_of(chrome_get_text(object, "name")));

	set_marker(stream, event,
		   (struct tr_marker){ .form = TR_FORM_FLOW, .flows = &flow, .flow_count = 1 },
		   object);
}

/* Each argument is a counter of its own. Returns the number of events. */
static int set_counters(struct stream *stream, struct tr_event *events, json_object *object)
{
	json_object *args = tr_json_get(object, "args");
	const char *id = chrome_get_text(object, "id");
	int count = 0;

	events->kind = TR_EVENT_OTHER;
	if (!json_object_is_type(args, json_type_object))
		return 1;

	json_object_object_foreach(args, key, member) {
		const char *text = json_object_get_string(member) ?: "";
		struct tr_event *event = &events[count];
		char *end;
		double value = g_ascii_strtod(text, &end);

		if (end == text || *end || !isfinite(value) || count == MAX_VALUES)
			continue;
		if (count++) {
			*event = *events;
			event->type = &tr_type_derived;
		}
		g_string_printf(stream->text, "%s%s%s %s", chrome_get_text(object, "name"),
				*id ? " " : "", id, key);
		event->kind = TR_EVENT_COUNTER;
		event->counter.name =
			tr_trace_intern(stream->chrome->trace,
					(struct tr_str){ stream->text->str, MAX_NAME_BYTES });
		event->counter.unit = NULL;
		event->counter.value = value;
		event->counter.pid = event->pid;
		event->counter.cpu = TR_NO_CPU;
	}
	return MAX(count, 1);
}

static json_object *read_object(struct stream *stream)
{
	const struct chrome_place *place = &stream->next;
	char *text = g_string_set_size(stream->text, place->size)->str;
	json_object *object = NULL;

	if (pread(stream->chrome->fd, text, place->size, (off_t)place->offset) ==
	    (ssize_t)place->size)
		object = chrome_parse(stream->tokener, text, place->size);
	if (object)
		g_ptr_array_add(stream->objects, object);
	else
		tr_fail(&stream->failure, TR_ERROR_DAMAGED, "%s changed while it was read",
			stream->chrome->path);
	return object;
}

/* Returns the number of events. */
static int take_next(struct stream *stream, struct tr_event *event)
{
	const struct chrome_place *place = &stream->next;
	json_object *object = read_object(stream);

	if (!object)
		return 0;
	stream->has_next = false;
	tr_event_init_derived(event, stream->chrome->types[place->phase]->kind, place->ts_ns,
			      TR_NO_CPU);
	event->type = stream->chrome->types[place->phase];
	event->raw = object;
	event->tid = place->tid;
	event->pid = place->pid;
	switch (place->phase) {
	case 'X':
		begin_complete(stream, event, object);
		break;
	case 'B':
	case 'E':
		set_marker(stream, event, (struct tr_marker){ .form = (char)place->phase }, object);
		break;
	case 's':
	case 't':
	case 'f':
		set_flow(stream, event, object, (char)place->phase);
		break;
	case 'b':
	case 'S':
		set_async(stream, event, object, 'G');
		break;
	case 'e':
	case 'F':
		set_async(stream, event, object, 'H');
		break;
	case 'n':
		set_async(stream, event, object, 'N');
		break;
	case 'C':
		return set_counters(stream, event, object);
	default:
		if (event->kind == TR_EVENT_MARKER)
			set_marker(stream, event, (struct tr_marker){ .form = 'I' }, object);
	}
	return 1;
}

int chrome_read(void *data, struct tr_event *events, int capacity, GError **error)
{
	struct stream *stream = data;
	const GArray *threads = stream->chrome->threads;
	size_t bytes = 0;
	int count = 0;

	g_ptr_array_set_size(stream->objects, 0);
	g_ptr_array_set_size(stream->markers, 0);
	g_string_chunk_clear(stream->texts);
	while (count + MAX_VALUES <= capacity && bytes < MAX_BATCH_BYTES && !stream->failure) {
		if (stream->next_thread < threads->len) {
			events[count] =
				g_array_index(threads, struct tr_event, stream->next_thread++);
			events[count++].ts_ns = stream->chrome->start_ns;
			continue;
		}
		if (!stream->has_next)
			stream->has_next = chrome_merge_next(stream->merge, &stream->next,
							     &stream->failure) > 0;
		if (take_end(stream, &events[count])) {
			count++;
		} else if (stream->has_next) {
			bytes += stream->next.size;
			count += take_next(stream, &events[count]);
		} else {
			break;
		}
	}
	if (count || !stream->failure)
		return count;
	g_propagate_error(error, g_steal_pointer(&stream->failure));
	return -1;
}

static void add_field(struct tr_fields *fields, const char *name, json_object *value)
{
	if (json_object_is_type(value, json_type_int) && json_object_get_int64(value) < INT64_MAX)
		tr_fields_add_int(fields, name, json_object_get_int64(value));
	else if (json_object_is_type(value, json_type_double) &&
		 isfinite(json_object_get_double(value)))
		tr_fields_add(fields, (struct tr_field){ name, TR_FIELD_DOUBLE,
							 .d = json_object_get_double(value) });
	else if (value)
		tr_fields_add_str(fields, name, tr_str_of(json_object_get_string(value)));
}

void chrome_get_fields(void *data, const struct tr_event *event, struct tr_fields *fields)
{
	static const char *const keys[] = { "name", "cat", "dur", "id", "id2" };
	json_object *object = (json_object *)event->raw, *args = tr_json_get(object, "args");
	struct stream *stream = data;

	for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
		add_field(fields, keys[i], tr_json_get(object, keys[i]));
	if (!json_object_is_type(args, json_type_object))
		return;

	json_object_object_foreach(args, key, value) {
		g_string_printf(stream->text, "arg_%s", key);
		add_field(fields, g_string_chunk_insert(stream->texts, stream->text->str), value);
	}
}
