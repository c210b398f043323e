#include "trace/live/feed.h"

#include "base/file.h"
#include "base/heap.h"
#include "trace/ftrace/decode.h"
#include "trace/internal.h"
#include "trace/manifest.h"

#include <kbuffer.h>

/* In the header: the magic and the version, the byte order, the size of a long, that of a page. */
#define ORDER_OFFSET 12
#define SECTIONS_OFFSET 18

#define COMMIT_MISSED (1u << 31)
#define COMMIT_MISSED_STORED (1u << 30)
#define COMMIT_LENGTH (COMMIT_MISSED_STORED - 1)

/* A thread is forgotten once between one and two times as many others have been seen after it. */
#define MAX_THREADS 8192

struct lane {
	int cpu;
	GQueue pages; /* of GBytes; the first is being read if there is a record */
	struct kbuffer *events;
	const uint8_t *record;
	unsigned long long record_ns;
	int64_t missed; /* before the record */
	uint64_t last_ns, due_ns;
};

struct tr_feed {
	tr_trace *trace;
	tr_cursor *cursor;
	struct tr_infile file;
	struct ftrace ftrace;
	struct ftrace_decoder decoder;
	GPtrArray *lanes;		 /* by CPU */
	GPtrArray *heap;		 /* those with a record, the earliest first */
	GPtrArray *spent;		 /* pages that the last batch's events still point into */
	GArray *gaps;			 /* struct tr_event */
	GHashTable *names, *older_names; /* by tid */
	uint64_t delivered_ns; /* no event that is still to come is given an earlier time */
	uint64_t complete_ns;
};

static void lane_free(void *data)
{
	struct lane *lane = data;

	g_queue_clear_full(&lane->pages, (GDestroyNotify)g_bytes_unref);
	kbuffer_free(lane->events);
	g_free(lane);
}

static void close_feed(void *reader)
{
	tr_feed *feed = reader;

	if (feed->file.fd >= 0)
		close(feed->file.fd);
	ftrace_decoder_clear(&feed->decoder);
	ftrace_clear(&feed->ftrace);
	g_ptr_array_unref(feed->lanes);
	g_ptr_array_unref(feed->heap);
	g_ptr_array_unref(feed->spent);
	g_array_unref(feed->gaps);
	g_hash_table_unref(feed->names);
	g_hash_table_unref(feed->older_names);
	g_free(feed);
}

static bool read_header(tr_feed *feed, GError **error)
{
	struct tr_input in;
	uint8_t big_endian;

	feed->file.fd = tr_file_open_sized(feed->file.path, &feed->file.size, error);
	if (feed->file.fd < 0 ||
	    !tr_infile_read(&feed->file, ORDER_OFFSET, &big_endian, 1, "the header", error))
		return false;

	feed->file.big_endian = big_endian;
	feed->file.swap = feed->file.big_endian != (G_BYTE_ORDER == G_BIG_ENDIAN);
	in = tr_input_at(&feed->file, SECTIONS_OFFSET, "the header");
	return ftrace_read_sections(&feed->ftrace, FTRACE_PRINTK, &in, error);
}

static void *open_feed(struct tr_trace *trace, struct tr_trace_info *info,
		       const struct tr_wait *wait, GError **error)
{
	tr_feed *feed = g_new0(tr_feed, 1);

	feed->trace = trace;
	feed->file = (struct tr_infile){ .path = info->path, .fd = -1 };
	ftrace_init(&feed->ftrace, trace);
	feed->ftrace.kallsyms.file = &feed->file;
	ftrace_decoder_init(&feed->decoder, &feed->ftrace, NULL);
	feed->lanes = g_ptr_array_new_with_free_func(lane_free);
	feed->heap = g_ptr_array_new();
	feed->spent = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
	feed->gaps = g_array_new(false, false, sizeof(struct tr_event));
	feed->names = g_hash_table_new(NULL, NULL);
	feed->older_names = g_hash_table_new(NULL, NULL);
	info->tracer = g_strdup("ftrace");
	if (read_header(feed, error))
		return feed;

	close_feed(feed);
	return NULL;
}

