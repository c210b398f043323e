/* One cursor's way through a perf.data: records become events, and addresses become frames. */
#include "trace/perf/perf.h"

#define MAX_GROUP_EVENTS 62
#define EVENTS_PER_ITEM (2 + MAX_GROUP_EVENTS)
#define MAX_BATCH_ITEMS 1024
/* Of one process, newest first. A JIT compiler can make any number. */
#define MAX_MAPS_SEARCHED 16384

/* Never changed once made, so a child shares its parent's, and a sample keeps those of its time. */
struct perf_map {
	const struct perf_map *older;
	uint64_t start, size, offset;
	struct perf_object *object;
};

struct stream {
	struct perf *perf;
	struct tr_cursor *cursor;
	perf_order *order;
	struct ftrace_decoder decoder;
	GPtrArray *batch; /* the items that the delivered events point to */
	GPtrArray *maps;
	GHashTable *maps_of; /* by pid */
	GHashTable *names;   /* by tid; a child has its parent's until it takes another */
	GHashTable *totals;  /* by a counter's id: what it had counted at its last sample */
	size_t next_wait;
	GError *error; /* held back until the events before it are delivered */
};

void *perf_start(void *reader, struct tr_cursor *cursor, uint64_t from_ns, GError **error)
{
	struct stream *stream = g_new0(struct stream, 1);

	stream->perf = reader;
	stream->order = perf_order_new(reader, tr_cursor_get_wait(cursor));
	stream->cursor = cursor;
	ftrace_decoder_init(&stream->decoder, &stream->perf->ftrace, stream->perf->kernel);
	stream->batch = g_ptr_array_new_with_free_func(g_free);
	stream->maps = g_ptr_array_new_with_free_func(g_free);
	stream->maps_of = g_hash_table_new(NULL, NULL);
	stream->names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	stream->totals = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
	return stream;
}

void perf_stop(void *data)
{
	struct stream *stream = data;

	perf_order_free(stream->order);
	ftrace_decoder_clear(&stream->decoder);
	g_ptr_array_unref(stream->batch);
	g_ptr_array_unref(stream->maps);
	g_hash_table_unref(stream->maps_of);
	g_hash_table_unref(stream->names);
	g_hash_table_unref(stream->totals);
	g_clear_error(&stream->error);
	g_free(stream);
}

static struct perf_map *maps_of(const struct stream *stream, int32_t pid)
{
	return g_hash_table_lookup(stream->maps_of, GINT_TO_POINTER(pid));
}

static void on_mapping(struct stream *stream, const struct perf_record *record)
{
	struct perf_mapping mapping = perf_parse_mapping(record);
	g_autofree char *path = g_strndup(mapping.path.data, tr_str_len(mapping.path));
	struct perf_map map = { maps_of(stream, mapping.pid), mapping.start, mapping.size,
				mapping.offset,
				path ? g_hash_table_lookup(stream->perf->objects, path) : NULL };
	struct perf_map *kept;

	if (!map.object || mapping.pid == TR_NO_TID)
		return;

	kept = g_memdup2(&map, sizeof(map));
	g_ptr_array_add(stream->maps, kept);
	g_hash_table_insert(stream->maps_of, GINT_TO_POINTER(mapping.pid), kept);
}

static int describe_thread(const struct perf_record *record, int32_t pid, int32_t tid,
			   struct tr_str name, struct tr_event *event)
{
	tr_event_init_derived(event, TR_EVENT_THREAD, record->ts_ns, TR_NO_CPU);
	event->task = TR_TASK_INIT;
	event->task.pid = MAX(pid, TR_NO_TID);
	event->task.tid = tid;
	event->task.name = name;
	return tid > 0;
}

static int on_name(struct stream *stream, const struct perf_record *record, struct tr_event *event)
{
	struct perf_bytes body = record->body;
	int32_t pid = (int32_t)perf_take_uint(&body, 4);
	int32_t tid = (int32_t)perf_take_uint(&body, 4);
	struct tr_str name = perf_rest(&body);
	int count = describe_thread(record, pid, tid, name, event);

	if (record->misc & PERF_RECORD_MISC_COMM_EXEC)
		g_hash_table_remove(stream->maps_of, GINT_TO_POINTER(pid));
	if (!g_hash_table_insert(stream->names, GINT_TO_POINTER(tid),
				 g_strndup(name.data, tr_str_len(name))))
		event->kind = TR_EVENT_RENAME;
	return count;
}

