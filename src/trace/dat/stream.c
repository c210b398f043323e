/* Merges the sources by time. */
#include "trace/dat/stream.h"
#include "base/heap.h"
#include "trace/dat/relay.h"
#include "trace/ftrace/decode.h"

/* A short trace, or a short look at a long one, is over before a thread would pay. */
#define BATCHES_BEFORE_RELAY 64

/* A lane and its place in the merge. One more track, without a source, carries the clock's steps.
 */
struct dat_track {
	uint64_t due_ns; /* when the gap starts if the lane has missed events, else its record's */
	bool ended;	 /* only its last gap is left */
	bool marked;	 /* a page has said that events are missing before it */
	struct dat_lane lane;
};

static inline bool is_before(const void *left, const void *right)
{
	const struct dat_track *a = left, *b = right;

	return a->due_ns < b->due_ns || (a->due_ns == b->due_ns && a < b);
}

static void end_track(const struct dat_stream *stream, struct dat_track *track)
{
	struct dat_lane *lane = &track->lane;
	const struct dat_source *source = lane->source;
	int64_t count = source->tail_count;

	if (count >= 0 && stream->from_start && !tr_cursor_get_partial(stream->cursor))
		count += CLAMP(source->expected - lane->records, 0, source->entries);

	track->ended = true;
	if (count) {
		/* The statistics count the dropped events of all its gaps together. */
		bool shared = lane->missed || (track->marked && source->only_drops);

		lane->missed = shared ? TR_COUNT_UNKNOWN : count;
		lane->missed_cause = source->tail_cause ? source->tail_cause : "unread";
	}
}

/* Moves a track to its next record, or to the gap before it, or to its end. */
static enum dat_step advance(struct dat_stream *stream, struct dat_track *track, bool may_load,
			     GError **error)
{
	struct dat_lane *lane = &track->lane;
	enum dat_step step;

	do
		step = dat_lane_step(lane, may_load, error);
	while (step == DAT_STEP_ERROR && tr_cursor_tolerate(stream->cursor, error));

	if (step == DAT_STEP_RECORD && !lane->missed)
		track->due_ns = lane->ts_ns;

	if (step == DAT_STEP_END)
		end_track(stream, track);
	return step;
}

static bool is_finished(const struct dat_track *track)
{
	return track->ended && !track->lane.missed;
}

static void replace_top(struct dat_stream *stream)
{
	if (is_finished(stream->heap[0]))
		stream->heap[0] = stream->heap[--stream->heap_size];
	tr_heap_sink(stream->heap, stream->heap_size, 0, is_before);
}

/* False if the batch must end: its events still use the block, or there is an error to report. */
static bool advance_top(struct dat_stream *stream, bool may_load)
{
	enum dat_step step = advance(stream, stream->heap[0], may_load, &stream->error);

	stream->top_is_spent = step == DAT_STEP_BLOCK_END;
	if (stream->top_is_spent || step == DAT_STEP_ERROR)
		return false;

	replace_top(stream);
	return true;
}

static void emit_step_gap(struct dat_stream *stream, struct dat_track *track,
			  struct tr_event *event)
{
	const GArray *gaps = stream->dat->step_gaps;
	const struct dat_step_gap *gap =
		&g_array_index(gaps, struct dat_step_gap, stream->next_step_gap++);

	tr_event_init_derived(event, TR_EVENT_GAP, track->due_ns, gap->cpu);
	event->gap = (struct tr_gap){ MAX(MIN(gap->to_ns, stream->dat->end_ns + 1), track->due_ns),
				      0, TR_CAUSE_CLOCK_STEP };
	if (stream->next_step_gap < gaps->len)
		track->due_ns = MAX(track->due_ns, gap[1].from_ns);
	else
		track->lane.missed = 0;
	replace_top(stream);
}

static void emit_gap(struct dat_stream *stream, struct dat_track *track, struct tr_event *event)
{
	struct dat_lane *lane = &track->lane;
	uint64_t end_ns = MAX(track->ended ? stream->dat->end_ns : lane->ts_ns, track->due_ns);

	tr_event_init_derived(event, TR_EVENT_GAP, track->due_ns, lane->source->cpu);
	event->gap = (struct tr_gap){ end_ns, lane->missed, lane->missed_cause };
	lane->missed = 0;
	track->marked = true;
	track->due_ns = end_ns;
	replace_top(stream);
}

