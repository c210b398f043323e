/* SPDX-License-Identifier: MIT */
/* Draws a row as lists of numbers, in which each time counts from the one before. */
#include "analysis/labels.h"
#include "query/json-text.h"
#include "query/timeline/rows.h"
#include "query/timeline/slicer.h"

#include <math.h>

#define MAX_WAKERS_INTERVALS 400 /* among more, there are too many wakeups to follow */

tr_canvas *tr_canvas_new(const tr_index *index, int64_t from_ns, int64_t to_ns, unsigned int width)
{
	tr_canvas *canvas = g_new(tr_canvas, 1);

	*canvas = (tr_canvas){ .index = index,
			       .from_ns = from_ns,
			       .to_ns = to_ns,
			       .pixel_ns = tr_get_pixel_ns(from_ns, to_ns, width),
			       .labels = json_object_new_array(),
			       .label_places = g_hash_table_new(NULL, NULL),
			       .threads = g_new0(uint32_t, index->n_actors),
			       .reader = tr_lane_reader_new(index->file) };
	for (uint32_t i = 0; i < tr_threads_get_count(index->facts.threads); i++)
		canvas->threads[index->thread_actors[i]] = i + 1;
	return canvas;
}

void tr_canvas_free(tr_canvas *canvas)
{
	if (!canvas)
		return;
	json_object_put(canvas->labels);
	g_hash_table_unref(canvas->label_places);
	g_free(canvas->threads);
	tr_lane_reader_free(canvas->reader);
	g_free(canvas);
}

static int64_t add_label(tr_canvas *canvas, const void *key, const char *text)
{
	size_t place = GPOINTER_TO_SIZE(g_hash_table_lookup(canvas->label_places, key));

	if (!place) {
		tr_json_push_string(canvas->labels, text ?: "");
		place = tr_json_length(canvas->labels);
		g_hash_table_insert(canvas->label_places, (void *)key, GSIZE_TO_POINTER(place));
	}
	return (int64_t)place - 1;
}

static int64_t value_of(tr_canvas *canvas, struct tr_row_id id, struct tr_lane_summary summary)
{
	const char *text;

	if (id.kind == TR_SPAN_CPU)
		return (int64_t)canvas->threads[summary.actor] - 1;
	if (id.kind == TR_SPAN_STATE)
		return summary.activity;
	text = tr_index_get_string(canvas->index, summary.actor);
	return add_label(canvas, text, text);
}

static struct tr_slicer start_slicer(const tr_canvas *canvas, const struct tr_lane *lane,
				     int64_t from_ns)
{
	return tr_slicer_start(canvas->reader, lane, MAX(from_ns, canvas->from_ns), canvas->to_ns,
			       canvas->pixel_ns);
}

static void draw_slices(tr_canvas *canvas, struct tr_row_id id, const struct tr_lane *lane,
			GString *out)
{
	struct tr_slicer slicer =
		start_slicer(canvas, lane, tr_row_get_start(canvas->index, canvas->reader, id));
	int64_t written_ns = canvas->from_ns;
	struct tr_drawn_slice slice;

	g_string_append(out, ",\"slices\":[");
	for (; tr_slicer_next(&slicer, &slice); canvas->drawn++) {
		if (slice.summary.activity == TR_ACTIVITY_UNKNOWN && !slice.summary.busy_ns)
			continue;
		tr_numbers_append_json(out,
				       (int64_t[]){ slice.from_ns - written_ns,
						    slice.to_ns - slice.from_ns,
						    value_of(canvas, id, slice.summary),
						    (int64_t)slice.count, slice.summary.busy_ns },
				       5);
		written_ns = slice.to_ns;
	}
	g_string_append_c(out, ']');
}

/* The slices of a lane that hold an interval of more than over_ns. */
static void draw_ranges(tr_canvas *canvas, const char *key, const struct tr_lane *lane,
			uint64_t over_ns, GString *out)
{
	struct tr_slicer slicer = start_slicer(canvas, lane, 0);
	int64_t written_ns = canvas->from_ns;
	struct tr_drawn_slice slice;

	g_string_append_printf(out, ",\"%s\":[", key);
	while (tr_slicer_next(&slicer, &slice)) {
		if ((uint64_t)slice.summary.longest_ns <= over_ns)
			continue;
		tr_numbers_append_json(out,
				       (int64_t[]){ slice.from_ns - written_ns,
						    slice.to_ns - slice.from_ns, 0,
						    (int64_t)slice.count, slice.summary.busy_ns },
				       5);
		written_ns = slice.to_ns;
	}
	g_string_append_c(out, ']');
}

static int64_t waker_of(tr_canvas *canvas, uint32_t number)
{
	const struct tr_actor *actor = tr_index_get_actor(canvas->index, number);
	g_autofree char *name = NULL;

	if (canvas->threads[number])
		return canvas->threads[number] - 1;
	name = g_strconcat(actor->kind == TR_ACTOR_SOFTIRQ ? "softirq " : "interrupt ", actor->name,
			   NULL);
	return -2 - add_label(canvas, actor, g_strchomp(name));
}

