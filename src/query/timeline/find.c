/* SPDX-License-Identifier: MIT */
#include "query/timeline/find.h"

#include "analysis/labels.h"
#include "index/moments.h"
#include "index/spans.h"

#include <math.h>

const char *tr_span_get_label(const tr_index *index, const struct tr_span *span,
			      struct tr_short_text *buffer)
{
	const char *symbol;

	if (span->name && *span->name)
		return span->name;
	if (tr_kind_has(span->kind, TR_TRACK_BY_THREAD))
		return tr_span_get_type(span)->singular;
	symbol = tr_span_get_name(index->trace, span->kind, span->id, NULL);
	if (!symbol)
		*buffer = tr_span_id_text(span->kind, span->id);
	return symbol ?: buffer->s;
}

char *tr_waker_name_new(const struct tr_waker *waker)
{
	if (waker->level == TR_IN_TASK)
		return NULL;
	if (waker->level == TR_IN_SOFTIRQ)
		return g_strchomp(g_strconcat("softirq ", tr_softirq_name(waker->softirq), NULL));
	if (waker->irq_name && *waker->irq_name)
		return g_strconcat("interrupt ", waker->irq_name, NULL);
	return waker->irq >= 0 ? g_strdup_printf("interrupt %d", waker->irq) :
				 g_strdup("an interrupt");
}

int64_t tr_state_get_wakeup_ns(const tr_index *index, const struct tr_span *state)
{
	struct tr_wakeups wakeups;

	if (!tr_state_is_runnable(state->state) || !state->waker)
		return -1;
	wakeups = tr_index_sum_wakeups(
		index, tr_index_get_actor(index, tr_index_find_actor(index, state->thread)),
		(int64_t)state->start_ns, (int64_t)state->end_ns);
	return wakeups.count ? wakeups.to_ns - wakeups.from_ns : -1;
}

/* The span that an interval of the row's lane was made from, or NULL. It lives with the scan. */
static const struct tr_span *find_span(const tr_index *index, struct tr_row_id id,
				       struct tr_interval interval, tr_span_scan **scan)
{
	const struct tr_span *span;

	*scan = tr_span_scan_new(index, TR_BIT(id.kind), interval.end_ns, interval.end_ns - 1);
	while ((span = tr_span_scan_next(*scan))) {
		if (tr_row_id_get_key(tr_row_id_of(span)) == tr_row_id_get_key(id))
			break;
	}
	return span;
}

const struct tr_thread *tr_row_get_writer(const tr_index *index, tr_lane_reader *reader,
					  struct tr_row_id id, int64_t *ts_ns)
{
	const struct tr_layer *points = tr_row_get_points(index, id);
	const struct tr_lane *lane = tr_row_get_lane(index, id);
	g_autoptr(tr_span_scan) scan = NULL;
	const struct tr_span *span;

	*ts_ns = 0;
	if (points) {
		struct tr_point_reader all = tr_points_open(index, points);
		struct tr_point first = tr_points_get(&all, 0);

		*ts_ns = first.ts_ns;
		return first.thread < 0 ? NULL : tr_threads_get(index->facts.threads, first.thread);
	}
	if (!lane || !tr_lane_count(lane))
		return NULL;
	*ts_ns = lane->intervals.start_ns;
	span = find_span(index, id, tr_lane_get(reader, lane, 0), &scan);
	return span ? span->thread : NULL;
}

static void set_thread(json_object *object, const char *key, const struct tr_thread *thread)
{
	if (thread)
		tr_json_set_int(object, key, thread->index);
}

static void describe_state(const tr_index *index, const struct tr_span *span, json_object *slice)
{
	int64_t wakeup_ns = tr_state_get_wakeup_ns(index, span);
	g_autofree char *waker = NULL;

	tr_json_set_string(slice, "name", tr_thread_state_name(span->state));
	if (wakeup_ns >= 0)
		tr_json_set_int(tr_json_get(slice, "args"), "wakeup_ns", wakeup_ns);
	if (!span->waker || !tr_state_is_runnable(span->state))
		return;
	waker = tr_waker_name_new(span->waker);
	if (waker)
		tr_json_set_string(slice, "interrupt", waker);
	else
		set_thread(slice, "other", span->waker->thread);
	tr_json_set_int(slice, "waker_cpu", span->waker->cpu);
}

