/* The rows of the page's timeline, their types, and the threads that they belong to. */
#include "analysis/labels.h"
#include "export/html/page.h"

#include <inttypes.h>
#include <math.h>

/* The limits of a file. */
#define MAX_DEPTH 40
#define MAX_THREADS 1000
#define MOST_STEPS 2048 /* of the overview */
#define FEWEST_STEPS 32
#define OVERVIEW_SLICES 600000
#define MAX_DRAWN 2000000
#define FEW_POINTS 20000 /* a row of no more is kept whole */

static int64_t get_running_ns(const struct tr_html_page *page, tr_lane_reader *reader,
			      uint32_t thread)
{
	struct tr_row_id id = { thread, 0, TR_SPAN_STATE, TR_ON_THREAD };
	int64_t from_ns = MAX(tr_row_get_start(page->index, reader, id), (int64_t)page->from_ns);

	return tr_lane_get_busy_ns(reader, tr_row_get_lane(page->index, id), from_ns,
				   MAX((int64_t)page->to_ns, from_ns));
}

/* Gives the time that each has run. As json-c values, a thread would take kilobytes. */
static int64_t *add_threads(const struct tr_html_page *page, tr_lane_reader *reader,
			    json_object *data)
{
	const struct tr_threads *threads = page->index->facts.threads;
	int64_t *running_ns = g_new(int64_t, tr_threads_get_count(threads));
	GString *out = g_string_new("[");

	for (uint32_t i = 0; i < tr_threads_get_count(threads); i++) {
		const struct tr_thread *thread = tr_threads_get(threads, i);

		running_ns[i] = get_running_ns(page, reader, i);
		g_string_append_printf(out,
				       "%s{\"tid\":%" PRId32 ",\"pid\":%" PRId32
				       ",\"leader\":%" PRIu32 ",\"running_ns\":%" PRId64,
				       i ? "," : "", thread->tid, thread->pid,
				       thread->leader->index, running_ns[i]);
		tr_string_append_json(g_string_append(out, ",\"name\":"), thread->name);
		tr_string_append_json(g_string_append(out, ",\"process\":"),
				      tr_thread_get_process_name(thread));
		if (thread->born_ns)
			g_string_append_printf(out, ",\"born_at_ns\":%" PRId64,
					       (int64_t)(thread->born_ns - page->from_ns));
		g_string_append_c(out, '}');
	}
	tr_json_set(data, "threads", tr_json_array_take(out));
	return running_ns;
}

static int busiest_first(const void *left, const void *right, void *running_ns)
{
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	int64_t of_a = ((const int64_t *)running_ns)[a], of_b = ((const int64_t *)running_ns)[b];

	return of_a != of_b ? (of_a > of_b ? -1 : 1) : (a > b) - (a < b);
}

/* Keeps the rows of the busiest threads, and returns how many threads lost theirs. */
static unsigned int drop_rows(const struct tr_html_page *page, GArray *rows, int64_t *running_ns)
{
	g_autofree bool *is_shown = g_new0(bool, tr_threads_get_count(page->index->facts.threads));
	g_autoptr(GArray) order = g_array_new(false, false, sizeof(uint32_t));
	struct tr_row_id *ids = (struct tr_row_id *)rows->data;
	unsigned int kept = 0;

	for (unsigned int i = 0; i < rows->len; i++) {
		if (ids[i].place == TR_ON_THREAD && !is_shown[ids[i].owner]) {
			is_shown[ids[i].owner] = true;
			g_array_append_val(order, ids[i].owner);
		}
	}
	g_array_sort_with_data(order, busiest_first, running_ns);
	for (unsigned int i = MAX_THREADS; i < order->len; i++)
		is_shown[g_array_index(order, uint32_t, i)] = false;
	for (unsigned int i = 0; i < rows->len; i++) {
		if (ids[i].row < MAX_DEPTH &&
		    (ids[i].place != TR_ON_THREAD || is_shown[ids[i].owner]))
			ids[kept++] = ids[i];
	}
	g_array_set_size(rows, kept);
	return order->len - MIN(order->len, MAX_THREADS);
}