/* Under TR_OPEN_PARTIAL, a record that cannot be decoded becomes a gap. */
static bool emit_bad_record(struct dat_stream *stream, const struct dat_lane *lane,
			    struct tr_event *event)
{
	const struct dat *dat = stream->dat;
	const struct ftrace_format *format = ftrace_format_of(&dat->ftrace, lane->record);

	if (format)
		dat_lane_damaged(lane, &stream->error, "a %s event is too short",
				 format->type->name);
	else
		dat_lane_damaged(lane, &stream->error,
				 "an event has the id %u, for which the file has no format",
				 tr_load_u16(lane->record, dat->file.swap));
	if (!tr_cursor_tolerate(stream->cursor, &stream->error))
		return false;

	tr_event_init_derived(event, TR_EVENT_GAP, lane->ts_ns, lane->source->cpu);
	event->gap = (struct tr_gap){ lane->ts_ns, TR_COUNT_UNKNOWN, "damaged" };
	return true;
}

static int emit_tgids(struct dat_stream *stream, struct tr_event *events, int capacity)
{
	const GArray *tgids = stream->dat->tgids;
	int count = 0;

	for (; count < capacity && stream->next_tgid < tgids->len; stream->next_tgid += 2) {
		struct tr_event *event = &events[count++];

		tr_event_init_derived(event, TR_EVENT_THREAD, stream->dat->info->start_ns,
				      TR_NO_CPU);
		event->task = TR_TASK_INIT;
		event->task.tid = g_array_index(tgids, int32_t, stream->next_tgid);
		event->task.pid = g_array_index(tgids, int32_t, stream->next_tgid + 1);
		g_hash_table_insert(stream->decoder.process_of, GINT_TO_POINTER(event->task.tid),
				    GINT_TO_POINTER(event->task.pid));
	}
	return count;
}

G_ALWAYS_INLINE static inline bool decode(struct dat_stream *stream, const struct dat_lane *lane,
					  bool swap, struct tr_event *event)
{
	event->ts_ns = lane->ts_ns;
	event->cpu = (int16_t)lane->source->cpu;
	return ftrace_decode_as(&stream->decoder, swap, lane->record, lane->size,
				lane->source->muted_kinds, event);
}

G_ALWAYS_INLINE static inline int emit_records(struct dat_stream *stream, bool swap,
					       struct tr_event *events, int capacity)
{
	struct tr_event *event = events, *end = events + capacity;

	while (event < end && stream->heap_size) {
		struct dat_track *track = stream->heap[0];

		if (G_UNLIKELY(track->lane.missed)) {
			(track->lane.source ? emit_gap : emit_step_gap)(stream, track, event++);
			continue;
		}

		if (!decode(stream, &track->lane, swap, event) &&
		    !emit_bad_record(stream, &track->lane, event))
			break;
		event++;

		if (G_LIKELY(dat_lane_step_short(&track->lane))) {
			/* The processor cannot follow many pages, nor those of another thread, by
			 * itself. */
			__builtin_prefetch((const char *)track->lane.record + 512);
			track->due_ns = track->lane.ts_ns;
			tr_heap_sink(stream->heap, stream->heap_size, 0, is_before);
		} else if (!advance_top(stream, false)) {
			break;
		}
	}
	return (int)(event - events);
}

static void exchange_block(struct dat_lane *lane, struct dat_spare *spare)
{
	struct dat_spare spent = { lane->block, lane->block_capacity };

	lane->block = spare->block;
	lane->block_capacity = spare->capacity;
	*spare = spent;
}

int dat_merge(struct dat_stream *stream, struct tr_event *events, int capacity,
	      struct dat_spare *spare)
{
	int count = emit_tgids(stream, events, capacity);

	if (count || stream->error)
		return count;

	if (stream->top_is_spent) {
		if (spare)
			exchange_block(&((struct dat_track *)stream->heap[0])->lane, spare);
		if (!advance_top(stream, true))
			return 0;
	}
	/* The loop is compiled once for each byte order. */
	return stream->decoder.ftrace->swap ? emit_records(stream, true, events, capacity) :
					      emit_records(stream, false, events, capacity);
}

int dat_lend(void *data, const struct tr_event **events)
{
	struct dat_stream *stream = data;

	if (!stream->relay && ++stream->batches == BATCHES_BEFORE_RELAY)
		stream->relay = dat_relay_new(stream);
	return stream->relay ? dat_relay_lend(stream->relay, events) : 0;
}

