/* SPDX-License-Identifier: MIT */
#include "query/timeline/timeline.h"

#include "query/actor-json.h"
#include "query/json-text.h"
#include "query/timeline/slicer.h"

#include <inttypes.h>

struct canvas {
	const tr_index *index; /* of the machine at hand */
	tr_lane_reader *reader;
	int64_t from_ns, to_ns;
	int64_t pixel_ns;
	json_object *legend;
	uint32_t *legend_places; /* by actor: its place in the legend plus one, or 0 */
	json_object *labels;
	GHashTable *label_places; /* likewise, by string */
	int64_t rows_drawn;
};

/* What a slice's value is a place in. */
enum legend { OF_STATES, OF_ACTORS, OF_LABELS };

struct slice {
	int64_t from_ns, to_ns, busy_ns;
	uint32_t value, count;
};

struct row {
	struct canvas *canvas;
	enum legend legend;
	GString *slices;
	struct slice held; /* not written yet, since the next may extend it; none if count is 0 */
};

struct ranked {
	const struct tr_actor *thread;
	int64_t busy_ns;
};

static uint32_t legend_place(struct canvas *canvas, uint32_t actor)
{
	if (!canvas->legend_places[actor]) {
		tr_actor_describe(tr_index_get_actor(canvas->index, actor),
				  tr_json_push_object(canvas->legend));
		canvas->legend_places[actor] = tr_json_length(canvas->legend);
	}
	return canvas->legend_places[actor] - 1;
}

static uint32_t label_place(struct canvas *canvas, uint32_t label)
{
	size_t place = GPOINTER_TO_SIZE(
		g_hash_table_lookup(canvas->label_places, GUINT_TO_POINTER(label)));

	if (!place) {
		tr_json_push_string(canvas->labels, tr_index_get_string(canvas->index, label));
		place = tr_json_length(canvas->labels);
		g_hash_table_insert(canvas->label_places, GUINT_TO_POINTER(label),
				    GSIZE_TO_POINTER(place));
	}
	return place - 1;
}

static void row_flush(struct row *row)
{
	const struct slice *slice = &row->held;
	const int64_t numbers[] = { slice->from_ns - row->canvas->from_ns,
				    slice->to_ns - slice->from_ns, slice->value, slice->count,
				    slice->busy_ns };

	if (!slice->count)
		return;

	g_string_append(row->slices, row->slices->len > 1 ? ",[" : "[");
	tr_numbers_append_json(row->slices, numbers, G_N_ELEMENTS(numbers));
	g_string_append_c(row->slices, ']');
	row->held.count = 0;
}

static double busy_share(const struct slice *slice)
{
	return (double)slice->busy_ns / (double)(slice->to_ns - slice->from_ns);
}

/* Neighbours that would be painted alike become one slice. A CPU's rows also show its load. */
static bool look_alike(const struct row *row, const struct slice *a, const struct slice *b)
{
	return a->count > 1 && b->count > 1 && a->to_ns == b->from_ns && a->value == b->value &&
	       (row->legend == OF_STATES || ABS(busy_share(a) - busy_share(b)) < 0.1);
}

static void row_add(struct row *row, const struct tr_drawn_slice *given)
{
	struct canvas *canvas = row->canvas;
	struct tr_lane_summary summary = given->summary;
	struct slice slice = { given->from_ns, given->to_ns, summary.busy_ns, 0, given->count };

	slice.value = row->legend == OF_STATES ? summary.activity :
		      row->legend == OF_ACTORS ? legend_place(canvas, summary.actor) :
						 label_place(canvas, summary.actor);
	if (look_alike(row, &row->held, &slice)) {
		row->held.to_ns = slice.to_ns;
		row->held.count += slice.count;
		row->held.busy_ns += slice.busy_ns;
		return;
	}
	row_flush(row);
	row->held = slice;
}

