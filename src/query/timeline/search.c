/* SPDX-License-Identifier: MIT */
/* Finds the slices and marks whose names hold a text. */
#include "query/json-text.h"
#include "query/timeline/find.h"

#include <inttypes.h>

#define STEPS_BETWEEN_CHECKS 65536

struct hit {
	int64_t from_ns, to_ns;
	struct tr_row_id id;
	const char *name;
};

enum verdict { UNTRIED, MATCHES, DIFFERS };

struct search {
	const tr_index *index;
	const char *text;
	const struct tr_wait *wait;
	int64_t from_ns, until_ns; /* what starts after until_ns would not be among the first */
	size_t limit;
	uint64_t steps, count, earlier;
	GArray *hits;
	GByteArray *verdicts; /* by the number of a string */
};

static int compare_hits(const void *left, const void *right)
{
	const struct hit *a = left, *b = right;

	return (a->from_ns > b->from_ns) - (a->from_ns < b->from_ns);
}

static void keep_first_hits(struct search *search)
{
	g_array_sort(search->hits, compare_hits);
	if (search->hits->len < search->limit)
		return;
	g_array_set_size(search->hits, search->limit);
	search->until_ns = g_array_index(search->hits, struct hit, search->limit - 1).from_ns;
}

static void add_hit(struct search *search, struct hit hit)
{
	search->count++;
	if (hit.from_ns < search->from_ns)
		search->earlier++;
	else if (hit.from_ns <= search->until_ns)
		g_array_append_val(search->hits, hit);
	if (search->hits->len >= 2 * search->limit)
		keep_first_hits(search);
}

static bool label_matches(struct search *search, uint32_t label)
{
	GByteArray *verdicts = search->verdicts;

	while (label >= verdicts->len)
		g_byte_array_append(verdicts, &(uint8_t){ UNTRIED }, 1);
	if (verdicts->data[label] == UNTRIED) {
		const char *name = tr_index_get_string(search->index, label);

		verdicts->data[label] = name && strcasestr(name, search->text) ? MATCHES : DIFFERS;
	}
	return verdicts->data[label] == MATCHES;
}

static bool may_go_on(struct search *search, GError **error)
{
	return ++search->steps % STEPS_BETWEEN_CHECKS || tr_wait_check(search->wait, error);
}

static bool search_lane(struct search *search, tr_lane_reader *reader, struct tr_row_id id,
			const struct tr_lane *lane, GError **error)
{
	for (uint64_t place = 0; place < tr_lane_count(lane); place++) {
		struct tr_interval slice = tr_lane_get(reader, lane, place);

		if (slice.activity == TR_ACTIVITY_RUNNING && label_matches(search, slice.label))
			add_hit(search,
				(struct hit){ slice.start_ns, slice.end_ns, id,
					      tr_index_get_string(search->index, slice.label) });
		if (!may_go_on(search, error))
			return false;
	}
	return true;
}

static bool search_marks(struct search *search, const struct tr_layer *layer, GError **error)
{
	struct tr_point_reader reader = tr_points_open(search->index, layer);

	for (uint64_t place = 0; place < layer->points.count; place++) {
		struct tr_point mark = tr_points_get(&reader, place);

		if (strcasestr(mark.text, search->text))
			add_hit(search,
				(struct hit){ mark.ts_ns, mark.ts_ns, layer->id, mark.text });
		if (!may_go_on(search, error))
			return false;
	}
	return true;
}

static bool search_row(struct search *search, tr_lane_reader *reader, struct tr_row_id id,
		       GError **error)
{
	const struct tr_layer *marks = tr_index_find_layer(search->index, id, TR_LAYER_MARKS);
	const struct tr_lane *lane = tr_row_get_lane(search->index, id);

	/* A thread's user events are on the trace's row too. */
	if (id.kind <= TR_SPAN_STATE || id.kind == TR_ROW_EVENT ||
	    (id.kind == TR_ROW_USER && id.place == TR_ON_THREAD))
		return true;
	if (marks)
		return search_marks(search, marks, error);
	return !lane || search_lane(search, reader, id, lane, error);
}

static json_object *hits_to_json(const GArray *hits)
{
	GString *out = g_string_new("[");

	for (unsigned int i = 0; i < hits->len; i++) {
		const struct hit *hit = &g_array_index(hits, struct hit, i);

		g_string_append_printf(out,
				       "%s{\"from_ns\":%" PRId64 ",\"to_ns\":%" PRId64 ",\"row\":",
				       i ? "," : "", hit->from_ns, hit->to_ns);
		tr_row_append_name(out, hit->id);
		tr_string_append_json(g_string_append(out, ",\"name\":"), hit->name);
		g_string_append_c(out, '}');
	}
	return tr_json_array_take(out);
}

json_object *tr_timeline_search(const tr_index *index, const char *text, int64_t from_ns,
				size_t limit, const struct tr_wait *wait, GError **error)
{
	g_autoptr(GArray) rows = tr_rows_list_new(index, index->start_ns, index->end_ns);
	g_autoptr(tr_lane_reader) reader = tr_lane_reader_new(index->file);
	g_autoptr(GArray) hits = g_array_new(false, false, sizeof(struct hit));
	g_autoptr(GByteArray) verdicts = g_byte_array_new();
	struct search search = { index,	    text,  wait,	 from_ns,
				 INT64_MAX, limit, .hits = hits, .verdicts = verdicts };
	json_object *result;

	for (unsigned int i = 0; i < rows->len; i++) {
		if (!search_row(&search, reader, g_array_index(rows, struct tr_row_id, i), error))
			return NULL;
	}
	keep_first_hits(&search);

	result = tr_json_document_new("search/1");
	tr_json_set_int(result, "count", (int64_t)search.count);
	tr_json_set_int(result, "earlier", (int64_t)search.earlier);
	tr_json_set(result, "hits", hits_to_json(hits));
	return result;
}
