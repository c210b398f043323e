/* The cut as a format. An event is a copy of the whole trace's, and `raw` points to that one. */
#include "trace/cut.h"
#include "trace/internal.h"
#include "trace/manifest.h"

struct cut {
	struct tr_trace *whole, *trace;
	tr_cut_edges *edges;
};

struct stream {
	const struct cut *cut;
	struct tr_cursor *own;
	struct tr_batch made; /* made-up events, which come next */
	struct tr_batch rest; /* of the whole trace's batch */
	bool started, ended;  /* the states at the start have come, and those at the end */
	uint64_t number;      /* of the whole trace's next event */
	unsigned int kept;    /* the next of edges->kept */
	uint64_t now_ns;
	GPtrArray *types; /* the cut's, by the index of the whole trace's */
};

static void close_cut(void *reader)
{
	struct cut *cut = reader;

	tr_cut_edges_free(cut->edges);
	tr_trace_unref(cut->whole);
	g_free(cut);
}

static struct tr_batch batch_of(const GArray *events)
{
	return (struct tr_batch){ .events = (const void *)events->data, .count = events->len };
}

static void *start(void *reader, struct tr_cursor *cursor, uint64_t from_ns, GError **error)
{
	const struct cut *cut = reader;
	struct stream stream = { .cut = cut,
				 .own = tr_cursor_new(cut->whole, 0, tr_cursor_get_wait(cursor),
						      error),
				 .made = batch_of(cut->edges->opening),
				 .now_ns = cut->edges->from_ns - cut->edges->has_start };

	if (!stream.own)
		return NULL;
	stream.types = g_ptr_array_new();
	return g_memdup2(&stream, sizeof(stream));
}

static void stop(void *data)
{
	struct stream *stream = data;

	tr_cursor_free(stream->own);
	g_ptr_array_unref(stream->types);
	g_free(stream);
}

static const struct tr_event_type *copy_type(const struct cut *cut, const struct tr_event_type *own)
{
	return tr_trace_add_type(cut->trace, own->system, own->name, own->kind, own->kernel_name) ?:
		       &tr_type_derived;
}

static const struct tr_event_type *get_type(struct stream *stream, const struct tr_event_type *own)
{
	if (own == &tr_type_derived)
		return own;
	if (own->index >= stream->types->len)
		g_ptr_array_set_size(stream->types, (int)own->index + 1);
	if (!stream->types->pdata[own->index])
		stream->types->pdata[own->index] = (void *)copy_type(stream->cut, own);
	return stream->types->pdata[own->index];
}

/* Turns to the made-up events of an edge, if the whole trace's next event lies beyond it. */
static bool reach_edge(struct stream *stream)
{
	const tr_cut_edges *edges = stream->cut->edges;
	const struct tr_event *next = stream->rest.count ? stream->rest.events : NULL;

	if (!stream->started && (!next || next->ts_ns >= edges->from_ns)) {
		stream->started = true;
		stream->made = batch_of(edges->states);
		return true;
	}
	if (next && (next->ts_ns <= edges->to_ns || stream->kept < edges->kept->len))
		return false;

	stream->ended = true;
	stream->made = batch_of(edges->closing);
	if (edges->has_end)
		stream->now_ns = edges->to_ns + 1;
	return true;
}

/* Whether the whole trace's next event is one of the cut. */
static bool take(struct stream *stream, struct tr_event *event)
{
	const tr_cut_edges *edges = stream->cut->edges;
	const struct tr_cut_kept *kept = (const void *)edges->kept->data;
	const struct tr_event *own = stream->rest.events++;
	bool taken = own->ts_ns >= edges->from_ns && own->ts_ns <= edges->to_ns;
	int32_t tid = own->tid;

	stream->rest.count--;
	/* One event can have begun several slices. */
	while (stream->kept < edges->kept->len && kept[stream->kept].number == stream->number) {
		tid = tid == TR_NO_TID ? kept[stream->kept].tid : tid;
		taken = true;
		stream->kept++;
	}
	stream->number++;
	if (!taken)
		return false;

	*event = *own;
	event->raw = own;
	event->type = get_type(stream, own->type);
	event->tid = tid;
	if (own->ts_ns >= edges->from_ns)
		stream->now_ns = own->ts_ns <= edges->to_ns ? own->ts_ns : edges->to_ns + 1;
	return true;
}