static void describe_modules_span(const tr_index *index, const struct tr_span *span,
				  json_object *slice)
{
	const struct tr_track_type *type = tr_span_get_type(span);
	json_object *args = tr_json_get(slice, "args");
	struct tr_short_text buffer;

	tr_json_set_string(slice, "name", tr_span_get_label(index, span, &buffer));
	if (type->flags & TR_TRACK_WAITING)
		set_thread(slice, "other", span->other);
	else if (span->track || type->flags & TR_TRACK_OF_CPU)
		set_thread(slice, "other", span->thread);
	if (span->has_ret)
		tr_json_set_int(slice, "result", span->ret);
	else if (!(type->flags & (TR_TRACK_ADDRESS | TR_TRACK_RESULT)))
		tr_json_set_int(slice, "id", span->id);
	for (unsigned int i = 0; i < tr_track_type_count_args(type); i++) {
		if (span->args[i] != -1)
			tr_json_set_int(args, type->args[i].name, span->args[i]);
	}
	if (type->flags & TR_TRACK_SELF_TIME && !span->cut)
		tr_json_set_int(args, "self_ns", (int64_t)span->self_ns);
	tr_json_set_bool(slice, "cut", span->cut);
	tr_json_set_bool(slice, "missed", tr_span_missed(span, 0));
}

static json_object *slice_new(int64_t from_ns, int64_t to_ns)
{
	json_object *slice = json_object_new_object();

	tr_json_set_int(slice, "from_ns", from_ns);
	tr_json_set_int(slice, "to_ns", to_ns);
	tr_json_set_object(slice, "args");
	return slice;
}

static json_object *span_to_json(const tr_index *index, const struct tr_span *span)
{
	json_object *slice = slice_new((int64_t)span->start_ns, (int64_t)span->end_ns);

	if (span->kind == TR_SPAN_CPU) {
		tr_json_set_string(slice, "name", span->thread->name);
		set_thread(slice, "other", span->thread);
		if (span->prio != TR_NO_PRIO)
			tr_json_set_int(slice, "priority", span->prio);
		tr_json_set_string(slice, "next_state", tr_thread_state_name(span->state));
	} else if (span->kind == TR_SPAN_STATE) {
		describe_state(index, span, slice);
		if (span->cpu >= 0)
			tr_json_set_int(slice, "cpu", span->cpu);
	} else {
		describe_modules_span(index, span, slice);
	}
	return slice;
}

/* The first span from an interval on, going one way, that lies no further than limit_ns. */
static json_object *walk_lane(const tr_index *index, tr_lane_reader *reader, struct tr_row_id id,
			      uint64_t place, int way, int64_t limit_ns)
{
	const struct tr_lane *lane = tr_row_get_lane(index, id);

	for (; place < tr_lane_count(lane); place += way) {
		struct tr_interval interval = tr_lane_get(reader, lane, place);
		g_autoptr(tr_span_scan) scan = NULL;
		const struct tr_span *span;

		if (way > 0 ? interval.start_ns > limit_ns : interval.end_ns <= limit_ns)
			break;
		if (interval.activity < TR_ACTIVITY_RUNNING)
			continue;
		span = find_span(index, id, interval, &scan);
		if (span)
			return span_to_json(index, span);
	}
	return NULL;
}

