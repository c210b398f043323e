/* SPDX-License-Identifier: MIT */
/* The one pass over each machine that writes an index. */
#include "index/build.h"

#include "index/layers.h"
#include "index/moments.h"
#include "index/packets.h"
#include "index/sched.h"
#include "index/spans.h"
#include "trace/machines.h"
#include "trace/user-loss.h"

#define MAX_MARKER_BYTES 256
#define MAX_GAPS (1 << 20)

/* A new member that is a pointer needs to be saved in a table. */
G_STATIC_ASSERT(sizeof(void *) != 8 || sizeof(struct tr_tracker_facts) == 96);

struct row_writer {
	int64_t key; /* sorts as the index's rows do */
	struct tr_row row;
	struct tr_lane_writer lane;
};

struct builder {
	struct tr_tracker *tracker;
	struct tr_names names;
	struct tr_sched_lanes *sched;
	tr_layers_writer *layers;
	struct tr_span_writer spans;
	tr_sequence_writer *markers;
	tr_packet_writer *packets; /* NULL if there is one machine */
	GHashTable *rows;	   /* struct row_writer, by its key */
	GArray *gaps;
	uint64_t sched_kinds, row_kinds;
	struct tr_index_layout layout;
};

static struct row_writer *get_row(struct builder *builder, const struct tr_span *span)
{
	struct row_writer wanted = { .row = { .place = TR_ON_CPU,
					      .owner = span->cpu,
					      .kind = span->kind,
					      .row = span->row } };
	struct row_writer *found;

	if (span->track) {
		wanted.row.place = TR_ON_TRACK;
		wanted.row.owner = tr_names_add_track(&builder->names, span->track);
	} else if (!tr_span_is_of_cpu(span)) {
		wanted.row.place = TR_ON_THREAD;
		wanted.row.owner = tr_names_add_thread(&builder->names, span->thread);
	}
	wanted.key = (int64_t)wanted.row.place << 56 | (int64_t)wanted.row.owner << 24 |
		     span->kind << 16 | span->row;
	found = g_hash_table_lookup(builder->rows, &wanted);
	if (!found) {
		found = g_memdup2(&wanted, sizeof(wanted));
		g_hash_table_add(builder->rows, found);
	}
	return found;
}

static void add_to_row(struct builder *builder, const struct tr_span *span)
{
	struct tr_interval interval = { tr_time_of(span->start_ns),
					tr_time_of(span->end_ns),
					.label = tr_names_add_label(&builder->names, span),
					.cpu = TR_NO_CPU,
					.prio = TR_NO_PRIO,
					.activity = TR_ACTIVITY_RUNNING };
	struct row_writer *writer;

	if (span->cpu < 0 && tr_span_is_of_cpu(span))
		return;

	writer = get_row(builder, span);
	if (tr_span_get_type(span)->shape == TR_LEVELS)
		interval.level = CLAMP(span->id, 0, UINT32_MAX);
	writer->row.highest_level = MAX(writer->row.highest_level, interval.level);
	tr_lane_append(&writer->lane, builder->names.file, interval, TR_ACTIVITY_NOTHING);
}

static void on_span(void *data, const struct tr_span *span)
{
	struct builder *builder = data;
	const struct tr_event *event = tr_tracker_get_event(builder->tracker);

	tr_spans_append(&builder->spans, &builder->names, span, event ? event->ts_ns : 0);
	tr_layers_add_span(builder->layers, span);
	if (builder->sched_kinds & TR_BIT(span->kind))
		tr_sched_lanes_add_span(builder->sched, span);
	else if (builder->row_kinds & TR_BIT(span->kind))
		add_to_row(builder, span);
}

static void on_marker(struct builder *builder, const struct tr_event *event,
		      const struct tr_thread *thread)
{
	struct tr_str given =
		event->kind == TR_EVENT_MARKER ? event->marker.text : tr_str_of(event->type->name);
	size_t size = MIN(tr_str_len(given), MAX_MARKER_BYTES);
	char text[MAX_MARKER_BYTES + 1];

	if (!size)
		return;
	memcpy(text, given.data, size);
	text[size] = '\0';
	tr_markers_append(&builder->markers, builder->names.file, tr_time_of(event->ts_ns),
			  g_strstrip(text), tr_names_add_thread(&builder->names, thread));
}

