/* SPDX-License-Identifier: MIT */
/* A window of a timeline, reduced to what a given number of pixels can show. */
#include "analysis/timeline/index.h"

#include <inttypes.h>

static const char *const activity_names[TR_N_ACTIVITIES] = {
	[TR_ACTIVITY_NOTHING] = "absent",      [TR_ACTIVITY_UNKNOWN] = "unknown",
	[TR_ACTIVITY_RUNNING] = "running",     [TR_ACTIVITY_WOKEN] = "runnable",
	[TR_ACTIVITY_PREEMPTED] = "preempted", [TR_ACTIVITY_SLEEPING] = "sleeping",
	[TR_ACTIVITY_BLOCKED] = "blocked",     [TR_ACTIVITY_STOPPED] = "stopped",
};

struct canvas {
	const tr_timeline *timeline;
	int64_t from_ns, to_ns;
	int64_t pixel_ns;
	json_object *legend;
	uint32_t *legend_places; /* by actor: its place in the legend plus one, or 0 */
};

struct slice {
	int64_t from_ns, to_ns, busy_ns;
	uint32_t value, count;
};

struct row {
	struct canvas *canvas;
	bool of_states;
	json_object *slices;
	struct slice held; /* not written yet, since the next may extend it; none if count is 0 */
};

struct ranked {
	const struct tr_actor *thread;
	int64_t busy_ns;
};

static uint32_t legend_place(struct canvas *canvas, uint32_t actor)
{
	if (!canvas->legend_places[actor]) {
		tr_actor_describe(tr_timeline_get_actor(canvas->timeline, actor),
				  tr_json_push_object(canvas->legend));
		canvas->legend_places[actor] = tr_json_length(canvas->legend);
	}
	return canvas->legend_places[actor] - 1;
}

static void row_flush(struct row *row)
{
	const struct slice *slice = &row->held;
	const int64_t numbers[] = { slice->from_ns - row->canvas->from_ns,
				    slice->to_ns - slice->from_ns, slice->value, slice->count,
				    slice->busy_ns };
	json_object *item;

	if (!slice->count)
		return;

	item = json_object_new_array_ext(G_N_ELEMENTS(numbers));
	for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
		tr_json_push(item, json_object_new_int64(numbers[i]));
	tr_json_push(row->slices, item);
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
	       (row->of_states || ABS(busy_share(a) - busy_share(b)) < 0.1);
}

static void row_add(struct row *row, const struct tr_lane *lane, uint32_t first, uint32_t last)
{
	struct canvas *canvas = row->canvas;
	const struct tr_interval *head = &lane->intervals[first],
				 *tail = &lane->intervals[last - 1];
	struct tr_lane_summary summary = tr_lane_summarise(lane, first, last);
	struct slice slice = { .from_ns = MAX(head->start_ns, canvas->from_ns),
			       .to_ns = MIN(tr_interval_end(tail), canvas->to_ns),
			       .busy_ns = summary.busy_ns };

	if (!summary.longest)
		return;
	if (head->activity == TR_ACTIVITY_RUNNING)
		slice.busy_ns -= slice.from_ns - head->start_ns;
	if (tail->activity == TR_ACTIVITY_RUNNING)
		slice.busy_ns -= tr_interval_end(tail) - slice.to_ns;

	slice.count = last - first;
	slice.value = row->of_states ? summary.longest->activity :
				       legend_place(canvas, summary.longest->actor);
	if (slice.to_ns <= slice.from_ns)
		return;
	if (look_alike(row, &row->held, &slice)) {
		row->held.to_ns = slice.to_ns;
		row->held.count += slice.count;
		row->held.busy_ns += slice.busy_ns;
		return;
	}
	row_flush(row);
	row->held = slice;
}

/*
 * The intervals that start in one pixel make one slice. The last of them stands alone if it fills
 * the next pixel, in which nothing else can then start: so there are no more slices than pixels.
 */
static json_object *draw_lane(struct canvas *canvas, const struct tr_lane *lane, bool of_states)
{
	struct row row = { canvas, of_states, json_object_new_array(), { 0 } };
	uint32_t first = tr_lane_find(lane, canvas->from_ns);

	while (first < lane->count && lane->intervals[first].start_ns < canvas->to_ns) {
		int64_t start_ns = MAX(lane->intervals[first].start_ns, canvas->from_ns);
		int64_t left_ns =
			canvas->pixel_ns - (start_ns - canvas->from_ns) % canvas->pixel_ns;
		int64_t edge_ns = start_ns + MIN(left_ns, canvas->to_ns - start_ns);
		uint32_t last = MIN(tr_lane_find(lane, edge_ns - 1), lane->count - 1);
		int64_t end_ns = MIN(tr_interval_end(&lane->intervals[last]), canvas->to_ns);

		if (last > first && end_ns - edge_ns >= canvas->pixel_ns) {
			row_add(&row, lane, first, last);
			first = last;
		}
		row_add(&row, lane, first, last + 1);
		first = last + 1;
	}
	row_flush(&row);
	return row.slices;
}

