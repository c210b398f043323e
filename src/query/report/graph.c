/* SPDX-License-Identifier: MIT */
/* A graph may have only exits, so its trees grow from the leaves: each call adopts its callees. */
#include "query/report/graph.h"

#include "analysis/labels.h"
#include "analysis/module.h"
#include "query/report/boards.h"
#include "query/report/rows.h"
#include "query/report/scope.h"
#include "trace/machines.h"

#define MAX_NODES 500000

struct node {
	struct node *next, *callees;
	int64_t id;
	uint64_t self_ns;
	uint8_t kind;
};

/* Calls at one depth that have returned, with no gap between them, while their caller has not. */
struct level {
	struct node *calls;
	uint64_t end_ns, gaps;
	unsigned int depth;
};

/* A thread's calls, or those of one CPU's idle task. */
struct tree {
	const struct tr_thread *thread;
	GArray *levels; /* deepest last */
	struct node *roots;
};

struct graph {
	struct tr_scope scope;
	GHashTable *trees;
	size_t nodes;
	uint64_t gaps;
};

/* Returns their time. */
static uint64_t free_nodes(struct node *node, size_t *count)
{
	uint64_t ns = 0;

	while (node) {
		struct node *next = node->next;

		ns += node->self_ns + free_nodes(node->callees, count);
		--*count;
		g_free(node);
		node = next;
	}
	return ns;
}

/* Takes the list `from`. What it finds goes to the front, where the next search ends soonest. */
static void merge(struct graph *graph, struct node **list, struct node *from)
{
	if (!*list) {
		*list = from;
		return;
	}
	while (from) {
		struct node *node = from, **at = list;

		from = from->next;
		while (*at && (*at)->id != node->id)
			at = &(*at)->next;
		if (*at) {
			struct node *same = *at;

			*at = same->next;
			same->self_ns += node->self_ns;
			merge(graph, &same->callees, node->callees);
			graph->nodes--;
			g_free(node);
			node = same;
		}
		node->next = *list;
		*list = node;
	}
}

static struct tree *need_tree(struct graph *graph, const struct tr_span *span)
{
	void *key = span->thread->tid ? (void *)span->thread : GINT_TO_POINTER(span->cpu);
	struct tree *tree = g_hash_table_lookup(graph->trees, key);

	if (!tree) {
		tree = g_new0(struct tree, 1);
		tree->thread = span->thread;
		tree->levels = g_array_new(false, false, sizeof(struct level));
		g_hash_table_insert(graph->trees, key, tree);
	}
	return tree;
}

static struct level *get_deepest(const struct tree *tree)
{
	return tree->levels->len ?
		       &g_array_index(tree->levels, struct level, tree->levels->len - 1) :
		       NULL;
}

/* A call that is cut or not selected has no time, but is still the caller of those that have. */
static void on_span(void *data, const struct tr_span *span)
{
	struct graph *graph = data;
	struct tree *tree = need_tree(graph, span);
	struct node *node = g_new(struct node, 1);
	struct level *level;

	*node = (struct node){ .id = span->id, .kind = span->kind };
	if (!span->cut && tr_scope_has_span(&graph->scope, span))
		node->self_ns = span->self_ns;
	while ((level = get_deepest(tree)) && level->depth > span->depth) {
		merge(graph, level->end_ns >= span->start_ns ? &node->callees : &tree->roots,
		      level->calls);
		g_array_set_size(tree->levels, tree->levels->len - 1);
	}
	/* Beyond the limit, stacks lose their inner frames and keep their time. */
	if (++graph->nodes > MAX_NODES)
		node->self_ns += free_nodes(g_steal_pointer(&node->callees), &graph->nodes);

	if (!level || level->depth < span->depth || level->gaps != graph->gaps) {
		g_array_append_val(tree->levels,
				   ((struct level){ .depth = span->depth, .gaps = graph->gaps }));
		level = get_deepest(tree);
	}
	level->end_ns = span->end_ns;
	merge(graph, &level->calls, node);
}