static const char *get_thread_name(void *reader, int32_t tid)
{
	const tr_feed *feed = reader;

	return g_hash_table_lookup(feed->names, GINT_TO_POINTER(tid)) ?:
		       g_hash_table_lookup(feed->older_names, GINT_TO_POINTER(tid));
}

static void learn_name(tr_feed *feed, int32_t tid, struct tr_str name)
{
	const char *known = g_hash_table_lookup(feed->names, GINT_TO_POINTER(tid));
	size_t length = tr_str_len(name);

	if (tid <= 0 || !length || (known && !strncmp(known, name.data, length) && !known[length]))
		return;

	if (g_hash_table_size(feed->names) >= MAX_THREADS) {
		g_hash_table_unref(feed->older_names);
		feed->older_names = feed->names;
		feed->names = g_hash_table_new(NULL, NULL);
		g_hash_table_remove_all(feed->decoder.process_of);
	}
	g_hash_table_insert(feed->names, GINT_TO_POINTER(tid),
			    (void *)tr_trace_intern(feed->trace, name));
}

static void learn_names(tr_feed *feed, const struct tr_event *event)
{
	if (event->kind == TR_EVENT_SWITCH) {
		learn_name(feed, event->sw.prev_tid, event->sw.prev_name);
		learn_name(feed, event->sw.next_tid, event->sw.next_name);
	} else if (event->kind >= TR_EVENT_WAKING && event->kind <= TR_EVENT_THREAD &&
		   event->kind != TR_EVENT_EXEC) {
		learn_name(feed, event->task.tid, event->task.name);
	}
}

static void note_missed(const tr_feed *feed, struct lane *lane, const uint8_t *page, size_t size)
{
	uint32_t long_size = feed->ftrace.long_size;
	uint32_t commit = (uint32_t)tr_load_uint(page + 8, long_size, feed->file.swap);
	size_t end = 8 + long_size + (commit & COMMIT_LENGTH);
	int64_t count = 0;

	if (!(commit & COMMIT_MISSED))
		return;
	if (commit & COMMIT_MISSED_STORED && end + long_size <= size)
		count = tr_load_int(page + end, long_size, feed->file.swap);
	lane->missed = count > 0 && !lane->missed ? count : TR_COUNT_UNKNOWN;
}

/* For a lane without a record: finds the first of its pages that has one. */
static void open_page(tr_feed *feed, struct lane *lane)
{
	while (!lane->record && lane->pages.length) {
		size_t size;
		const uint8_t *page = g_bytes_get_data(g_queue_peek_head(&lane->pages), &size);

		note_missed(feed, lane, page, size);
		kbuffer_load_subbuffer(lane->events, (void *)page);
		lane->record = kbuffer_read_event(lane->events, &lane->record_ns);
		if (!lane->record)
			g_bytes_unref(g_queue_pop_head(&lane->pages));
	}
}

static void step(tr_feed *feed, struct lane *lane)
{
	lane->record = kbuffer_next_event(lane->events, &lane->record_ns);
	if (!lane->record) {
		g_ptr_array_add(feed->spent, g_queue_pop_head(&lane->pages));
		open_page(feed, lane);
	}
}

/* A gap is due at its start, which is right after the CPU's last event. */
static void schedule(const tr_feed *feed, struct lane *lane)
{
	lane->due_ns = MAX(lane->missed ? lane->last_ns : lane->record_ns, feed->delivered_ns);
}

static inline bool is_before(const void *left, const void *right)
{
	const struct lane *a = left, *b = right;

	return a->due_ns < b->due_ns || (a->due_ns == b->due_ns && a->cpu < b->cpu);
}