/* A batch ends with the whole trace's, into which its events point. */
static int read_events(void *data, struct tr_event *events, int capacity, GError **error)
{
	struct stream *stream = data;
	uint64_t to_ns = stream->cut->edges->to_ns;
	int count = 0;

	while (count < capacity) {
		struct tr_event *event = &events[count];

		if (stream->made.count) {
			*event = *stream->made.events++;
			stream->made.count--;
		} else if (stream->ended || (!stream->rest.count && count)) {
			break;
		} else if (!stream->rest.count &&
			   !tr_cursor_next(stream->own, &stream->rest, error)) {
			return -1;
		} else if (reach_edge(stream) || !take(stream, event)) {
			continue;
		}
		event->ts_ns = stream->now_ns;
		if (event->kind == TR_EVENT_GAP && event->gap.end_ns > to_ns)
			event->gap.end_ns = to_ns + 1;
		count++;
	}
	return count;
}

static struct tr_cursor *get_origin(void *data, const struct tr_event *event)
{
	return ((struct stream *)data)->own;
}

static const struct tr_format cut_format = {
	.close = close_cut,
	.start = start,
	.read = read_events,
	.stop = stop,
	.origin = get_origin,
};

static void add_edge(const struct cut *cut, GArray *events, const char *name)
{
	struct tr_event event;

	tr_event_init_derived(&event, TR_EVENT_OTHER, 0, 0);
	event.type = tr_trace_add_type(cut->trace, "", name, TR_EVENT_OTHER, NULL) ?: event.type;
	g_array_prepend_val(events, event);
}

/* It is described as the whole is, but for its loss. */
static struct tr_trace *trace_new(struct cut *cut)
{
	const struct tr_trace *whole = cut->whole;
	const struct tr_trace_info *from = &whole->info;
	struct tr_trace *trace = tr_trace_new(whole->flags);
	struct tr_trace_info *info = &trace->info;

	trace->format = &cut_format;
	trace->reader = cut;
	trace->names_from = cut->whole;
	g_ptr_array_unref(trace->defined_sections);
	trace->defined_sections =
		g_ptr_array_ref((GPtrArray *)tr_trace_get_defined_sections(whole));
	trace->definitions = g_strdup(tr_trace_get_definitions(whole));

	info->path = g_strdup(tr_trace_get_name(whole));
	info->manifest = from->manifest ? tr_manifest_copy(from->manifest) : NULL;
	info->format = from->format;
	info->tracer = g_strdup(from->tracer);
	info->os = g_strdup(from->os);
	info->kernel = g_strdup(from->kernel);
	info->arch = g_strdup(from->arch);
	info->hostname = g_strdup(from->hostname);
	info->clock = g_strdup(from->clock);
	info->cpus = from->cpus;
	info->flight_recording = from->flight_recording;
	info->loss = tr_loss_copy(&cut->edges->loss);
	info->partial = g_strdup(cut->edges->partial);
	return trace;
}

struct tr_trace *tr_cut_new(struct tr_trace *whole, tr_cut_edges *edges)
{
	struct cut *cut = g_new(struct cut, 1);
	const struct tr_event_type *type;

	*cut = (struct cut){ .whole = tr_trace_ref(whole), .edges = edges };
	cut->trace = trace_new(cut);
	for (uint32_t i = 1; (type = tr_trace_get_type(whole, i)); i++)
		copy_type(cut, type);
	if (edges->has_start)
		add_edge(cut, edges->opening, TR_CUT_START_EVENT);
	if (edges->has_end)
		add_edge(cut, edges->closing, TR_CUT_END_EVENT);
	return cut->trace;
}