static void on_gap(struct builder *builder, const struct tr_event *event)
{
	struct tr_index_gap gap = { tr_time_of(event->ts_ns),
				    tr_time_of(event->gap.end_ns),
				    event->cpu,
				    tr_names_add_name(&builder->names, event->gap.cause),
				    tr_cause_is_user(event->gap.cause),
				    tr_gap_is_clock_step(&event->gap) };
	struct tr_index_gap *last;

	if (builder->gaps->len < MAX_GAPS) {
		g_array_append_val(builder->gaps, gap);
		return;
	}

	last = &g_array_index(builder->gaps, struct tr_index_gap, MAX_GAPS - 1);
	last->to_ns = MAX(last->to_ns, gap.to_ns);
	last->cpu = last->cpu == gap.cpu ? gap.cpu : TR_NO_CPU;
	last->user_only &= gap.user_only;
	last->clock_step &= gap.clock_step;
}

static void on_event(void *data, struct tr_cursor *cursor, const struct tr_event *event,
		     const struct tr_thread *thread)
{
	struct builder *builder = data;

	tr_sched_lanes_add_event(builder->sched, cursor, event, thread);
	tr_layers_add_event(builder->layers, event, thread);
	if (event->kind == TR_EVENT_WAKING)
		builder->layout.knows_context |= event->context != TR_IN_UNKNOWN;
	else if (event->kind == TR_EVENT_MARKER || event->kind == TR_EVENT_USER)
		on_marker(builder, event, thread);
	else if (event->kind == TR_EVENT_GAP)
		on_gap(builder, event);
	else if (builder->packets && event->kind == TR_EVENT_OTHER)
		tr_packet_writer_add(builder->packets, cursor, event, thread);
}

static bool on_batch(void *data, struct tr_cursor *cursor, const struct tr_batch *batch)
{
	return !tr_index_writer_get_errno(((struct builder *)data)->names.file);
}

static guint hash_row(const void *data)
{
	return ((const struct row_writer *)data)->key * UINT64_C(0x9e3779b97f4a7c15) >> 32;
}

static int compare_rows(const void *left, const void *right)
{
	const struct row_writer *a = left, *b = right;

	return (a->key > b->key) - (a->key < b->key);
}

static void finish_rows(struct builder *builder)
{
	g_autoptr(GList) sorted = g_list_sort(g_hash_table_get_keys(builder->rows), compare_rows);
	g_autoptr(GArray) rows = g_array_new(false, false, sizeof(struct tr_row));

	for (GList *item = sorted; item; item = item->next) {
		struct row_writer *writer = item->data;

		writer->row.lane = tr_lane_finish(&writer->lane);
		if (tr_lane_count(&writer->row.lane))
			g_array_append_val(rows, writer->row);
	}
	builder->layout.rows = tr_table_write(builder->names.file, rows);
}

static void finish_facts(struct builder *builder)
{
	const struct tr_tracker_facts *facts = tr_tracker_get_facts(builder->tracker);
	g_autoptr(GArray) losses = g_array_new(false, false, sizeof(struct tr_saved_loss));
	g_autoptr(GArray) notes = g_array_new(false, false, sizeof(uint32_t));
	struct tr_index_layout *layout = &builder->layout;
	tr_index_writer *file = builder->names.file;

	layout->facts = *facts;
	layout->loss = *facts->loss;
	layout->partial = tr_names_add_text(&builder->names, facts->partial);
	for (size_t i = 0; i < tr_loss_count_details(facts->loss); i++) {
		struct tr_saved_loss saved = { *tr_loss_get_detail(facts->loss, i), 0 };

		saved.cause = tr_names_add_text(&builder->names, saved.detail.cause);
		g_array_append_val(losses, saved);
	}
	for (unsigned int i = 0; i < facts->notes->len; i++) {
		uint32_t note = tr_names_add_text(&builder->names, facts->notes->pdata[i]);

		g_array_append_val(notes, note);
	}
	layout->notes = tr_table_write(file, notes);
	layout->losses = tr_table_write(file, losses);
	layout->gaps = tr_table_write(file, builder->gaps);
	layout->cpu_events.count =
		MIN(MAX(facts->cpus, tr_trace_get_info(builder->names.trace)->cpus), TR_MAX_CPUS) -
		TR_NO_CPU;
	layout->cpu_events.offset =
		tr_index_write_structs(file, facts->cpu_events + TR_NO_CPU,
				       layout->cpu_events.count * sizeof(struct tr_cpu_events));
	tr_names_finish_machine(&builder->names, layout);
}

