/*
 * The tracks that the page draws as graphs: counters, and levels that have a unit. Outside the
 * windows of full detail a bin keeps its first, lowest, highest and last value, so that a graph
 * still has every peak.
 */
#include "analysis/labels.h"
#include "export/html/page.h"

#include <inttypes.h>
#include <math.h>

#define MAX_POINTS 2000000

enum { FIRST, LOWEST, HIGHEST, LAST, N_KEPT };

struct point {
	uint64_t ts_ns, number;
	double value; /* NAN where it becomes unknown */
};

struct graph {
	struct tr_html_place place; /* first, as it starts with the table's key */
	GString *points;
	uint64_t written_ns, count;
	uint64_t end_ns; /* of the last level */
	bool has_kept, full;
	struct point kept[N_KEPT]; /* of one bin, and not written yet */
};

struct tr_html_graphs {
	const struct tr_html_page *page;
	GHashTable *by_key;
	GPtrArray *all;
	size_t points;
};

bool tr_html_is_graph(const struct tr_track_type *type)
{
	return type->shape == TR_COUNTER || (type->shape == TR_LEVELS && type->unit);
}

static void graph_free(void *data)
{
	struct graph *graph = data;

	g_string_free(graph->points, true);
	g_free(graph);
}

tr_html_graphs *tr_html_graphs_new(const struct tr_html_page *page)
{
	tr_html_graphs *graphs = g_new0(tr_html_graphs, 1);

	graphs->page = page;
	graphs->by_key = g_hash_table_new(g_int64_hash, g_int64_equal);
	graphs->all = g_ptr_array_new_with_free_func(graph_free);
	return graphs;
}

void tr_html_graphs_free(tr_html_graphs *graphs)
{
	g_hash_table_unref(graphs->by_key);
	g_ptr_array_unref(graphs->all);
	g_free(graphs);
}

static void write_point(tr_html_graphs *graphs, struct graph *graph, struct point point)
{
	bool has_room = graphs->points++ < MAX_POINTS;

	if (graph->full)
		return;

	/* The last value that fits must not seem to hold for ever. */
	graph->full = !has_room;
	point.ts_ns = MAX(point.ts_ns, graph->written_ns);
	g_string_append_printf(graph->points, "%s%" PRIu64 ",%s", graph->points->len ? "," : "",
			       point.ts_ns - graph->written_ns,
			       has_room && isfinite(point.value) ? tr_value_text(point.value).s :
								   "null");
	graph->written_ns = point.ts_ns;
}

static void write_kept(tr_html_graphs *graphs, struct graph *graph)
{
	const struct point *kept = graph->kept;
	bool falls = kept[HIGHEST].number < kept[LOWEST].number;
	const struct point order[] = { kept[FIRST], kept[falls ? HIGHEST : LOWEST],
				       kept[falls ? LOWEST : HIGHEST], kept[LAST] };

	for (size_t i = 0; graph->has_kept && i < N_KEPT; i++) {
		if (!i || order[i].number != order[i - 1].number)
			write_point(graphs, graph, order[i]);
	}
	graph->has_kept = false;
}

static void add_point(tr_html_graphs *graphs, struct graph *graph, uint64_t ts_ns, double value)
{
	const struct tr_html_page *page = graphs->page;
	struct point point = { MAX(ts_ns, page->from_ns), graph->count++, value };
	uint64_t bin_ns = tr_html_get_bin_ns(page);
	struct point *kept = graph->kept;

	/* Of the values before the page, only the last still holds on it. */
	if (ts_ns < page->from_ns) {
		graph->has_kept = false;
	} else if (isnan(value) || tr_html_has_detail(page, ts_ns, ts_ns)) {
		write_kept(graphs, graph);
		write_point(graphs, graph, point);
		return;
	} else if ((ts_ns - page->from_ns) / bin_ns !=
		   (kept[FIRST].ts_ns - page->from_ns) / bin_ns) {
		write_kept(graphs, graph);
	}

	if (!graph->has_kept)
		kept[FIRST] = point;
	if (!graph->has_kept || value < kept[LOWEST].value)
		kept[LOWEST] = point;
	if (!graph->has_kept || value > kept[HIGHEST].value)
		kept[HIGHEST] = point;
	kept[LAST] = point;
	graph->has_kept = true;
}

static struct graph *need_graph(tr_html_graphs *graphs, const struct tr_span *span)
{
	struct tr_html_place place = tr_html_place_of(span);
	struct graph *graph = g_hash_table_lookup(graphs->by_key, &place.key);

	if (graph)
		return graph;
	graph = g_new0(struct graph, 1);
	graph->place = place;
	graph->points = g_string_new(NULL);
	graph->written_ns = graphs->page->from_ns;
	g_hash_table_add(graphs->by_key, graph);
	g_ptr_array_add(graphs->all, graph);
	return graph;
}

void tr_html_graphs_add(tr_html_graphs *graphs, const struct tr_span *span)
{
	bool is_level = tr_span_get_type(span)->shape == TR_LEVELS;
	struct graph *graph;

	if (span->start_ns > graphs->page->to_ns ||
	    (is_level && span->end_ns < graphs->page->from_ns))
		return;

	graph = need_graph(graphs, span);
	if (is_level && graph->count && graph->end_ns < span->start_ns)
		add_point(graphs, graph, graph->end_ns, NAN);
	add_point(graphs, graph, span->start_ns, is_level ? (double)span->id : span->value);
	graph->end_ns = span->end_ns;
}

size_t tr_html_graphs_finish(tr_html_graphs *graphs, json_object *tracks)
{
	for (unsigned int i = 0; i < graphs->all->len; i++) {
		struct graph *graph = graphs->all->pdata[i];

		if (tr_kinds[graph->place.kind]->shape == TR_LEVELS)
			add_point(graphs, graph, MIN(graph->end_ns, graphs->page->to_ns), NAN);
		write_kept(graphs, graph);
		tr_json_set(tr_html_push_track(tracks, &graph->place), "points",
			    tr_html_numbers_new(graph->points));
	}
	return graphs->points - MIN(graphs->points, MAX_POINTS);
}