static int on_fork(struct stream *stream, const struct perf_record *record, struct tr_event *event)
{
	struct perf_bytes body = record->body;
	int32_t pid = (int32_t)perf_take_uint(&body, 4);
	int32_t parent_pid = (int32_t)perf_take_uint(&body, 4);
	int32_t tid = (int32_t)perf_take_uint(&body, 4);
	int32_t parent_tid = (int32_t)perf_take_uint(&body, 4);
	/* perf also writes one for each thread that was there before it. */
	bool real = !(record->misc & PERF_RECORD_MISC_FORK_EXEC);
	char *name = g_strdup(g_hash_table_lookup(stream->names, GINT_TO_POINTER(parent_tid)));

	g_ptr_array_add(stream->batch, name);
	if (!real)
		return 0;
	if (pid != parent_pid)
		g_hash_table_insert(stream->maps_of, GINT_TO_POINTER(pid),
				    maps_of(stream, parent_pid));
	g_hash_table_insert(stream->names, GINT_TO_POINTER(tid), g_strdup(name));
	return describe_thread(record, pid, tid, tr_str_of(name), event);
}

static void attach(struct tr_event *event, const struct perf_item *item)
{
	event->raw = item;
	event->raw_size = 0;
	event->pid = item->record.pid;
	event->tid = item->record.tid;
}

/* A tracepoint's stack is a second event: the place of a wait, or else just a stack. */
static int add_stack(struct stream *stream, const struct perf_item *item, struct tr_event *events)
{
	const struct perf_record *sample = &item->record;
	const GArray *waits_ns = stream->perf->waits_ns;

	if (!sample->chain.left)
		return 0;

	tr_event_init_derived(&events[1], TR_EVENT_STACK, sample->ts_ns, sample->cpu);
	attach(&events[1], item);
	if (!perf_is_blocking(sample, &events[0]))
		return events[0].kind != TR_EVENT_SWITCH;

	events[1].kind = TR_EVENT_SAMPLE;
	events[1].sample.off_cpu = true;
	if (stream->next_wait < waits_ns->len)
		events[1].sample.period = g_array_index(waits_ns, uint64_t, stream->next_wait++);
	return 1;
}

/* With "-e '{cycles,instructions}:S'", one record is a sample of each event that has counted. */
static int add_counts(struct stream *stream, const struct perf_item *item, struct tr_event *events)
{
	const struct perf_record *sample = &item->record;
	struct perf_bytes counts = sample->counts;
	uint64_t id, total;
	int count = 0;

	while (count < MAX_GROUP_EVENTS &&
	       perf_take_count(&counts, sample->attr->read_format, &id, &total)) {
		const struct perf_attr *attr;
		uint64_t *last;
		void *key;

		if (!g_hash_table_lookup_extended(stream->perf->attr_by_id, &id, &key,
						  (void **)&attr) ||
		    attr->type == PERF_TYPE_TRACEPOINT)
			continue;
		last = g_hash_table_lookup(stream->totals, key);
		if (!last)
			g_hash_table_insert(stream->totals, key, last = g_new0(uint64_t, 1));
		if (total > *last) {
			tr_event_init_derived(&events[count], TR_EVENT_SAMPLE, sample->ts_ns,
					      sample->cpu);
			events[count].type = attr->event_type;
			events[count].sample.period = total - *last;
			attach(&events[count++], item);
		}
		*last = total;
	}
	return count;
}

static int on_sample(struct stream *stream, struct perf_item *item, struct tr_event *events)
{
	const struct perf_record *sample = &item->record;
	int count = 1;

	item->maps = maps_of(stream, sample->pid);
	if (perf_decode_tracepoint(&stream->decoder, sample, events)) {
		count += add_stack(stream, item, events);
		/* A process's own events are half of each story: it is never seen to be woken. */
		if (!stream->perf->system_wide && events->kind <= TR_EVENT_WAKEUP_NEW)
			events->kind = TR_EVENT_OTHER;
		if (perf_is_thinned(sample->attr))
			events->kind = TR_EVENT_OTHER;
	} else if (sample->counts.left && sample->attr->read_format & PERF_FORMAT_ID &&
		   sample->attr->type != PERF_TYPE_TRACEPOINT) {
		item->record.raw.left = 0;
		return add_counts(stream, item, events);
	} else {
		bool is_tracepoint = sample->attr->type == PERF_TYPE_TRACEPOINT;

		tr_event_init_derived(events, is_tracepoint ? TR_EVENT_OTHER : TR_EVENT_SAMPLE,
				      sample->ts_ns, sample->cpu);
		events->type = sample->attr->event_type;
		events->sample.period = sample->period;
		item->record.raw.left = 0;
	}
	attach(events, item);
	return count + add_counts(stream, item, events + count);
}

static int translate(struct stream *stream, struct perf_item *item, struct tr_event *events)
{
	const struct perf_gap *gap = item->gap;

	if (gap) {
		tr_event_init_derived(events, TR_EVENT_GAP, item->record.ts_ns, gap->cpu);
		events->gap =
			(struct tr_gap){ MAX(gap->to_ns, events->ts_ns), gap->count, gap->cause };
		return 1;
	}

	switch (item->record.type) {
	case PERF_RECORD_SAMPLE:
		return on_sample(stream, item, events);
	case PERF_RECORD_COMM:
		return on_name(stream, &item->record, events);
	case PERF_RECORD_FORK:
		return on_fork(stream, &item->record, events);
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		on_mapping(stream, &item->record);
		return 0;
	default:
		return 0;
	}
}

