/* SPDX-License-Identifier: MIT */
/* Which rows there are, and what they are called. */
#include "query/timeline/rows.h"

#include <inttypes.h>

static const char *const place_names[] = { [TR_ON_CPU] = "cpu",
					   [TR_ON_THREAD] = "thread",
					   [TR_ON_TRACK] = "named",
					   [TR_ON_TRACE] = "trace" };

const char *tr_row_get_kind_name(struct tr_row_id id)
{
	if (id.kind >= TR_MAX_TRACK_TYPES)
		return id.kind == TR_ROW_USER ? "user_event" : "event";
	return tr_kinds[id.kind] ? tr_kinds[id.kind]->name : NULL;
}

const char *tr_row_get_place_name(struct tr_row_id id)
{
	return place_names[id.place];
}

void tr_row_append_name(GString *out, struct tr_row_id id)
{
	g_string_append_printf(out, "\"%s/%s/%" PRIu32 "/%u\"", tr_row_get_kind_name(id),
			       place_names[id.place], id.owner, id.row);
}

bool tr_row_parse(const tr_index *index, const char *text, struct tr_row_id *id, GError **error)
{
	g_auto(GStrv) parts = g_strsplit(text, "/", 5);
	guint64 owner, row;

	if (g_strv_length(parts) == 4 &&
	    g_ascii_string_to_unsigned(parts[2], 10, 0, UINT32_MAX, &owner, NULL) &&
	    g_ascii_string_to_unsigned(parts[3], 10, 0, UINT16_MAX, &row, NULL)) {
		*id = (struct tr_row_id){ .owner = owner, .row = row };
		while (id->kind < TR_N_ROW_KINDS && g_strcmp0(tr_row_get_kind_name(*id), parts[0]))
			id->kind++;
		while (id->place <= TR_ON_TRACE && !g_str_equal(place_names[id->place], parts[1]))
			id->place++;
		if (id->kind < TR_N_ROW_KINDS && id->place <= TR_ON_TRACE &&
		    (id->place != TR_ON_THREAD ||
		     owner < tr_threads_get_count(index->facts.threads)))
			return true;
	}
	tr_fail(error, TR_ERROR_NOT_FOUND, "the trace has no row '%.80s'", text);
	return tr_remedy(error, "give an id from the tracks of trace.overview");
}

const struct tr_lane *tr_row_get_lane(const tr_index *index, struct tr_row_id id)
{
	uint32_t owner = id.place == TR_ON_THREAD ? index->thread_actors[id.owner] : id.owner;
	const struct tr_layer *handlers = tr_index_find_layer(index, id, TR_LAYER_HANDLERS);
	const struct tr_row *rows;

	if (handlers)
		return &handlers->lane;
	if (id.kind == TR_SPAN_CPU && id.place == TR_ON_CPU && !id.row)
		return owner < index->n_cpus ? &index->cpus[owner].tasks : NULL;
	if (id.kind == TR_SPAN_STATE && id.place == TR_ON_THREAD && !id.row)
		return &index->actors[owner].lane;
	if (id.place == TR_ON_TRACE || tr_row_get_points(index, id))
		return NULL;
	for (size_t i = tr_index_get_rows(index, id.place, owner, &rows); i--;) {
		if (rows[i].kind == id.kind && rows[i].row == id.row)
			return &rows[i].lane;
	}
	return NULL;
}

const struct tr_layer *tr_row_get_points(const tr_index *index, struct tr_row_id id)
{
	return tr_index_find_layer(index, id, TR_LAYER_VALUES) ?:
		       tr_index_find_layer(index, id, TR_LAYER_MARKS);
}

int64_t tr_row_get_start(const tr_index *index, tr_lane_reader *reader, struct tr_row_id id)
{
	const struct tr_lane *lane = tr_row_get_lane(index, id);
	const struct tr_layer *unknown;
	struct tr_interval first;

	if (id.kind > TR_SPAN_STATE || !lane || !tr_lane_count(lane))
		return 0;
	first = tr_lane_get(reader, lane, 0);
	if (first.activity != TR_ACTIVITY_RUNNING)
		return 0;
	unknown = tr_index_find_layer(index,
				      (struct tr_row_id){ first.cpu, 0, TR_SPAN_CPU, TR_ON_CPU },
				      TR_LAYER_UNKNOWN);
	return unknown && tr_lane_get_busy_ns(reader, &unknown->lane, first.start_ns,
					      first.end_ns) ?
		       first.end_ns :
		       0;
}

