/* One pass over a CTF trace: the decoding process's records, as events of the model. */
#include "trace/ctf/reader.h"

#include "trace/ctf/linux.h"
#include "trace/user-loss.h"

#include <inttypes.h>

/* From here up, an address in one of perf's call chains only says what kind the next ones are. */
#define PERF_CONTEXT_MAX ((uint64_t)-4095)
#define PERF_CONTEXT_KERNEL ((uint64_t)-128)

struct pass {
	const struct tr_ctf_reader *reader;
	struct tr_cursor *cursor;
	tr_ctf_worker *worker;
	void *states[TR_CTF_N_DIALECTS];
	unsigned int started; /* the streams that have been checked for a missing start */
	bool ended, garbled;
	GString *text;
};

void *tr_ctf_start(void *data, struct tr_cursor *cursor, uint64_t from_ns, GError **error)
{
	struct tr_ctf_reader *reader = data;
	g_autoptr(tr_ctf_worker) worker = g_atomic_pointer_exchange(&reader->spare, NULL);
	g_autofree char *description = NULL;
	struct pass *pass;

	if (!worker)
		worker = tr_ctf_reader_spawn(reader, &description, tr_cursor_get_wait(cursor),
					     error);
	if (!worker)
		return NULL;
	if (description && !g_str_equal(description, reader->description)) {
		tr_fail(error, TR_ERROR_IO, "%s changed while it was being read",
			reader->info->path);
		return NULL;
	}
	pass = g_new0(struct pass, 1);
	pass->reader = reader;
	pass->cursor = cursor;
	pass->worker = g_steal_pointer(&worker);
	pass->text = g_string_new(NULL);
	for (size_t i = 0; i < TR_CTF_N_DIALECTS; i++) {
		if (reader->speaks[i])
			pass->states[i] = tr_ctf_dialects[i]->state_new(reader->info->cpus);
	}
	return pass;
}

void tr_ctf_stop(void *data)
{
	struct pass *pass = data;

	for (size_t i = 0; i < TR_CTF_N_DIALECTS; i++) {
		if (pass->states[i])
			tr_ctf_dialects[i]->state_free(pass->states[i]);
	}
	tr_ctf_worker_free(pass->worker);
	g_string_free(pass->text, true);
	g_free(pass);
}

static const struct tr_ctf_class *class_of(const struct pass *pass,
					   const struct tr_ctf_record *record)
{
	return &g_array_index(pass->reader->classes, struct tr_ctf_class, record->class);
}

/* gap.cause starts with TR_USER_CAUSE, which is taken off unless the stream is of user space. */
static int make_gap(struct pass *pass, const struct tr_ctf_stream *stream, uint64_t ts_ns,
		    struct tr_gap gap, struct tr_event *event)
{
	tr_event_init_derived(event, TR_EVENT_GAP, ts_ns, stream->cpu);
	event->gap = gap;
	if (stream->user)
		return 1;
	event->gap.cause += strlen(TR_USER_CAUSE);
	for (size_t i = 0; i < TR_CTF_N_DIALECTS; i++) {
		if (pass->states[i])
			tr_ctf_dialects[i]->gap(pass->states[i], stream->cpu);
	}
	return 1;
}

/* A snapshot, or a ring of files, has lost its oldest packets, and nothing counts their events. */
static int make_start_gaps(struct pass *pass, struct tr_event *events, int capacity)
{
	const GArray *streams = pass->reader->streams;
	int count = 0;

	for (; pass->started < streams->len && count < capacity; pass->started++) {
		const struct tr_ctf_stream *stream =
			&g_array_index(streams, struct tr_ctf_stream, pass->started);

		if (stream->overwritten)
			count += make_gap(pass, stream, pass->reader->start_ns,
					  (struct tr_gap){ stream->first_ns, TR_COUNT_UNKNOWN,
							   TR_USER_CAUSE "overwritten" },
					  &events[count]);
	}
	return count;
}

static int make_event(struct pass *pass, const struct tr_ctf_record *record,
		      struct tr_event *events)
{
	const struct tr_ctf_class *class = class_of(pass, record);

	events->ts_ns = record->ts_ns;
	events->type = class->type;
	events->raw = record;
	events->raw_size = 0; /* the record has its own, which can be larger */
	events->machine = 0;
	events->tid = events->pid = TR_NO_TID;
	events->cpu = (int16_t)tr_valid_cpu(tr_ctf_int(events, class->cpu, record->cpu));
	events->kind = class->kind;
	events->context = TR_IN_UNKNOWN;
	for (size_t i = 0; i < TR_CTF_N_DIALECTS; i++) {
		if (class->dialect == tr_ctf_dialects[i])
			return class->dialect->translate(pass->states[i], class, events);
	}
	return 1;
}