/* The more rows are crowded, the coarser the overview. */
static unsigned int choose_steps(const struct tr_html_page *page, const GArray *rows)
{
	unsigned int steps = MOST_STEPS;

	for (; steps > FEWEST_STEPS; steps /= 2) {
		uint64_t slices = 0;

		for (unsigned int i = 0; i < rows->len; i++) {
			const struct tr_lane *lane = tr_row_get_lane(
				page->index, g_array_index(rows, struct tr_row_id, i));

			slices += lane ? MIN(tr_lane_count(lane), steps) : 0;
		}
		if (slices <= OVERVIEW_SLICES)
			break;
	}
	return steps;
}

static void describe_named_track(const tr_index *index, tr_lane_reader *reader, struct tr_row_id id,
				 GString *out)
{
	const struct tr_track *track = &index->tracks[id.owner];
	const struct tr_thread *thread = NULL;
	int64_t ts_ns;

	tr_string_append_json(g_string_append(out, ",\"name\":"), track->name);
	if (track->unit)
		tr_string_append_json(g_string_append(out, ",\"unit\":"), track->unit);
	g_string_append_printf(out, ",\"pid\":%" PRId32 ",\"cpu\":%d", track->pid, track->cpu);
	if (track->pid > 0) {
		thread = tr_row_get_writer(index, reader, id, &ts_ns);
		thread = tr_track_get_process(track, index->facts.threads, thread, ts_ns);
	}
	if (thread)
		g_string_append_printf(out, ",\"leader\":%" PRIu32, thread->index);
}

static void describe_row(const tr_index *index, tr_lane_reader *reader, struct tr_row_id id,
			 GString *out)
{
	const struct tr_layer *values = tr_index_find_layer(index, id, TR_LAYER_VALUES);
	double low = NAN, high = NAN;

	tr_row_append_name(g_string_append(out, "\"id\":"), id);
	g_string_append_printf(
		out, ",\"kind\":\"%s\",\"place\":\"%s\",\"owner\":%" PRIu32 ",\"depth\":%u",
		tr_row_get_kind_name(id), tr_row_get_place_name(id), id.owner, id.row);
	if (id.place == TR_ON_TRACK)
		describe_named_track(index, reader, id, out);
	if (values) {
		struct tr_point_reader points = tr_points_open(index, values);

		tr_points_get_extremes(&points, 0, values->points.count, &low, &high);
	}
	if (!isnan(low))
		g_string_append_printf(out, ",\"min\":%s,\"max\":%s", tr_value_text(low).s,
				       tr_value_text(high).s);
}

static void add_arg(json_object *args, struct tr_span_arg arg)
{
	json_object *object = tr_json_push_object(args);

	tr_json_set_string(object, "name", arg.name);
	tr_json_set_string(object, "title", arg.title);
}

static void add_type(json_object *types, const struct tr_track_type *type)
{
	static const char *const shapes[] = { [TR_SLICES] = "slices",
					      [TR_LEVELS] = "levels",
					      [TR_COUNTER] = "counter",
					      [TR_INSTANTS] = "instants" };
	json_object *object = tr_json_set_object(types, type->name);
	json_object *args = tr_json_set_array(object, "args");

	if (type == tr_kinds[TR_SPAN_STATE])
		add_arg(args, (struct tr_span_arg){ "wakeup_ns", "Wakeup latency" });
	for (unsigned int i = 0; i < tr_track_type_count_args(type); i++)
		add_arg(args, type->args[i]);
	if (type->flags & TR_TRACK_SELF_TIME)
		add_arg(args, (struct tr_span_arg){ "self_ns", "Self" });
	tr_json_set_string(object, "shape", shapes[type->shape]);
	tr_json_set_string(object, "unit", type->unit);
	tr_json_set_string(object, "title", type->short_title ?: type->title);
	tr_json_set_string(object, "singular", type->singular);
	tr_json_set_string(object, "row_title", type->row_title);
	tr_json_set_string(object, "id_title",
			   type->flags & TR_TRACK_ADDRESS ? NULL : type->id_title);
	tr_json_set_bool(object, "graph", tr_track_type_is_graph(type));
	tr_json_set_bool(object, "deadline", tr_track_type_find_miss_arg(type) >= 0);
	tr_json_set_bool(object, "by_thread", type->flags & TR_TRACK_BY_THREAD);
	tr_json_set_bool(object, "handler", type->flags & TR_TRACK_HANDLER);
	tr_json_set_bool(object, "result", type->flags & TR_TRACK_RESULT);
	tr_json_set_bool(object, "waiting", type->flags & TR_TRACK_WAITING);
	tr_json_set_bool(object, "marked", type->flags & TR_TRACK_MARKED);
}