static void draw_wakeups(tr_canvas *canvas, const struct tr_lane *lane, GString *out)
{
	uint64_t first = tr_lane_find(canvas->reader, lane, canvas->from_ns - 1);
	uint64_t last = tr_lane_find(canvas->reader, lane, canvas->to_ns);
	int64_t written_ns = canvas->from_ns;

	if (last - first > MAX_WAKERS_INTERVALS)
		return;
	g_string_append(out, ",\"wakeups\":[");
	for (uint64_t place = first; place < last; place++) {
		struct tr_interval sleep = tr_lane_get(canvas->reader, lane, place);

		if (sleep.activity < TR_ACTIVITY_SLEEPING || sleep.actor == TR_NOBODY)
			continue;
		tr_numbers_append_json(out,
				       (int64_t[]){ sleep.end_ns - written_ns,
						    waker_of(canvas, sleep.actor), sleep.cpu },
				       3);
		written_ns = sleep.end_ns;
	}
	g_string_append_c(out, ']');
}

/* The place after the last point that shares a pixel with the one at `place`. */
static uint64_t find_pixel_end(const tr_canvas *canvas, struct tr_point_reader *reader,
			       uint64_t place, int64_t ts_ns)
{
	int64_t edge_ns = ts_ns + canvas->pixel_ns - (ts_ns - canvas->from_ns) % canvas->pixel_ns;

	if (ts_ns < canvas->from_ns || reader->layer->points.count <= canvas->few_points)
		return place + 1;
	for (unsigned int i = 0; canvas->windows && i < canvas->windows->len; i++) {
		struct tr_time_range window =
			g_array_index(canvas->windows, struct tr_time_range, i);

		if ((int64_t)window.from_ns > ts_ns)
			edge_ns = MIN(edge_ns, (int64_t)window.from_ns);
		else if ((int64_t)window.to_ns >= ts_ns)
			return place + 1;
	}
	return tr_points_find(reader, MIN(edge_ns, canvas->to_ns + 1));
}

static void write_value(tr_canvas *canvas, int64_t step_ns, double value, GString *out)
{
	tr_numbers_append_json(out, &step_ns, 1);
	g_string_append_c(out, ',');
	g_string_append(out, isfinite(value) ? tr_value_text(value).s : "null");
	canvas->drawn++;
}

/* Of many values in a pixel, the first, lowest, highest and last are kept. */
static void draw_values(tr_canvas *canvas, const struct tr_layer *layer, GString *out)
{
	struct tr_point_reader reader = tr_points_open(canvas->index, layer);
	struct tr_point_reader behind = reader;
	uint64_t place = MAX(tr_points_find(&reader, canvas->from_ns), 1) - 1;
	int64_t written_ns = canvas->from_ns;

	g_string_append(out, ",\"values\":[");
	while (place < layer->points.count) {
		struct tr_point first = tr_points_get(&reader, place), last;
		double low, high;
		uint64_t end;

		if (first.ts_ns > canvas->to_ns)
			break;
		end = find_pixel_end(canvas, &reader, place, first.ts_ns);
		write_value(canvas, first.ts_ns - written_ns, first.value, out);
		written_ns = first.ts_ns;
		if (end - place > 1) {
			tr_points_get_extremes(&behind, place + 1, end - 1, &low, &high);
			last = tr_points_get(&behind, end - 1);
			if (low < first.value && low < last.value)
				write_value(canvas, 0, low, out);
			if (high > first.value && high > last.value)
				write_value(canvas, 0, high, out);
			write_value(canvas, last.ts_ns - written_ns, last.value, out);
			written_ns = last.ts_ns;
		}
		place = end;
	}
	g_string_append_c(out, ']');
}

/* Of many marks in a pixel, the first is kept, with their number. */
static void draw_marks(tr_canvas *canvas, const struct tr_layer *layer, GString *out)
{
	struct tr_point_reader reader = tr_points_open(canvas->index, layer);
	uint64_t place = tr_points_find(&reader, canvas->from_ns);
	int64_t written_ns = canvas->from_ns;

	g_string_append(out, ",\"marks\":[");
	for (; place < layer->points.count; canvas->drawn++) {
		struct tr_point first = tr_points_get(&reader, place);
		uint64_t end;

		if (first.ts_ns > canvas->to_ns)
			break;
		end = find_pixel_end(canvas, &reader, place, first.ts_ns);
		tr_numbers_append_json(out,
				       (int64_t[]){ first.ts_ns - written_ns,
						    add_label(canvas, first.text, first.text),
						    (int64_t)(end - place) },
				       3);
		written_ns = first.ts_ns;
		place = end;
	}
	g_string_append_c(out, ']');
}

void tr_canvas_draw(tr_canvas *canvas, struct tr_row_id id, GString *out)
{
	const struct tr_layer *points = tr_row_get_points(canvas->index, id);
	const struct tr_layer *unknown = tr_index_find_layer(canvas->index, id, TR_LAYER_UNKNOWN);
	const struct tr_layer *misses = tr_index_find_layer(canvas->index, id, TR_LAYER_MISSES);
	const struct tr_lane *lane = tr_row_get_lane(canvas->index, id);

	if (points)
		(points->role == TR_LAYER_VALUES ? draw_values : draw_marks)(canvas, points, out);
	if (points && points->points.count > canvas->few_points && canvas->windows)
		g_string_append(out, ",\"thinned\":true");
	if (unknown)
		draw_ranges(canvas, "unknown", &unknown->lane, 0, out);
	if (!lane || canvas->only_points)
		return;

	draw_slices(canvas, id, lane, out);
	if (id.kind == TR_SPAN_STATE && !canvas->windows)
		draw_wakeups(canvas, lane, out);
	if (canvas->deadline_ns && tr_track_type_find_miss_arg(tr_kinds[id.kind]) >= 0)
		draw_ranges(canvas, "misses", lane, canvas->deadline_ns, out);
	else if (misses)
		draw_ranges(canvas, "misses", &misses->lane, 0, out);
}