/* The process runs on untrusted data, so it may have overwritten its own output. */
static bool is_sound(const struct pass *pass, const struct tr_ctf_record *record)
{
	size_t slots = (record->size - sizeof(*record)) / sizeof(union tr_ctf_slot);

	if (record->stream >= pass->reader->streams->len || record->cpu < TR_NO_CPU ||
	    record->cpu >= TR_MAX_CPUS)
		return false;
	if (record->what == TR_CTF_EVENT)
		return record->class < pass->reader->classes->len &&
		       slots >= class_of(pass, record)->field_count;
	if (record->what == TR_CTF_STEP_BACK)
		return slots >= 1;
	return slots >= 2 || record->what == TR_CTF_FIRST_PACKET ||
	       record->what == TR_CTF_STREAM_END || record->what == TR_CTF_END;
}

/* From 2.1 on, libbabeltrace2 says nothing of the discards in a stream's first packet. */
static int make_first_discard(struct pass *pass, const struct tr_ctf_stream *stream, uint64_t ts_ns,
			      struct tr_event *events)
{
	uint64_t end_ns = ts_ns + MIN(stream->first_span_ns, INT64_MAX - ts_ns);

	if (stream->first_discarded == TR_COUNT_UNKNOWN)
		return 0;
	return make_gap(
		pass, stream, ts_ns,
		(struct tr_gap){ end_ns, stream->first_discarded, TR_USER_CAUSE "discarded" },
		events);
}

static int translate(struct pass *pass, const struct tr_ctf_record *record, struct tr_event *events)
{
	const struct tr_ctf_stream *stream =
		&g_array_index(pass->reader->streams, struct tr_ctf_stream, record->stream);
	const union tr_ctf_slot *slots = tr_ctf_slots(record);
	int64_t count;

	switch (record->what) {
	case TR_CTF_EVENT:
		return make_event(pass, record, events);
	case TR_CTF_DISCARDED_EVENTS:
		count = slots[1].i < 0 && record->ts_ns == stream->first_ns ?
				stream->first_discarded :
				slots[1].i;
		return make_gap(pass, stream, record->ts_ns,
				(struct tr_gap){ slots[0].u, count, TR_USER_CAUSE "discarded" },
				events);
	case TR_CTF_STEP_BACK:
		tr_cursor_add_steps_back(pass->cursor,
					 (struct tr_steps_back){ 1, record->ts_ns, slots[0].u });
		return 0;
	case TR_CTF_FIRST_PACKET:
		return make_first_discard(pass, stream, record->ts_ns, events);
	case TR_CTF_DISCARDED_PACKETS:
		return make_gap(pass, stream, record->ts_ns,
				(struct tr_gap){ slots[0].u, TR_COUNT_UNKNOWN,
						 TR_USER_CAUSE "lost_packets" },
				events);
	default:
		pass->ended = record->what == TR_CTF_END || stream->cut;
		return 0;
	}
}

static bool wait_for_records(struct pass *pass, GError **error)
{
	if (pass->garbled)
		tr_fail(error, TR_ERROR_DAMAGED, "libbabeltrace2 lost its way in it");
	else if (tr_ctf_worker_wait(pass->worker, tr_cursor_get_wait(pass->cursor), error))
		return true;
	if (g_error_matches(*error, TR_ERROR, TR_ERROR_DAMAGED))
		g_prefix_error(error, "%s is damaged: ", pass->reader->info->path);
	return false;
}

int tr_ctf_read(void *data, struct tr_event *events, int capacity, GError **error)
{
	struct pass *pass = data;
	int count = make_start_gaps(pass, events, capacity);

	while (!count && !pass->ended) {
		const struct tr_ctf_record *record;

		if (!wait_for_records(pass, error))
			return -1;
		while (!pass->ended && count <= capacity - TR_CTF_MAX_EVENTS &&
		       (record = tr_ctf_worker_next(pass->worker))) {
			pass->garbled = !is_sound(pass, record);
			if (pass->garbled)
				break;
			count += translate(pass, record, &events[count]);
		}
	}
	return count;
}