static json_object *draw_lane(struct canvas *canvas, const struct tr_lane *lane, enum legend legend)
{
	struct row row = { canvas, legend, g_string_new("["), { 0 } };
	struct tr_slicer slicer = tr_slicer_start(canvas->reader, lane, canvas->from_ns,
						  canvas->to_ns, canvas->pixel_ns);
	struct tr_drawn_slice slice;

	while (tr_slicer_next(&slicer, &slice))
		row_add(&row, &slice);
	row_flush(&row);
	return tr_json_array_take(row.slices);
}

static json_object *push_row(const struct canvas *canvas, json_object *list)
{
	json_object *row = tr_json_push_object(list);

	if (canvas->index->board)
		tr_json_set_string(row, "board", canvas->index->board);
	return row;
}

/* Rows of the modules' tracks, but for those that have nothing in the window. */
static void draw_rows(struct canvas *canvas, const struct tr_row *rows, size_t count,
		      json_object *list)
{
	for (const struct tr_row *row = rows; row < rows + count; row++) {
		const struct tr_track_type *type = tr_kinds[row->kind];
		json_object *item;

		if (!type->row_title || !tr_lane_get_busy_ns(canvas->reader, &row->lane,
							     canvas->from_ns, canvas->to_ns))
			continue;
		if (canvas->rows_drawn++ >= TR_TIMELINE_MAX_TRACKS)
			continue;

		item = push_row(canvas, list);
		tr_json_set_string(item, "kind", type->name);
		tr_json_set_string(item, "title", type->row_title);
		tr_json_set_int(item, "row", row->row);
		if (row->place == TR_ON_TRACK) {
			const struct tr_track *track = &canvas->index->tracks[row->owner];

			tr_json_set_string(item, "name", track->name);
			if (track->pid != TR_NO_TID)
				tr_json_set_int(item, "pid", track->pid);
		}
		tr_json_set(item, "slices", draw_lane(canvas, &row->lane, OF_LABELS));
	}
}

static void draw_tracks_of(struct canvas *canvas, enum tr_place place, uint32_t owner,
			   json_object *object)
{
	const struct tr_row *rows;
	size_t count = tr_index_get_rows(canvas->index, place, owner, &rows);

	draw_rows(canvas, rows, count, tr_json_set_array(object, "tracks"));
}

static void draw_named_tracks(struct canvas *canvas, json_object *list)
{
	const struct tr_row *rows;

	tr_index_get_rows(canvas->index, TR_ON_TRACK, 0, &rows);
	draw_rows(canvas, rows, canvas->index->rows + canvas->index->n_rows - rows, list);
}

static void draw_cpus(struct canvas *canvas, json_object *rows)
{
	for (unsigned int cpu = 0; cpu < canvas->index->n_cpus; cpu++) {
		const struct tr_cpu_lanes *lanes = &canvas->index->cpus[cpu];
		json_object *row = push_row(canvas, rows);

		tr_json_set_int(row, "cpu", cpu);
		tr_json_set(row, "tasks", draw_lane(canvas, &lanes->tasks, OF_ACTORS));
		tr_json_set(row, "irqs", draw_lane(canvas, &lanes->irqs, OF_ACTORS));
		tr_json_set(row, "softirqs", draw_lane(canvas, &lanes->softirqs, OF_ACTORS));
		draw_tracks_of(canvas, TR_ON_CPU, cpu, row);
	}
}

/* Gaps closer than a pixel are joined, whatever their CPUs. */
static void draw_gaps(struct canvas *canvas, json_object *list)
{
	const tr_index *index = canvas->index;

	for (size_t i = 0; i < index->n_gaps;) {
		struct tr_index_gap gap = index->gaps[i++];
		json_object *item;

		if (gap.to_ns <= canvas->from_ns || gap.from_ns >= canvas->to_ns)
			continue;
		for (; i < index->n_gaps; i++) {
			struct tr_index_gap next = index->gaps[i];

			if (next.from_ns - gap.to_ns >= canvas->pixel_ns)
				break;
			gap.to_ns = MAX(gap.to_ns, next.to_ns);
			if (next.cpu != gap.cpu)
				gap.cpu = TR_NO_CPU;
		}
		gap.from_ns = MAX(gap.from_ns, canvas->from_ns);
		item = push_row(canvas, list);
		tr_json_set(item, "cpu", gap.cpu < 0 ? NULL : json_object_new_int(gap.cpu));
		tr_json_set_int(item, "offset_ns", gap.from_ns - canvas->from_ns);
		tr_json_set_int(item, "duration_ns", MIN(gap.to_ns, canvas->to_ns) - gap.from_ns);
	}
}