static void add_types(json_object *types)
{
	add_type(types,
		 &(const struct tr_track_type){
			 .name = tr_row_get_kind_name((struct tr_row_id){ .kind = TR_ROW_USER }),
			 .title = "User events",
			 .singular = "event",
			 .shape = TR_INSTANTS,
			 .flags = TR_TRACK_MARKED });
	add_type(types,
		 &(const struct tr_track_type){
			 .name = tr_row_get_kind_name((struct tr_row_id){ .kind = TR_ROW_EVENT }),
			 .title = "Events",
			 .singular = "event",
			 .shape = TR_INSTANTS });
	for (unsigned int kind = 0; tr_kinds[kind]; kind++)
		add_type(types, tr_kinds[kind]);
}

static tr_canvas *canvas_new(const struct tr_html_page *page, const GArray *rows)
{
	tr_canvas *canvas = tr_canvas_new(page->index, (int64_t)page->from_ns, (int64_t)page->to_ns,
					  page->is_file ? choose_steps(page, rows) : 1);

	canvas->deadline_ns = page->deadline_ns;
	canvas->windows = page->windows;
	canvas->few_points = FEW_POINTS;
	canvas->only_points = page->whole;
	return canvas;
}

bool tr_html_add_tracks(struct tr_html_page *page, json_object *data, GError **error)
{
	g_autoptr(GArray) rows =
		tr_rows_list_new(page->index, (int64_t)page->from_ns, (int64_t)page->to_ns);
	g_autoptr(tr_lane_reader) reader = tr_lane_reader_new(page->index->file);
	g_autofree int64_t *running_ns = add_threads(page, reader, data);
	g_autoptr(tr_html_detail) detail = NULL;
	g_autoptr(tr_canvas) canvas = NULL;
	unsigned int count = 0;
	GString *out;

	add_types(tr_json_set_object(data, "types"));
	if (page->is_file) {
		tr_json_set_int(data, "threads_left_out", drop_rows(page, rows, running_ns));
		detail = tr_html_detail_new(page, rows, error);
		if (!detail)
			return false;
	}

	canvas = canvas_new(page, rows);
	for (out = g_string_new("["); count < rows->len && canvas->drawn < MAX_DRAWN; count++) {
		struct tr_row_id id = g_array_index(rows, struct tr_row_id, count);

		describe_row(page->index, reader, id, g_string_append(out, count ? ",{" : "{"));
		if (page->is_file) {
			tr_canvas_draw(canvas, id, out);
			tr_html_detail_append(detail, count, out);
		}
		g_string_append_c(out, '}');
	}
	tr_json_set(data, "tracks", tr_json_array_take(out));
	if (page->is_file) {
		tr_json_set(data, "labels", json_object_get(canvas->labels));
		tr_json_set_int(data, "step_ns", canvas->pixel_ns);
		tr_json_set_int(data, "tracks_left_out", rows->len - count);
		tr_json_set_int(data, "slices_left_out",
				(int64_t)tr_html_detail_count_left_out(detail));
	}
	return true;
}