static void print_list(GString *text, struct tr_str list, enum tr_ctf_type type)
{
	const union tr_ctf_slot *items = (const void *)list.data;

	g_string_assign(text, "[");
	for (size_t i = 0; i < list.size / sizeof(*items); i++) {
		if (i)
			g_string_append(text, ", ");
		if (type == TR_CTF_INT_LIST)
			g_string_append_printf(text, "%" PRId64, items[i].i);
		else
			g_string_append_printf(text,
					       type == TR_CTF_HEX_LIST ? "0x%" PRIx64 : "%" PRIu64,
					       items[i].u);
	}
	g_string_append_c(text, ']');
}

/* Text is copied to `buffer`. */
static struct tr_field read_field(const struct tr_event *event, const struct tr_ctf_class *class,
				  int index, GString *buffer)
{
	static const enum tr_field_type types[] = { [TR_CTF_INT] = TR_FIELD_INT,
						    [TR_CTF_UINT] = TR_FIELD_UINT,
						    [TR_CTF_HEX] = TR_FIELD_ADDRESS,
						    [TR_CTF_REAL] = TR_FIELD_DOUBLE };
	const struct tr_ctf_field *field = &class->fields[index];

	if (field->type < TR_CTF_TEXT)
		return (struct tr_field){ field->name, types[field->type],
					  .u = tr_ctf_slots(event->raw)[index].u };
	if (field->type == TR_CTF_TEXT)
		return tr_field_copy_text(field->name, tr_ctf_data(event, index), buffer);

	print_list(buffer, tr_ctf_data(event, index), field->type);
	return (struct tr_field){ field->name, TR_FIELD_STRING, .s = buffer->str };
}

/* The payload, then the contexts. */
void tr_ctf_fields(void *data, const struct tr_event *event, struct tr_fields *fields)
{
	struct pass *pass = data;
	const struct tr_ctf_class *class = class_of(pass, event->raw);

	for (uint32_t i = 0; i < class->field_count; i++) {
		int index = (int)((i + class->context_count) % class->field_count);

		tr_fields_add(fields, read_field(event, class, index, pass->text));
	}
}

/*
 * Each channel and process declares its events anew, so one type can have many classes. A binding
 * has room for this many at once, by their numbers.
 */
#define BOUND_CLASSES 61

/* The fields of a binding in one class; -1 for those that it lacks. */
struct places {
	const struct tr_ctf_class *class;
	int fields[TR_MAX_BOUND_FIELDS];
};

static const struct places *get_places(const struct pass *pass, const struct tr_ctf_record *record,
				       struct tr_binding *binding)
{
	const struct tr_ctf_class *class = class_of(pass, record);
	struct places *places;

	if (!binding->places)
		binding->places = g_new0(struct places, BOUND_CLASSES);
	places = (struct places *)binding->places + record->class % BOUND_CLASSES;
	if (places->class == class)
		return places;

	places->class = class;
	for (size_t i = 0; i < binding->count; i++) {
		const char *name = binding->names[i];

		places->fields[i] = class->kernel_name ? tr_ctf_linux_find_field(class, name) :
							 tr_ctf_find_any_field(class, name);
	}
	return places;
}

bool tr_ctf_read_bound(void *data, const struct tr_event *event, struct tr_binding *binding,
		       struct tr_field *values)
{
	const struct places *places = get_places(data, event->raw, binding);
	const struct tr_ctf_class *class = places->class;

	for (size_t i = 0; i < binding->count; i++) {
		int index = places->fields[i];

		if (index < 0)
			continue;
		values[i] = read_field(event, class, index, binding->texts[i]);
		if (class->fields[index].is_lowered_prio)
			values[i].i = tr_ctf_linux_raise_prio(values[i].i);
	}
	return true;
}

void tr_ctf_frames(void *data, const struct tr_event *event, GArray *frames)
{
	for (size_t stack = 0; event->raw && stack < 2; stack++) {
		struct tr_str list = tr_ctf_data(event, class_of(data, event->raw)->stacks[stack]);
		const uint64_t *addresses = (const void *)list.data;
		struct tr_frame frame = { .kernel = stack == 0 };

		for (size_t i = 0; i < list.size / sizeof(*addresses); i++) {
			frame.address = addresses[i];
			if (frame.address >= PERF_CONTEXT_MAX)
				frame.kernel = frame.address == PERF_CONTEXT_KERNEL;
			else
				g_array_append_val(frames, frame);
		}
	}
}