static int busiest_first(const void *left, const void *right)
{
	const struct ranked *a = left, *b = right;

	return (a->busy_ns < b->busy_ns) - (a->busy_ns > b->busy_ns);
}

static void rank_thread(const struct canvas *canvas, const struct tr_actor *thread, GArray *list)
{
	struct ranked item = {
		thread,
		tr_lane_get_busy_ns(canvas->reader, &thread->lane, canvas->from_ns, canvas->to_ns),
	};

	g_array_append_val(list, item);
}

/* Of the threads that have had the id, the last one born before the window ends. */
static const struct tr_actor *find_thread(const tr_index *index, int32_t tid, int64_t to_ns)
{
	const struct tr_actor *found = NULL;

	for (unsigned int i = 0; i < index->n_actors; i++) {
		const struct tr_actor *actor = &index->actors[i];

		if (tr_index_has_thread(index, actor) && actor->id == tid &&
		    (!found || actor->first_ns < to_ns))
			found = actor;
	}
	return found;
}

static bool choose_threads(const struct canvas *canvas, const struct tr_timeline_view *view,
			   GArray *list, GError **error)
{
	const tr_index *index = canvas->index;

	for (size_t wanted = 0; wanted < view->n_tids; wanted++) {
		unsigned int before = list->len;

		for (unsigned int i = 0; i < index->n_machines; i++) {
			const struct tr_actor *found =
				find_thread(index->machines[i], view->tids[wanted], canvas->to_ns);

			if (found)
				rank_thread(canvas, found, list);
		}
		if (list->len == before)
			return tr_fail(error, TR_ERROR_NOT_FOUND,
				       "the trace has no thread %" PRId32, view->tids[wanted]);
	}
	if (view->n_tids)
		return true;

	for (unsigned int i = 0; i < index->n_actors; i++) {
		const struct tr_actor *actor = &index->actors[i];

		if (actor->kind == TR_ACTOR_THREAD && actor->last_ns > canvas->from_ns &&
		    actor->first_ns < canvas->to_ns)
			rank_thread(canvas, actor, list);
	}
	g_array_sort(list, busiest_first);
	return true;
}

static void draw_threads(struct canvas *canvas, const GArray *threads, unsigned int count,
			 json_object *rows)
{
	for (unsigned int i = 0; i < count; i++) {
		const struct ranked *item = &g_array_index(threads, struct ranked, i);
		json_object *row = tr_json_push_object(rows);

		canvas->index = canvas->index->machines[item->thread->machine];
		tr_actor_describe(item->thread, row);
		tr_json_set_int(row, "running_ns", item->busy_ns);
		tr_json_set(row, "states", draw_lane(canvas, &item->thread->lane, OF_STATES));
		draw_tracks_of(canvas, TR_ON_THREAD, item->thread - canvas->index->actors, row);
	}
}

static void draw_named_rows(const struct canvas *window, const struct tr_timeline_view *view,
			    unsigned int width, json_object *result)
{
	g_autoptr(tr_canvas) canvas =
		tr_canvas_new(window->index, window->from_ns, window->to_ns, width);
	GString *rows = g_string_new("[");

	for (unsigned int i = 0; i < view->rows->len; i++) {
		struct tr_row_id id = g_array_index(view->rows, struct tr_row_id, i);

		tr_row_append_name(g_string_append(rows, i ? ",{\"id\":" : "{\"id\":"), id);
		tr_canvas_draw(canvas, id, rows);
		g_string_append_c(rows, '}');
	}
	tr_json_set(result, "labels", json_object_get(canvas->labels));
	tr_json_set(result, "rows", tr_json_array_take(rows));
	tr_json_set_array(result, "cpus");
	tr_json_set_array(result, "threads");
	tr_json_set_int(result, "threads_left_out", 0);
}

