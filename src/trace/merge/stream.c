/* SPDX-License-Identifier: MIT */
/*
 * One pass over all parts. An event is a copy of its part's: `raw` points to that one, and
 * `raw_size` is the part's number. So a batch ends where a part's does.
 */
#include "trace/merge/merge.h"

struct input {
	const struct merge_part *part;
	struct tr_cursor *cursor;
	const struct tr_event *next, *end; /* the rest of its batch */
	uint64_t next_ns;		   /* on the whole trace's clock */
	bool ended;
};

struct stream {
	const struct merge *merge;
	struct tr_cursor *cursor;
	struct input inputs[];
};

void merge_stop(void *data)
{
	struct stream *stream = data;

	for (size_t i = 0; i < stream->merge->count; i++)
		tr_cursor_free(stream->inputs[i].cursor);
	g_free(stream);
}

void *merge_start(void *reader, struct tr_cursor *cursor, uint64_t from_ns, GError **error)
{
	const struct merge *merge = reader;
	struct stream *stream = g_malloc0(sizeof(*stream) + merge->count * sizeof(struct input));

	stream->merge = merge;
	stream->cursor = cursor;
	for (size_t i = 0; i < merge->count; i++) {
		struct input *input = &stream->inputs[i];

		input->part = &merge->parts[i];
		input->cursor = tr_cursor_new(input->part->trace,
					      input->part->clock.snapshots ? 0 : from_ns,
					      tr_cursor_get_wait(cursor), error);
		if (!input->cursor) {
			merge_stop(stream);
			return NULL;
		}
	}
	return stream;
}

static inline uint64_t convert(const struct input *input, uint64_t ts_ns)
{
	return input->part->clock.snapshots ? tr_clock_convert(&input->part->clock, ts_ns) : ts_ns;
}

/* Wrong snapshots can make a converted clock run backwards. */
static inline void look_at_next(struct input *input)
{
	input->next_ns = MAX(input->next_ns, convert(input, input->next->ts_ns));
}

static bool refill(struct stream *stream, struct input *input, GError **error)
{
	struct tr_batch batch;

	if (!tr_cursor_next_of_origin(stream->cursor, input->cursor, &batch, error))
		return false;

	input->next = batch.events;
	input->end = batch.events + batch.count;
	input->ended = !batch.count;
	if (batch.count)
		look_at_next(input);
	return true;
}

/* Of equal times, the earlier part's comes first. NULL once all have ended. */
static inline struct input *find_earliest(struct stream *stream)
{
	struct input *earliest = NULL;

	for (size_t i = 0; i < stream->merge->count; i++) {
		struct input *input = &stream->inputs[i];

		if (!input->ended && (!earliest || input->next_ns < earliest->next_ns))
			earliest = input;
	}
	return earliest;
}

/* NULL if an earlier part has such events. Some formats declare types on the way. */
static inline const struct tr_event_type *
get_type(const struct stream *stream, const struct input *input, const struct tr_event_type *own)
{
	if (G_LIKELY(own->index < input->part->types->len))
		return input->part->types->pdata[own->index];
	return tr_trace_add_type(stream->merge->trace, own->system, own->name, own->kind,
				 own->kernel_name);
}

/* Whether it is the part whose time the others are confined to. */
static inline bool leads(const struct stream *stream, const struct input *input)
{
	return input == stream->inputs && !stream->merge->list->recorded_apart;
}

/* Outside the first part's time, a sample would make its thread seem to run on unobserved. */
static bool is_kept(const struct stream *stream, const struct tr_event *event)
{
	const struct merge *merge = stream->merge;
	bool names_thread = tr_event_is_derived(event) &&
			    (event->kind == TR_EVENT_THREAD || event->kind == TR_EVENT_PROCESS ||
			     event->kind == TR_EVENT_RENAME);

	if (event->ts_ns >= merge->from_ns)
		return event->ts_ns <= merge->to_ns ||
		       (leads(stream, stream->inputs) && !stream->inputs[0].ended);
	return names_thread || (event->kind == TR_EVENT_GAP && event->gap.end_ns >= merge->from_ns);
}

/* Whether the gap is delivered. If not, it still counts as loss. */
static bool adopt_gap(struct stream *stream, const struct input *input, struct tr_event *event,
		      bool kept)
{
	if (!tr_gap_is_clock_step(&event->gap))
		event->gap.cause = tr_part_get_cause(input->part->listed, event->gap.cause);
	event->gap.end_ns = MAX(convert(input, event->gap.end_ns), event->ts_ns);
	if (kept && (leads(stream, input) || !input->part->only_samples))
		return true;

	tr_cursor_count_gap(stream->cursor, event);
	return false;
}

/* A wait that is left without a length is timed by the first part's switches instead. */
static void cut_to_window(const struct merge *merge, struct tr_event *event)
{
	event->ts_ns = MAX(event->ts_ns, merge->from_ns);
	if (event->kind == TR_EVENT_SAMPLE && event->sample.off_cpu)
		event->sample.period =
			MIN(event->sample.period, merge->to_ns - MIN(merge->to_ns, event->ts_ns));
}

static bool is_repeat(const GPtrArray *repeats, const struct tr_event *event)
{
	for (size_t i = 0; i < repeats->len; i++) {
		const struct tr_part_repeat *repeat = repeats->pdata[i];

		if ((int64_t)event->ts_ns >= repeat->from_ns &&
		    (int64_t)event->ts_ns <= repeat->to_ns && !tr_event_is_derived(event) &&
		    g_str_equal(repeat->event, event->type->kernel_name))
			return true;
	}
	return false;
}

/* Whether the input's next event is one of the whole trace. */
static inline bool take(struct stream *stream, struct input *input, struct tr_event *event)
{
	const struct tr_event *own = input->next;
	bool kept;

	*event = *own;
	event->ts_ns = input->next_ns;
	event->type = get_type(stream, input, own->type);
	event->raw = own;
	event->raw_size = input - stream->inputs;
	event->machine = input->part->machine;
	kept = event->type && (leads(stream, input) || is_kept(stream, event));
	if (G_UNLIKELY(input->part->listed->repeats) && kept)
		kept = !is_repeat(input->part->listed->repeats, event);
	if (G_UNLIKELY(event->kind == TR_EVENT_GAP))
		kept = adopt_gap(stream, input, event, kept);
	if (!leads(stream, input))
		cut_to_window(stream->merge, event);
	return kept;
}

int merge_read(void *data, struct tr_event *events, int capacity, GError **error)
{
	struct stream *stream = data;
	struct input *input = NULL;
	int count = 0;

	do {
		for (size_t i = 0; i < stream->merge->count; i++) {
			input = &stream->inputs[i];
			if (!input->ended && input->next == input->end &&
			    !refill(stream, input, error))
				return -1;
		}
		while (count < capacity && (input = find_earliest(stream))) {
			count += take(stream, input, &events[count]);
			if (++input->next == input->end)
				break;
			look_at_next(input);
		}
	} while (!count && input);
	return count;
}

struct tr_cursor *merge_get_origin(void *data, const struct tr_event *event)
{
	return ((struct stream *)data)->inputs[event->raw_size].cursor;
}