static void arrange(tr_feed *feed)
{
	uint64_t first_ns = UINT64_MAX;

	g_ptr_array_set_size(feed->heap, 0);
	for (unsigned int cpu = 0; cpu < feed->lanes->len; cpu++) {
		struct lane *lane = feed->lanes->pdata[cpu];

		open_page(feed, lane);
		if (lane->record) {
			g_ptr_array_add(feed->heap, lane);
			first_ns = MIN(first_ns, lane->record_ns);
		}
	}
	if (!feed->delivered_ns && feed->heap->len)
		feed->delivered_ns = MIN(first_ns, feed->complete_ns);
	for (unsigned int i = 0; i < feed->heap->len; i++)
		schedule(feed, feed->heap->pdata[i]);
	tr_heap_arrange(feed->heap->pdata, feed->heap->len, is_before);
}

static void emit(tr_feed *feed, struct lane *lane, struct tr_event *event)
{
	int size = kbuffer_event_size(lane->events);

	feed->delivered_ns = lane->last_ns = lane->due_ns;
	if (lane->missed) {
		tr_event_init_derived(event, TR_EVENT_GAP, lane->due_ns, lane->cpu);
		event->gap = (struct tr_gap){ MAX(lane->record_ns, lane->due_ns), lane->missed,
					      "overrun" };
		lane->missed = 0;
		return;
	}

	event->ts_ns = lane->due_ns;
	event->cpu = (int16_t)lane->cpu;
	if (size >= 4 && ftrace_decode(&feed->decoder, lane->record, size, 0, event)) {
		learn_names(feed, event);
	} else {
		tr_event_init_derived(event, TR_EVENT_GAP, lane->due_ns, lane->cpu);
		event->gap = (struct tr_gap){ lane->due_ns, 1, "damaged" };
	}
	step(feed, lane);
}

static int emit_gaps(tr_feed *feed, struct tr_event *events, int capacity)
{
	int count = MIN((int)feed->gaps->len, capacity);

	for (int i = 0; i < count; i++) {
		events[i] = g_array_index(feed->gaps, struct tr_event, i);
		events[i].ts_ns = feed->delivered_ns;
		events[i].gap.end_ns = MAX(events[i].gap.end_ns, feed->delivered_ns);
	}
	if (count)
		g_array_remove_range(feed->gaps, 0, count);
	return count;
}

static int read_events(void *stream, struct tr_event *events, int capacity, GError **error)
{
	tr_feed *feed = stream;
	int count;

	g_ptr_array_set_size(feed->spent, 0);
	arrange(feed);
	count = emit_gaps(feed, events, capacity);
	while (count < capacity && feed->heap->len) {
		struct lane *lane = feed->heap->pdata[0];

		if (lane->due_ns > feed->complete_ns)
			break;
		emit(feed, lane, &events[count++]);
		if (lane->record) {
			schedule(feed, lane);
			tr_heap_sink(feed->heap->pdata, feed->heap->len, 0, is_before);
		} else {
			tr_heap_pop(feed->heap, is_before);
		}
	}
	if (count)
		return count;

	feed->delivered_ns = MAX(feed->delivered_ns, feed->complete_ns);
	return TR_READ_NOT_YET;
}

static uint64_t get_complete_ns(void *stream)
{
	return ((const tr_feed *)stream)->delivered_ns;
}

static void *start(void *reader, struct tr_cursor *cursor, uint64_t from_ns, GError **error)
{
	return reader;
}

static void stop(void *stream)
{
	/* The stream is the feed, which goes with its trace. */
}

static void get_fields(void *stream, const struct tr_event *event, struct tr_fields *fields)
{
	ftrace_add_fields(&((tr_feed *)stream)->ftrace, event, fields);
}

static bool read_bound(void *stream, const struct tr_event *event, struct tr_binding *binding,
		       struct tr_field *values)
{
	ftrace_read_bound(&((tr_feed *)stream)->ftrace, event, binding, values);
	return true;
}

