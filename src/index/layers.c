/* SPDX-License-Identifier: MIT */
/*
 * A summary keeps only the highest peak. So a layer of values has a second sequence with the same
 * chunks, whose peaks are the lowest.
 */
#include "index/layers.h"

#include "index/names.h"

#include <math.h>

#define CHUNK 32
#define MAX_TEXT_BYTES 256

enum { TIME, CONTENT, WRITER, N_FIELDS };

static const struct tr_record_format points = { N_FIELDS, CHUNK }, lows = { 1, CHUNK };

struct draft {
	int64_t key; /* sorts as the index's layers do */
	struct tr_layer layer;
	struct tr_lane_writer lane;
	tr_sequence_writer *points, *lows;
	int64_t last_ns; /* of its latest point, or the end of its latest level */
};

struct tr_layers_writer {
	struct tr_tracker *tracker;
	struct tr_names *names;
	GHashTable *drafts;
	struct draft *recent[256];
	uint64_t handler_kinds, graph_kinds, mark_kinds, deadline_kinds;
	int64_t known_ns[TR_MAX_CPUS]; /* the end of each CPU's latest slice */
	bool has_slices;
};

union bits {
	double value;
	int64_t number;
};

bool tr_track_type_is_graph(const struct tr_track_type *type)
{
	return type->shape == TR_COUNTER || (type->shape == TR_LEVELS && type->unit);
}

int tr_track_type_find_miss_arg(const struct tr_track_type *type)
{
	for (int i = 0; i < TR_MAX_SPAN_ARGS && type->args[i].name; i++) {
		if (g_str_equal(type->args[i].name, "missed"))
			return i;
	}
	return -1;
}

bool tr_span_missed(const struct tr_span *span, uint64_t deadline_ns)
{
	int arg = tr_track_type_find_miss_arg(tr_span_get_type(span));

	if (arg >= 0 && deadline_ns)
		return !span->cut && span->end_ns - span->start_ns > deadline_ns;
	return arg >= 0 && span->args && span->args[arg] == 1;
}

struct tr_row_id tr_row_id_of(const struct tr_span *span)
{
	struct tr_row_id id = { .row = span->row, .kind = span->kind, .place = TR_ON_TRACE };

	if (span->track) {
		id.place = TR_ON_TRACK;
		id.owner = span->track->index;
	} else if (tr_kind_has(span->kind, TR_TRACK_LOG)) {
		return id;
	} else if (!tr_span_is_of_cpu(span)) {
		id.place = TR_ON_THREAD;
		id.owner = span->thread->index;
	} else if (span->cpu >= 0) {
		id.place = TR_ON_CPU;
		id.owner = span->cpu;
	}
	return id;
}

static int64_t key_of(struct tr_row_id id, enum tr_layer_role role)
{
	return (int64_t)role << 60 | tr_row_id_get_key(id);
}

static guint hash_draft(const void *key)
{
	return *(const int64_t *)key * UINT64_C(0x9e3779b97f4a7c15) >> 32;
}

static struct draft *need_draft(tr_layers_writer *writer, struct tr_row_id id,
				enum tr_layer_role role)
{
	int64_t key = key_of(id, role);
	struct draft **recent = &writer->recent[hash_draft(&key) >> 24];

	if (*recent && (*recent)->key == key)
		return *recent;
	*recent = g_hash_table_lookup(writer->drafts, &key);
	if (!*recent) {
		*recent = g_new0(struct draft, 1);
		(*recent)->key = key;
		(*recent)->layer.id = id;
		(*recent)->layer.role = role;
		g_hash_table_add(writer->drafts, *recent);
	}
	return *recent;
}

static struct draft *need_draft_of(tr_layers_writer *writer, const struct tr_span *span,
				   enum tr_layer_role role)
{
	struct tr_row_id id = tr_row_id_of(span);

	/* The index numbers the tracks of all machines together. */
	if (span->track)
		id.owner = tr_names_add_track(writer->names, span->track);
	return need_draft(writer, id, role);
}