static bool run(struct builder *builder, struct tr_cursor *cursor, GError **error)
{
	const struct tr_sink sink = { .data = builder,
				      .spans = TR_ALL_KINDS,
				      .all_cut_spans = true,
				      .span = on_span,
				      .events = TR_ALL_KINDS,
				      .event = on_event,
				      .batch = on_batch };
	bool was_read;

	builder->sched_kinds = TR_BIT(TR_SPAN_CPU) | TR_BIT(TR_SPAN_STATE) |
			       TR_BIT(TR_SPAN_WAKEUP) | tr_kinds_with(TR_TRACK_HANDLER);
	builder->row_kinds = (tr_kinds_of_shape(TR_SLICES) | tr_kinds_of_shape(TR_LEVELS)) &
			     ~tr_kinds_with(TR_TRACK_FLOW);
	builder->sched = tr_sched_lanes_new(builder->tracker, &builder->names);
	builder->layers = tr_layers_writer_new(builder->tracker, &builder->names);
	tr_tracker_add_sink(builder->tracker, &sink);
	was_read = tr_tracker_run(builder->tracker, cursor, error);

	/* Finishing also frees them, so it follows a failure too. */
	tr_sched_lanes_finish(builder->sched, &builder->layout);
	finish_rows(builder);
	tr_layers_finish(builder->layers, &builder->layout);
	builder->layout.markers = tr_sequence_finish(&builder->markers);
	builder->layout.packets = tr_packet_writer_finish(builder->packets);
	for (unsigned int kind = 0; tr_kinds[kind]; kind++)
		builder->layout.spans[kind] = tr_sequence_finish(&builder->spans.kinds[kind]);
	if (was_read)
		finish_facts(builder);
	return was_read;
}

static bool add_machine(struct builder *builder, struct tr_trace *whole, unsigned int machine,
			const struct tr_wait *wait, GError **error)
{
	struct tr_trace *trace = tr_trace_get_machine(whole, machine);
	g_autoptr(tr_cursor) cursor = tr_cursor_new(trace, 0, wait, error);
	g_autoptr(tr_tracker) tracker = tr_tracker_new(trace, NULL);
	g_autoptr(GHashTable) rows = g_hash_table_new_full(hash_row, g_int64_equal, g_free, NULL);
	g_autoptr(GArray) gaps = g_array_new(false, false, sizeof(struct tr_index_gap));

	if (!cursor)
		return false;

	builder->tracker = tracker;
	builder->rows = rows;
	builder->gaps = gaps;
	builder->spans = (struct tr_span_writer){ 0 };
	builder->layout = (struct tr_index_layout){ 0 };
	builder->packets = trace == whole ? NULL : tr_packet_writer_new(&builder->names);
	tr_names_start_machine(&builder->names, trace, machine);
	return run(builder, cursor, error);
}

bool tr_index_build(struct tr_trace *trace, tr_index_writer *file, const struct tr_wait *wait,
		    GError **error)
{
	unsigned int count = tr_trace_count_machines(trace);
	g_autofree struct tr_index_layout *layouts = g_new(struct tr_index_layout, count);
	g_autofree struct builder *builder = g_new0(struct builder, 1);
	bool was_read = true;

	tr_names_init(&builder->names, file);
	for (unsigned int i = 0; was_read && i < count; i++) {
		was_read = add_machine(builder, trace, i, wait, error);
		layouts[i] = builder->layout;
	}
	if (was_read) {
		tr_names_finish(&builder->names, layouts, count);
		tr_index_write_structs(file, layouts, count * sizeof(*layouts));
	}
	tr_names_clear(&builder->names);
	return was_read;
}