int dat_read(void *data, struct tr_event *events, int capacity, GError **error)
{
	struct dat_stream *stream = data;
	int count = stream->relay ? 0 : dat_merge(stream, events, capacity, NULL);

	if (count || !stream->error)
		return count;

	g_propagate_error(error, g_steal_pointer(&stream->error));
	return -1;
}

void *dat_start(void *reader, struct tr_cursor *cursor, uint64_t from_ns, GError **error)
{
	struct dat_stream *stream = g_new0(struct dat_stream, 1);
	struct dat *dat = reader;

	stream->dat = dat;
	stream->cursor = cursor;
	stream->from_start = from_ns <= dat->info->start_ns;
	stream->tracks = g_new0(struct dat_track, dat->sources->len + 1);
	stream->heap = g_new(void *, dat->sources->len + 1);
	stream->ahead = dat_ahead_new(dat);
	ftrace_decoder_init(&stream->decoder, &dat->ftrace, dat->info->kernel);

	for (size_t i = 0; i < dat->sources->len && !stream->error; i++) {
		struct dat_track *track = &stream->tracks[i];

		dat_lane_init(&track->lane, dat, dat_source_at(dat, i), &stream->inflater);
		if (!stream->from_start)
			dat_lane_seek(&track->lane, from_ns);
		track->lane.ahead = stream->ahead;
		track->due_ns = dat->info->start_ns;
		advance(stream, track, true, &stream->error);
		if (!is_finished(track))
			stream->heap[stream->heap_size++] = track;
	}
	if (dat->step_gaps->len) {
		struct dat_track *track = &stream->tracks[dat->sources->len];

		track->due_ns = MAX(g_array_index(dat->step_gaps, struct dat_step_gap, 0).from_ns,
				    dat->info->start_ns);
		track->lane.missed = TR_COUNT_UNKNOWN;
		track->ended = true;
		stream->heap[stream->heap_size++] = track;
	}

	tr_heap_arrange(stream->heap, stream->heap_size, is_before);
	return stream;
}

void dat_stop(void *data)
{
	struct dat_stream *stream = data;

	dat_relay_free(stream->relay);
	for (size_t i = 0; i < stream->dat->sources->len; i++)
		dat_lane_clear(&stream->tracks[i].lane);
	dat_ahead_free(stream->ahead);
	tr_inflater_clear(&stream->inflater);
	ftrace_decoder_clear(&stream->decoder);
	g_clear_error(&stream->error);
	g_free(stream->tracks);
	g_free(stream->heap);
	g_free(stream);
}

const char *dat_get_buffer(void *data, const struct tr_event *event)
{
	const struct dat_stream *stream = data;
	size_t count = stream->dat->sources->len;
	const char *last = dat_source_at(stream->dat, count - 1)->buffer;

	/* The sources are sorted by buffer. */
	if (g_str_equal(dat_source_at(stream->dat, 0)->buffer, last))
		return *last ? last : NULL;

	for (size_t i = 0; i < count; i++) {
		const struct dat_lane *lane = &stream->tracks[i].lane;

		if ((uintptr_t)event->raw - (uintptr_t)lane->block < lane->block_size)
			return *lane->source->buffer ? lane->source->buffer : NULL;
	}
	return NULL;
}

void dat_get_fields(void *data, const struct tr_event *event, struct tr_fields *fields)
{
	ftrace_add_fields(((struct dat_stream *)data)->decoder.ftrace, event, fields);
}

bool dat_read_bound(void *data, const struct tr_event *event, struct tr_binding *binding,
		    struct tr_field *values)
{
	ftrace_read_bound(((struct dat_stream *)data)->decoder.ftrace, event, binding, values);
	return true;
}

void dat_get_frames(void *data, const struct tr_event *event, GArray *frames)
{
	ftrace_add_frames(((struct dat_stream *)data)->decoder.ftrace, event, frames);
}

void dat_append_text(void *data, const struct tr_event *event, GString *out)
{
	struct dat_stream *stream = data;

	/* The kernel's format shows eight frames, however many there are. */
	if (event->kind == TR_EVENT_STACK)
		g_string_append(out, "<stack trace >");
	else if (!ftrace_append_text(&stream->decoder, event, out))
		tr_cursor_append_fields(stream->cursor, event, out);
}