tr_layers_writer *tr_layers_writer_new(struct tr_tracker *tracker, struct tr_names *names)
{
	tr_layers_writer *writer = g_new0(tr_layers_writer, 1);

	writer->tracker = tracker;
	writer->names = names;
	writer->drafts = g_hash_table_new_full(hash_draft, g_int64_equal, g_free, NULL);
	writer->handler_kinds = tr_kinds_with(TR_TRACK_HANDLER);
	for (unsigned int kind = 0; tr_kinds[kind]; kind++) {
		const struct tr_track_type *type = tr_kinds[kind];

		if (tr_track_type_is_graph(type))
			writer->graph_kinds |= TR_BIT(kind);
		if (type->shape == TR_INSTANTS && (type->row_title || type->flags & TR_TRACK_LOG))
			writer->mark_kinds |= TR_BIT(kind);
		if (tr_track_type_find_miss_arg(type) >= 0)
			writer->deadline_kinds |= TR_BIT(kind);
	}
	return writer;
}

static void add_interval(tr_layers_writer *writer, struct draft *draft, uint64_t from_ns,
			 uint64_t to_ns, uint32_t label)
{
	tr_lane_append(&draft->lane, writer->names->file,
		       (struct tr_interval){ tr_time_of(from_ns), tr_time_of(to_ns), .label = label,
					     .cpu = TR_NO_CPU, .prio = TR_NO_PRIO,
					     .activity = TR_ACTIVITY_RUNNING },
		       TR_ACTIVITY_NOTHING);
}

static void add_point(tr_layers_writer *writer, struct draft *draft, uint64_t ts_ns,
		      int64_t content, const struct tr_thread *thread, struct tr_weight weight)
{
	if (!draft->points)
		draft->points = tr_sequence_writer_new(writer->names->file, &points, 0);
	draft->last_ns = MAX(draft->last_ns, tr_time_of(ts_ns));
	tr_sequence_append(draft->points,
			   (int64_t[]){ draft->last_ns, content, thread ? thread->index + 1 : 0 },
			   &weight);
}

/* Its peak is a number that sorts as the values do, or the other way round. */
static struct tr_weight weigh(double value, bool lowest)
{
	int64_t bits = (union bits){ .value = value }.number;
	int64_t rank = bits < 0 ? bits ^ INT64_MAX : bits;

	return isfinite(value) ? (struct tr_weight){ 0, lowest ? ~rank : rank, bits } :
				 TR_NO_WEIGHT;
}

static void add_value(tr_layers_writer *writer, struct draft *draft, uint64_t ts_ns, double value,
		      const struct tr_thread *thread)
{
	struct tr_weight low = weigh(value, true);

	add_point(writer, draft, ts_ns, (union bits){ .value = value }.number, thread,
		  weigh(value, false));
	if (!draft->lows)
		draft->lows = tr_sequence_writer_new(writer->names->file, &lows, 0);
	tr_sequence_append(draft->lows, (int64_t[]){ 0 }, &low);
}

static void add_to_graph(tr_layers_writer *writer, const struct tr_span *span)
{
	struct draft *draft = need_draft_of(writer, span, TR_LAYER_VALUES);

	if (tr_span_get_type(span)->shape == TR_COUNTER) {
		add_value(writer, draft, span->start_ns, span->value, span->thread);
		return;
	}
	if (draft->points && draft->last_ns < tr_time_of(span->start_ns))
		add_value(writer, draft, draft->last_ns, NAN, NULL);
	add_value(writer, draft, span->start_ns, (double)span->id, span->thread);
	draft->last_ns = MAX(draft->last_ns, tr_time_of(span->end_ns));
}

/* Gives the offset of the text, or 0. Marks can all differ, so their texts get no numbers. */
static int64_t write_text(tr_layers_writer *writer, struct tr_str given)
{
	size_t size = MIN(tr_str_len(given), MAX_TEXT_BYTES);
	char text[MAX_TEXT_BYTES + 1];

	if (!size)
		return 0;
	memcpy(text, given.data, size);
	text[size] = '\0';
	g_strstrip(text);
	return (int64_t)tr_index_write_bytes(writer->names->file, text, strlen(text) + 1);
}

static void note_known(tr_layers_writer *writer, int cpu, uint64_t from_ns, uint64_t to_ns)
{
	uint64_t known_ns =
		writer->known_ns[cpu] ?: (int64_t)tr_tracker_get_facts(writer->tracker)->first_ns;
	struct tr_row_id id = { .owner = cpu, .kind = TR_SPAN_CPU, .place = TR_ON_CPU };

	if (G_UNLIKELY(known_ns < from_ns))
		add_interval(writer, need_draft(writer, id, TR_LAYER_UNKNOWN), known_ns, from_ns,
			     0);
	writer->known_ns[cpu] = tr_time_of(MAX(known_ns, to_ns));
}