int perf_read(void *data, struct tr_event *events, int capacity, GError **error)
{
	struct stream *stream = data;
	struct perf_item *item;
	int count = 0;

	while (!stream->error && count + EVENTS_PER_ITEM <= capacity) {
		if (!count)
			g_ptr_array_set_size(stream->batch, 0);
		if (stream->batch->len >= MAX_BATCH_ITEMS ||
		    !perf_order_next(stream->order, &item, &stream->error) || !item)
			break;
		g_ptr_array_add(stream->batch, item);
		count += translate(stream, item, events + count);
	}
	if (count || !stream->error)
		return count;

	g_propagate_error(error, g_steal_pointer(&stream->error));
	return -1;
}

/* The event with the kernel's record in place of the item; false if it is no tracepoint. */
static bool as_ftrace(const struct tr_event *event, struct tr_event *inner)
{
	const struct perf_item *item = event->raw;

	*inner = *event;
	inner->raw = item->record.raw.at;
	inner->raw_size = (uint32_t)item->record.raw.left;
	return inner->raw_size != 0 && event->type->kind != TR_EVENT_SAMPLE;
}

void perf_get_fields(void *data, const struct tr_event *event, struct tr_fields *fields)
{
	struct stream *stream = data;
	const struct perf_item *item;
	struct tr_event inner;

	if (as_ftrace(event, &inner)) {
		ftrace_add_fields(&stream->perf->ftrace, &inner, fields);
		return;
	}
	item = event->raw;
	tr_fields_add(fields, (struct tr_field){ "ip", TR_FIELD_ADDRESS, .u = item->record.ip });
	tr_fields_add_uint(fields, "period",
			   event->kind == TR_EVENT_SAMPLE ? event->sample.period :
							    item->record.period);
}

bool perf_read_bound(void *data, const struct tr_event *event, struct tr_binding *binding,
		     struct tr_field *values)
{
	struct stream *stream = data;
	struct tr_event inner;

	if (!as_ftrace(event, &inner))
		return false;

	ftrace_read_bound(&stream->perf->ftrace, &inner, binding, values);
	return true;
}

void perf_append_text(void *data, const struct tr_event *event, GString *out)
{
	struct stream *stream = data;
	const struct tr_frame *frames;
	struct tr_event inner;

	if (as_ftrace(event, &inner) && event->kind != TR_EVENT_STACK) {
		if (!ftrace_append_text(&stream->decoder, &inner, out))
			tr_cursor_append_fields(stream->cursor, event, out);
		return;
	}
	tr_cursor_append_fields(stream->cursor, event, out);
	if (tr_cursor_get_frames(stream->cursor, event, &frames) && frames->symbol)
		g_string_append_printf(out, " (%s)", frames->symbol);
}

/* A return address belongs to the call before it, which may be its function's last instruction. */
static void add_frame(struct stream *stream, const struct perf_item *item, uint64_t address,
		      bool kernel, bool is_return, GArray *frames)
{
	struct tr_frame frame = { .address = address, .kernel = kernel };
	const struct perf_map *map = kernel ? NULL : item->maps;

	for (int i = 0; map && address - map->start >= map->size; i++)
		map = i < MAX_MAPS_SEARCHED ? map->older : NULL;

	if (kernel) {
		frame.module = "[kernel]";
		frame.symbol = perf_get_kernel_symbol(stream->perf, address - is_return);
	} else if (map) {
		frame.address = address - map->start + map->offset;
		frame.module = map->object->path;
		frame.symbol =
			perf_get_user_symbol(stream->perf, map->object, frame.address - is_return);
	}
	g_array_append_val(frames, frame);
}

void perf_get_frames(void *data, const struct tr_event *event, GArray *frames)
{
	const struct perf_item *item = event->raw;
	bool kernel, is_return = false;
	size_t before = frames->len;
	struct perf_bytes chain;

	if (!item)
		return;

	kernel = (item->record.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
	for (chain = item->record.chain; chain.left;) {
		uint64_t address = perf_take_uint(&chain, 8);

		if (address >= PERF_CONTEXT_MAX) {
			kernel = address == PERF_CONTEXT_KERNEL;
			is_return = false;
		} else if (address) {
			add_frame(data, item, address, kernel, is_return, frames);
			is_return = true;
		}
	}
	if (frames->len == before && item->record.ip && event->kind == TR_EVENT_SAMPLE)
		add_frame(data, item, item->record.ip, kernel, false, frames);
}