static void append_text(void *stream, const struct tr_event *event, GString *out)
{
	tr_feed *feed = stream;

	/* The kernel's format shows eight frames, however many there are. */
	if (event->kind == TR_EVENT_STACK)
		g_string_append(out, "<stack trace >");
	else if (!ftrace_append_text(&feed->decoder, event, out))
		tr_cursor_append_fields(feed->cursor, event, out);
}

static void get_frames(void *stream, const struct tr_event *event, GArray *frames)
{
	ftrace_add_frames(&((tr_feed *)stream)->ftrace, event, frames);
}

static const char *get_symbol(void *reader, uint64_t address)
{
	return ftrace_kallsyms_find(&((tr_feed *)reader)->ftrace.kallsyms, address, NULL);
}

static const struct tr_format format = {
	.name = "live",
	.open = open_feed,
	.close = close_feed,
	.start = start,
	.read = read_events,
	.complete_ns = get_complete_ns,
	.stop = stop,
	.fields = get_fields,
	.read_bound = read_bound,
	.text = append_text,
	.frames = get_frames,
	.symbol = get_symbol,
	.thread_name = get_thread_name,
};

tr_feed *tr_feed_new(const char *header, const tr_manifest *manifest, uint64_t from_ns,
		     GError **error)
{
	g_autoptr(tr_trace) trace = tr_trace_open_as(&format, header, 0, NULL, error);
	tr_feed *feed = trace ? trace->reader : NULL;

	if (!feed)
		return NULL;

	tr_manifest_merge(&trace->info, tr_manifest_copy(manifest));
	feed->decoder.linux_version = tr_linux_version(trace->info.kernel);
	/* The cursor holds the trace, and that holds the feed. */
	feed->cursor = tr_cursor_new(trace, from_ns, NULL, error);
	return feed->cursor ? feed : NULL;
}

void tr_feed_free(tr_feed *feed)
{
	if (feed)
		tr_cursor_free(feed->cursor);
}

tr_trace *tr_feed_get_trace(const tr_feed *feed)
{
	return feed->trace;
}

tr_cursor *tr_feed_get_cursor(const tr_feed *feed)
{
	return feed->cursor;
}

void tr_feed_add_page(tr_feed *feed, unsigned int cpu, GBytes *page)
{
	g_assert(cpu < TR_MAX_CPUS);
	while (feed->lanes->len <= cpu) {
		struct lane *lane = g_new0(struct lane, 1);

		lane->cpu = (int)feed->lanes->len;
		lane->events = kbuffer_alloc(
			feed->ftrace.long_size == 8 ? KBUFFER_LSIZE_8 : KBUFFER_LSIZE_4,
			feed->file.big_endian ? KBUFFER_ENDIAN_BIG : KBUFFER_ENDIAN_LITTLE);
		g_ptr_array_add(feed->lanes, lane);
	}
	g_queue_push_tail(&((struct lane *)feed->lanes->pdata[cpu])->pages, g_bytes_ref(page));
}

void tr_feed_add_gap(tr_feed *feed, unsigned int cpu, struct tr_gap gap)
{
	struct tr_event event;

	tr_event_init_derived(&event, TR_EVENT_GAP, 0, (int)cpu);
	event.gap = gap;
	g_array_append_val(feed->gaps, event);
}

void tr_feed_add_names(tr_feed *feed, const char *cmdlines)
{
	g_auto(GStrv) lines = g_strsplit(cmdlines, "\n", -1);

	for (char **line = lines; *line; line++) {
		char *name;
		uint64_t tid = g_ascii_strtoull(*line, &name, 10);

		if (tid <= INT32_MAX && *name == ' ' && !g_str_equal(name, " <...>"))
			learn_name(feed, (int32_t)tid, tr_str_of(name + 1));
	}
}

void tr_feed_complete(tr_feed *feed, uint64_t complete_ns)
{
	feed->complete_ns = MAX(feed->complete_ns, complete_ns);
}