void tr_layers_add_span(tr_layers_writer *writer, const struct tr_span *span)
{
	uint64_t kind = TR_BIT(span->kind);

	if (span->kind == TR_SPAN_CPU && span->cpu >= 0) {
		note_known(writer, span->cpu, span->start_ns, span->end_ns);
		writer->has_slices = true;
	} else if (kind & writer->handler_kinds) {
		add_interval(writer, need_draft_of(writer, span, TR_LAYER_HANDLERS), span->start_ns,
			     span->end_ns, tr_names_add_label(writer->names, span));
	} else if (kind & writer->graph_kinds) {
		add_to_graph(writer, span);
	} else if (kind & writer->mark_kinds) {
		add_point(writer, need_draft_of(writer, span, TR_LAYER_MARKS), span->start_ns,
			  write_text(writer, tr_str_of(span->name ?: "")), span->thread,
			  TR_NO_WEIGHT);
	} else if (kind & writer->deadline_kinds && tr_span_missed(span, 0)) {
		add_interval(writer, need_draft_of(writer, span, TR_LAYER_MISSES), span->start_ns,
			     span->end_ns, 0);
	}
}

/* Such a marker shows as a section or a counter: "B|412|draw", "E". */
static bool is_drawn_otherwise(struct tr_str marker)
{
	const char *text = marker.data;
	size_t length = tr_str_len(marker), at = 2;

	if (length && text[0] == 'E' && (length == 1 || text[1] == '|' || text[1] == '\n'))
		return true;
	if (length < 3 || !strchr("BSFGHC", text[0]) || text[1] != '|')
		return false;
	while (at < length && (g_ascii_isdigit(text[at]) || text[at] == '-'))
		at++;
	return at < length && text[at] == '|';
}

static void add_user_event(tr_layers_writer *writer, const struct tr_event *event,
			   const struct tr_thread *thread)
{
	struct tr_row_id id = { .kind = TR_ROW_USER, .place = TR_ON_TRACE };
	int64_t text;

	if (event->kind == TR_EVENT_USER) {
		uint32_t name = tr_names_add_name(writer->names, event->type->name);

		text = g_array_index(writer->names->offsets, int64_t, name);
	} else if (is_drawn_otherwise(event->marker.text)) {
		return;
	} else {
		text = write_text(writer, event->marker.text);
	}
	add_point(writer, need_draft(writer, id, TR_LAYER_MARKS), event->ts_ns, text, thread,
		  TR_NO_WEIGHT);
	if (!thread || !thread->tid)
		return;
	id.place = TR_ON_THREAD;
	id.owner = thread->index;
	add_point(writer, need_draft(writer, id, TR_LAYER_MARKS), event->ts_ns, text, thread,
		  TR_NO_WEIGHT);
}

void tr_layers_add_event(tr_layers_writer *writer, const struct tr_event *event,
			 const struct tr_thread *thread)
{
	if (event->kind == TR_EVENT_MARKER || event->kind == TR_EVENT_USER) {
		add_user_event(writer, event, thread);
	} else if (!writer->has_slices && !tr_event_is_derived(event) &&
		   !g_str_equal(event->type->name, TR_LOG_EVENT) &&
		   !g_str_equal(event->type->name, TR_APP_LOG_EVENT)) {
		struct tr_row_id id = { MAX(event->cpu, 0), 0, TR_ROW_EVENT,
					event->cpu < 0 ? TR_ON_TRACE : TR_ON_CPU };

		add_point(writer, need_draft(writer, id, TR_LAYER_MARKS), event->ts_ns, 0, NULL,
			  TR_NO_WEIGHT);
	}
}

static int compare_drafts(const void *left, const void *right)
{
	const struct draft *a = left, *b = right;

	return (a->key > b->key) - (a->key < b->key);
}