static void on_gap(void *data, struct tr_cursor *cursor, const struct tr_event *event,
		   const struct tr_thread *thread)
{
	((struct graph *)data)->gaps++;
}

struct walk {
	tr_report *report;
	struct tr_trace *trace;
	const struct tr_report_stack *model;
	const char *frames[TR_MAX_DEPTH];
};

static void add_stacks(struct walk *walk, const struct node *node, size_t depth)
{
	for (; node; node = node->next) {
		const char *name = tr_span_get_name(walk->trace, node->kind, node->id, NULL);
		size_t size = (depth + 1) * sizeof(*walk->frames);
		struct tr_report_stack *row;

		walk->frames[depth] = tr_report_keep_text(
			walk->report, name ?: tr_span_id_text(node->kind, node->id).s);
		add_stacks(walk, node->callees, depth + 1);
		if (!node->self_ns)
			continue;
		row = tr_rows_add_sized(walk->report->stacks, sizeof(*row) + size);
		*row = *walk->model;
		row->samples = (int64_t)node->self_ns;
		row->depth = depth + 1;
		memcpy(row->frames, walk->frames, size);
	}
}

/* Calls whose callers never returned stand as they are. */
static void gather(struct graph *graph, struct tree *tree)
{
	for (unsigned int i = 0; i < tree->levels->len; i++)
		merge(graph, &tree->roots, g_array_index(tree->levels, struct level, i).calls);
	g_array_unref(tree->levels);
}

static bool add_machine(tr_report *report, struct tr_trace *trace,
			const struct tr_report_selection *selection, const struct tr_wait *wait,
			GError **error)
{
	g_autoptr(GHashTable) trees = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	g_autofree struct walk *walk = g_new0(struct walk, 1);
	struct graph graph = { .trees = trees };
	const struct tr_sink sink = {
		.data = &graph,
		.spans = tr_kinds_with(TR_TRACK_CODE) & tr_kinds_with(TR_TRACK_SELF_TIME) &
			 ~tr_kinds_with(TR_TRACK_HANDLER),
		.all_cut_spans = true,
		.span = on_span,
		.events = TR_BIT(TR_EVENT_GAP),
		.event = on_gap,
	};
	g_autoptr(tr_tracker) tracker = tr_tracker_new(trace, &sink);
	g_autoptr(tr_cursor) cursor = NULL;
	bool read = tr_scope_init(&graph.scope, trace, NULL, selection, wait, error) &&
		    (cursor = tr_cursor_new(trace, 0, wait, error)) &&
		    tr_tracker_run(tracker, cursor, error);
	GHashTableIter iter;
	void *item;

	walk->report = report;
	walk->trace = trace;
	g_hash_table_iter_init(&iter, trees);
	while (g_hash_table_iter_next(&iter, NULL, &item)) {
		struct tree *tree = item;

		gather(&graph, tree);
		walk->model = &(struct tr_report_stack){
			.kind = TR_STACK_GRAPH,
			.who = tr_report_who_of(report, tree->thread),
			.process = tr_report_keep_text(report,
						       tr_thread_get_process_name(tree->thread)),
			.pid = tr_unless_negative(tree->thread->pid),
		};
		if (read)
			add_stacks(walk, tree->roots, 0);
		free_nodes(tree->roots, &graph.nodes);
	}
	tr_scope_clear(&graph.scope);
	return read;
}

bool tr_report_add_graph(tr_report *report, struct tr_trace *trace,
			 const struct tr_report_selection *selection, const struct tr_wait *wait,
			 GError **error)
{
	g_autoptr(GHashTable) found = g_hash_table_new(NULL, NULL);
	struct tr_report_selection lenient = *selection;
	const struct tr_report_board *board;

	if (!report->boards)
		return add_machine(report, trace, selection, wait, error);

	lenient.found = found;
	for (size_t i = 0; (board = tr_report_get_board(report, i)); i++) {
		if (!add_machine(board->report, tr_trace_get_machine(trace, board->machine),
				 &lenient, wait, error))
			return false;
	}
	tr_report_join_rows(report);
	return true;
}