struct listing {
	const tr_index *index;
	tr_lane_reader *reader;
	int64_t from_ns, to_ns;
	GArray *ids;
};

static bool touches(const struct listing *listing, const struct tr_lane *lane)
{
	return tr_lane_get_busy_ns(listing->reader, lane, listing->from_ns, listing->to_ns + 1);
}

/* A thread that only slept has no row. */
static bool was_awake(const struct listing *listing, const struct tr_lane *lane)
{
	uint64_t place = tr_lane_find(listing->reader, lane, listing->from_ns);

	for (; place < tr_lane_count(lane); place++) {
		struct tr_interval interval = tr_lane_get(listing->reader, lane, place);

		if (interval.start_ns > listing->to_ns)
			break;
		if (interval.activity >= TR_ACTIVITY_RUNNING &&
		    interval.activity != TR_ACTIVITY_SLEEPING &&
		    interval.activity != TR_ACTIVITY_STOPPED)
			return true;
	}
	return false;
}

static void list_modules_rows(const struct listing *listing, const struct tr_row *rows,
			      size_t count, int64_t thread)
{
	for (const struct tr_row *row = rows; row < rows + count; row++) {
		const struct tr_track_type *type = tr_kinds[row->kind];
		struct tr_row_id id = { thread < 0 ? row->owner : thread, row->row, row->kind,
					row->place };

		if ((row->place == TR_ON_THREAD) == (thread >= 0) && type->row_title &&
		    !tr_track_type_is_graph(type) && touches(listing, &row->lane))
			g_array_append_val(listing->ids, id);
	}
}

static void list_thread(const struct listing *listing, uint32_t thread)
{
	uint32_t actor = listing->index->thread_actors[thread];
	const struct tr_lane *lane = &listing->index->actors[actor].lane;
	struct tr_row_id id = { thread, 0, TR_SPAN_STATE, TR_ON_THREAD };
	const struct tr_row *rows;
	size_t count = tr_index_get_rows(listing->index, TR_ON_THREAD, actor, &rows);
	unsigned int before = listing->ids->len;

	list_modules_rows(listing, rows, count, thread);
	if (tr_lane_count(lane) && (listing->ids->len > before || was_awake(listing, lane)))
		g_array_append_val(listing->ids, id);
}

static bool layer_has_row(const struct listing *listing, const struct tr_layer *layer)
{
	struct tr_point_reader reader = tr_points_open(listing->index, layer);
	uint64_t first;

	if (layer->role == TR_LAYER_HANDLERS)
		return tr_kinds[layer->id.kind]->row_title && touches(listing, &layer->lane);
	/* A value from before still holds. */
	first = layer->role == TR_LAYER_MARKS ? tr_points_find(&reader, listing->from_ns) : 0;
	return first < layer->points.count &&
	       tr_points_get(&reader, first).ts_ns <= listing->to_ns &&
	       (layer->role == TR_LAYER_MARKS || tr_kinds[layer->id.kind]->row_title);
}

GArray *tr_rows_list_new(const tr_index *index, int64_t from_ns, int64_t to_ns)
{
	g_autoptr(tr_lane_reader) reader = tr_lane_reader_new(index->file);
	const struct listing listing = { index, reader, from_ns, to_ns,
					 g_array_new(false, false, sizeof(struct tr_row_id)) };
	const struct tr_layer *layers;
	size_t n_layers = tr_index_get_layers(index, &layers);

	for (uint32_t cpu = 0; cpu < index->n_cpus; cpu++) {
		struct tr_row_id id = { cpu, 0, TR_SPAN_CPU, TR_ON_CPU };

		if (tr_lane_count(&index->cpus[cpu].tasks) ||
		    tr_index_find_layer(index, id, TR_LAYER_UNKNOWN))
			g_array_append_val(listing.ids, id);
	}
	for (uint32_t thread = 1; thread < tr_threads_get_count(index->facts.threads); thread++)
		list_thread(&listing, thread);
	list_modules_rows(&listing, index->rows, index->n_rows, -1);
	for (const struct tr_layer *layer = layers; layer < layers + n_layers; layer++) {
		if (layer_has_row(&listing, layer))
			g_array_append_val(listing.ids, layer->id);
	}
	return listing.ids;
}