void tr_layers_finish(tr_layers_writer *writer, struct tr_index_layout *layout)
{
	const struct tr_tracker_facts *facts = tr_tracker_get_facts(writer->tracker);
	g_autoptr(GArray) layers = g_array_new(false, false, sizeof(struct tr_layer));
	g_autoptr(GList) sorted = NULL;

	for (unsigned int cpu = 0; writer->has_slices && cpu < facts->cpus; cpu++)
		note_known(writer, (int)cpu, facts->last_ns, facts->last_ns);

	sorted = g_list_sort(g_hash_table_get_keys(writer->drafts), compare_drafts);
	for (GList *item = sorted; item; item = item->next) {
		struct draft *draft = item->data;
		struct tr_layer *layer = &draft->layer;

		if (layer->role == TR_LAYER_VALUES && tr_kinds[layer->id.kind]->shape == TR_LEVELS)
			add_value(writer, draft, draft->last_ns, NAN, NULL);
		layer->lane = tr_lane_finish(&draft->lane);
		layer->points = tr_sequence_finish(&draft->points);
		layer->lows = tr_sequence_finish(&draft->lows);
		/* A CPU's events are drawn only for want of its threads. */
		if (layer->id.kind != TR_ROW_EVENT || !writer->has_slices)
			g_array_append_val(layers, *layer);
	}
	layout->layers = tr_table_write(writer->names->file, layers);
	g_hash_table_unref(writer->drafts);
	g_free(writer);
}

size_t tr_index_get_layers(const tr_index *index, const struct tr_layer **layers)
{
	*layers = (const struct tr_layer *)(index->file + index->layout->layers.offset);
	return index->layout->layers.count;
}

static int compare_with_layer(const void *key, const void *item)
{
	const struct tr_layer *layer = item;
	int64_t wanted = *(const int64_t *)key, own = key_of(layer->id, layer->role);

	return (wanted > own) - (wanted < own);
}

const struct tr_layer *tr_index_find_layer(const tr_index *index, struct tr_row_id id,
					   enum tr_layer_role role)
{
	const struct tr_layer *layers;
	size_t count = tr_index_get_layers(index, &layers);
	int64_t key = key_of(id, role);

	return bsearch(&key, layers, count, sizeof(*layers), compare_with_layer);
}

struct tr_point_reader tr_points_open(const tr_index *index, const struct tr_layer *layer)
{
	return (struct tr_point_reader){ layer,
					 .scan.view = { index->file, &layer->points, &points } };
}

static const int64_t *get_record(struct tr_point_reader *reader, uint64_t place)
{
	g_assert(place < reader->layer->points.count);
	if (!reader->next || place + 1 < reader->next || place / CHUNK != reader->scan.chunk) {
		tr_sequence_seek(&reader->scan, reader->scan.view, place / CHUNK);
		reader->next = place - place % CHUNK;
	}
	for (; reader->next <= place; reader->next++)
		tr_sequence_next(&reader->scan);
	return reader->scan.record;
}

struct tr_point tr_points_get(struct tr_point_reader *reader, uint64_t place)
{
	const int64_t *record = get_record(reader, place);
	struct tr_point point = { record[TIME], NAN, "", record[WRITER] - 1 };

	if (reader->layer->role == TR_LAYER_VALUES)
		point.value = (union bits){ .number = record[CONTENT] }.value;
	else if (record[CONTENT])
		point.text = (const char *)reader->scan.view.file + record[CONTENT];
	return point;
}

uint64_t tr_points_find(struct tr_point_reader *reader, int64_t ts_ns)
{
	uint64_t count = reader->layer->points.count;
	uint64_t place = tr_sequence_find_chunk(reader->scan.view, ts_ns - 1) * CHUNK;

	if (reader->next && reader->scan.record[TIME] < ts_ns)
		place = MAX(place, reader->next);
	while (place < count && get_record(reader, place)[TIME] < ts_ns)
		place++;
	return MIN(place, count);
}

void tr_points_get_extremes(struct tr_point_reader *reader, uint64_t first, uint64_t last,
			    double *low, double *high)
{
	struct tr_sequence_view of_highs = reader->scan.view;
	struct tr_sequence_view of_lows = { of_highs.file, &reader->layer->lows, &lows };
	struct tr_weight lowest = TR_NO_WEIGHT, highest = TR_NO_WEIGHT;

	while (first < last) {
		double value;

		if (first % CHUNK == 0 && last - first >= CHUNK) {
			tr_weight_add(&lowest,
				      tr_sequence_weigh(of_lows, first / CHUNK, last / CHUNK));
			tr_weight_add(&highest,
				      tr_sequence_weigh(of_highs, first / CHUNK, last / CHUNK));
			first = last - last % CHUNK;
			continue;
		}
		value = tr_points_get(reader, first++).value;
		tr_weight_add(&lowest, weigh(value, true));
		tr_weight_add(&highest, weigh(value, false));
	}
	*low = lowest.peak == TR_NO_PEAK ? NAN : (union bits){ .number = lowest.tag }.value;
	*high = highest.peak == TR_NO_PEAK ? NAN : (union bits){ .number = highest.tag }.value;
}