/* A copy whose start and end are those of all machines. */
static tr_index span_machines(const tr_index *index)
{
	tr_index all = *index;

	for (unsigned int i = 1; i < index->n_machines; i++) {
		const tr_index *own = index->machines[i];

		if (!own->facts.has_events)
			continue;
		all.start_ns =
			all.facts.has_events ? MIN(all.start_ns, own->start_ns) : own->start_ns;
		all.end_ns = MAX(all.end_ns, own->end_ns);
		all.facts.has_events = true;
	}
	return all;
}

static void draw_machines(struct canvas *canvas, void (*draw)(struct canvas *, json_object *),
			  json_object *list)
{
	for (unsigned int i = 0; i < canvas->index->n_machines; i++) {
		canvas->index = canvas->index->machines[i];
		draw(canvas, list);
	}
}

json_object *tr_timeline_render(const tr_index *index, const struct tr_timeline_view *view,
				GError **error)
{
	g_autofree uint32_t *places = g_new0(uint32_t, index->n_actors);
	g_autoptr(GArray) threads = g_array_new(false, false, sizeof(struct ranked));
	g_autoptr(tr_lane_reader) reader = tr_lane_reader_new(index->file);
	g_autoptr(GHashTable) label_places = g_hash_table_new(NULL, NULL);
	struct canvas canvas = { .index = index,
				 .reader = reader,
				 .from_ns = view->from_ns,
				 .to_ns = view->to_ns,
				 .legend_places = places,
				 .label_places = label_places };
	unsigned int width = CLAMP(view->width, 1, TR_TIMELINE_MAX_WIDTH), shown;
	const tr_index all = span_machines(index);
	json_object *result, *states;
	/* One board's rows are also asked for in times that only another has. */
	bool is_given = view->rows && view->from_ns != TR_NO_TIME && view->from_ns < view->to_ns &&
			view->to_ns < INT64_MAX / 2;

	if ((!is_given && !tr_index_resolve_range(&all, &canvas.from_ns, &canvas.to_ns, error)) ||
	    (!view->rows && !choose_threads(&canvas, view, threads, error)))
		return NULL;
	canvas.pixel_ns = tr_get_pixel_ns(canvas.from_ns, canvas.to_ns, width);
	shown = MIN(threads->len, view->n_tids ? TR_TIMELINE_MAX_THREADS : view->max_threads);

	result = tr_json_document_new("timeline/1");
	tr_json_set_int(result, "start_ns", all.start_ns);
	tr_json_set_int(result, "end_ns", all.end_ns);
	tr_json_set_int(result, "from_ns", canvas.from_ns);
	tr_json_set_int(result, "to_ns", canvas.to_ns);
	tr_json_set_int(result, "pixel_ns", canvas.pixel_ns);
	tr_json_set_string(result, "loss", tr_index_get_whole_loss(index));
	tr_index_describe_boards(index, result);
	draw_machines(&canvas, draw_gaps, tr_json_set_array(result, "gaps"));
	states = tr_json_set_array(result, "states");
	for (int i = 0; i < TR_N_ACTIVITIES; i++)
		tr_json_push_string(states, tr_activity_names[i]);
	canvas.legend = tr_json_set_array(result, "actors");
	if (view->rows) {
		draw_named_rows(&canvas, view, width, result);
		return result;
	}

	canvas.labels = tr_json_set_array(result, "labels");
	draw_machines(&canvas, draw_cpus, tr_json_set_array(result, "cpus"));
	draw_threads(&canvas, threads, shown, tr_json_set_array(result, "threads"));
	tr_json_set_int(result, "threads_left_out", threads->len - shown);
	draw_machines(&canvas, draw_named_tracks, tr_json_set_array(result, "tracks"));
	tr_json_set_int(result, "tracks_left_out",
			MAX(canvas.rows_drawn - TR_TIMELINE_MAX_TRACKS, 0));
	return result;
}