static void draw_cpus(struct canvas *canvas, json_object *rows)
{
	for (unsigned int cpu = 0; cpu < canvas->timeline->cpus->len; cpu++) {
		const struct tr_cpu_lanes *lanes = tr_timeline_get_cpu(canvas->timeline, cpu);
		json_object *row = tr_json_push_object(rows);

		tr_json_set_int(row, "cpu", cpu);
		tr_json_set(row, "tasks", draw_lane(canvas, &lanes->tasks, false));
		tr_json_set(row, "irqs", draw_lane(canvas, &lanes->irqs, false));
		tr_json_set(row, "softirqs", draw_lane(canvas, &lanes->softirqs, false));
	}
}

/* Gaps closer than a pixel are joined, whatever their CPUs. */
static void draw_gaps(const struct canvas *canvas, json_object *list)
{
	const GArray *gaps = canvas->timeline->gaps;

	for (unsigned int i = 0; i < gaps->len;) {
		struct tr_timeline_gap gap = g_array_index(gaps, struct tr_timeline_gap, i++);
		json_object *item;

		if (gap.to_ns <= canvas->from_ns || gap.from_ns >= canvas->to_ns)
			continue;
		for (; i < gaps->len; i++) {
			struct tr_timeline_gap next =
				g_array_index(gaps, struct tr_timeline_gap, i);

			if (next.from_ns - gap.to_ns >= canvas->pixel_ns)
				break;
			gap.to_ns = MAX(gap.to_ns, next.to_ns);
			if (next.cpu != gap.cpu)
				gap.cpu = TR_NO_CPU;
		}
		gap.from_ns = MAX(gap.from_ns, canvas->from_ns);
		item = tr_json_push_object(list);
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
		tr_lane_get_busy_ns(&thread->lane, canvas->from_ns, canvas->to_ns),
	};

	g_array_append_val(list, item);
}

static bool choose_threads(const struct canvas *canvas, const struct tr_timeline_view *view,
			   GArray *list, GError **error)
{
	const GPtrArray *actors = canvas->timeline->actors;

	for (size_t wanted = 0; wanted < view->n_tids; wanted++) {
		const struct tr_actor *found = NULL;

		/* Of the threads that have had the id, the last one born before the window ends. */
		for (unsigned int i = 0; i < actors->len; i++) {
			const struct tr_actor *actor = actors->pdata[i];

			if (actor->kind == TR_ACTOR_THREAD && actor->id == view->tids[wanted] &&
			    (!found || actor->first_ns < canvas->to_ns))
				found = actor;
		}
		if (!found)
			return tr_fail(error, TR_ERROR_NOT_FOUND,
				       "the trace has no thread %" PRId32, view->tids[wanted]);
		rank_thread(canvas, found, list);
	}
	if (view->n_tids)
		return true;

	for (unsigned int i = 0; i < actors->len; i++) {
		const struct tr_actor *actor = actors->pdata[i];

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

		tr_actor_describe(item->thread, row);
		tr_json_set_int(row, "running_ns", item->busy_ns);
		tr_json_set(row, "states", draw_lane(canvas, &item->thread->lane, true));
	}
}

json_object *tr_timeline_render(const tr_timeline *timeline, const struct tr_timeline_view *view,
				GError **error)
{
	g_autofree uint32_t *places = g_new0(uint32_t, timeline->actors->len);
	g_autoptr(GArray) threads = g_array_new(false, false, sizeof(struct ranked));
	struct canvas canvas = { timeline, view->from_ns, view->to_ns, .legend_places = places };
	unsigned int width = CLAMP(view->width, 1, TR_TIMELINE_MAX_WIDTH), shown;
	json_object *result, *states;

	if (!tr_timeline_resolve_range(timeline, &canvas.from_ns, &canvas.to_ns, error) ||
	    !choose_threads(&canvas, view, threads, error))
		return NULL;
	canvas.pixel_ns = (canvas.to_ns - canvas.from_ns - 1) / width + 1;
	canvas.pixel_ns = MAX(canvas.pixel_ns, 1);
	shown = MIN(threads->len, view->n_tids ? TR_TIMELINE_MAX_THREADS : view->max_threads);

	result = tr_json_document_new("timeline/1");
	tr_json_set_int(result, "start_ns", timeline->start_ns);
	tr_json_set_int(result, "end_ns", timeline->end_ns);
	tr_json_set_int(result, "from_ns", canvas.from_ns);
	tr_json_set_int(result, "to_ns", canvas.to_ns);
	tr_json_set_int(result, "pixel_ns", canvas.pixel_ns);
	tr_json_set_string(result, "loss", timeline->loss_status);
	draw_gaps(&canvas, tr_json_set_array(result, "gaps"));
	states = tr_json_set_array(result, "states");
	for (int i = 0; i < TR_N_ACTIVITIES; i++)
		tr_json_push_string(states, activity_names[i]);
	canvas.legend = tr_json_set_array(result, "actors");
	draw_cpus(&canvas, tr_json_set_array(result, "cpus"));
	draw_threads(&canvas, threads, shown, tr_json_set_array(result, "threads"));
	tr_json_set_int(result, "threads_left_out", threads->len - shown);
	return result;
}