static json_object *find_in_lane(const tr_index *index, struct tr_row_id id, int64_t at_ns,
				 int64_t reach_ns, int step)
{
	g_autoptr(tr_lane_reader) reader = tr_lane_reader_new(index->file);
	const struct tr_lane *lane = tr_row_get_lane(index, id);
	uint64_t place = tr_lane_find(reader, lane, at_ns);
	json_object *found = walk_lane(index, reader, id, place, 1, at_ns);

	if (step) {
		g_autoptr(json_object) present = found;

		place = tr_lane_find(
			reader, lane,
			tr_json_get_int(present, step > 0 ? "to_ns" : "from_ns", at_ns));
		return step > 0 ? walk_lane(index, reader, id, place, 1, INT64_MAX) :
				  walk_lane(index, reader, id, place - 1, -1, INT64_MIN);
	}
	if (!found)
		found = walk_lane(index, reader, id, place, 1, at_ns + reach_ns);
	return found ?: walk_lane(index, reader, id, place - 1, -1, at_ns - reach_ns);
}

/* A value lasts until the next one, and a counter's no longer than until a gap. */
static int64_t find_value_end(const tr_index *index, struct tr_point_reader *reader, uint64_t place,
			      int64_t from_ns)
{
	int64_t to_ns = place + 1 < reader->layer->points.count ?
				tr_points_get(reader, place + 1).ts_ns :
				index->end_ns;

	if (tr_kinds[reader->layer->id.kind]->shape != TR_COUNTER)
		return to_ns;
	for (size_t i = 0; i < index->n_gaps && index->gaps[i].from_ns < to_ns; i++) {
		if (index->gaps[i].to_ns > from_ns)
			return MAX(index->gaps[i].from_ns, from_ns);
	}
	return to_ns;
}

static json_object *point_to_json(const tr_index *index, struct tr_point_reader *reader,
				  uint64_t place)
{
	struct tr_point point;
	json_object *slice;

	if (place >= reader->layer->points.count)
		return NULL;
	point = tr_points_get(reader, place);
	if (reader->layer->role == TR_LAYER_MARKS) {
		slice = slice_new(point.ts_ns, point.ts_ns);
		tr_json_set_string(slice, "name", point.text);
	} else if (isfinite(point.value)) {
		slice = slice_new(point.ts_ns, find_value_end(index, reader, place, point.ts_ns));
		tr_json_set_string(slice, "name", tr_value_text(point.value).s);
		tr_json_set(slice, "value",
			    json_object_new_double_s(point.value, tr_value_text(point.value).s));
	} else {
		return NULL;
	}
	return slice;
}

static json_object *find_point(const tr_index *index, const struct tr_layer *layer, int64_t at_ns,
			       int64_t reach_ns, int step)
{
	struct tr_point_reader reader = tr_points_open(index, layer);
	uint64_t after = tr_points_find(&reader, at_ns + 1);
	g_autoptr(json_object) before = NULL, next = NULL;

	if (step) {
		uint64_t place = step > 0 ? after : tr_points_find(&reader, at_ns) - 1;

		return point_to_json(index, &reader, place) ?:
			       point_to_json(index, &reader, place + step);
	}
	before = point_to_json(index, &reader, after - 1);
	next = point_to_json(index, &reader, after);
	if (before && tr_json_get_int(before, "to_ns", 0) >= at_ns - reach_ns)
		return g_steal_pointer(&before);
	if (next && tr_json_get_int(next, "from_ns", 0) <= at_ns + reach_ns)
		return g_steal_pointer(&next);
	return NULL;
}

json_object *tr_timeline_find_slice(const tr_index *index, struct tr_row_id id, int64_t at_ns,
				    int64_t reach_ns, int step)
{
	const struct tr_layer *points = tr_row_get_points(index, id);
	json_object *result = tr_json_document_new("slice/1"), *slice = NULL;

	at_ns = MIN(at_ns, INT64_MAX / 2);
	reach_ns = MIN(reach_ns, INT64_MAX / 4);
	if (points)
		slice = find_point(index, points, at_ns, reach_ns, step);
	else if (tr_row_get_lane(index, id))
		slice = find_in_lane(index, id, at_ns, reach_ns, step);
	tr_json_set(result, "slice", slice);
	return result;
}
