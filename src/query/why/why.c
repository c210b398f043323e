/* SPDX-License-Identifier: MIT */
/* Puts an explanation together as schemas/why.schema.json has it. */
#include "query/why/summary.h"

#include "query/actor-json.h"
#include "query/why/causes.h"
#include "query/why/words.h"

#define MAX_ROWS 8
#define MAX_PATH_ROWS 40
#define MAX_HOT_STACKS 5

static const struct {
	const char *verdict, *state, *key;
} costs[TR_N_COSTS] = {
	[TR_COST_RUNNING] = { "cpu_bound", "running", "running_ns" },
	[TR_COST_WAITING] = { "waiting_for_cpu", "waiting_for_cpu", "waiting_for_cpu_ns" },
	[TR_COST_BLOCKED] = { "blocked", "blocked", "blocked_ns" },
	[TR_COST_INTERRUPTED] = { "interrupted", "interrupted", "interrupted_ns" },
	[TR_COST_UNKNOWN] = { "unknown", "unknown", "unknown_ns" },
};

static const char *const window_names[] = {
	[TR_WINDOW_WAKEUP] = "worst_wakeup",
	[TR_WINDOW_MARKERS] = "markers",
	[TR_WINDOW_TIMES] = "times",
	[TR_WINDOW_LIFETIME] = "lifetime",
};

/* A tally's entry, with the node that has it. */
struct finding {
	const struct tr_node *node;
	const struct tr_tally_entry *entry;
};

typedef void (*describe_fn)(const tr_path *path, const struct finding *finding, json_object *row);

static json_object *actor_new(const tr_path *path, uint32_t number, int prio)
{
	const struct tr_actor *actor = tr_path_get_actor(path, number);
	int shown_prio = tr_words_notable_priority(path->index, prio);
	json_object *object = json_object_new_object();

	tr_actor_describe(actor, object);
	tr_json_set_string(object, "label", tr_words_ranked(path->index, actor, shown_prio).s);
	if (actor->kind == TR_ACTOR_THREAD && prio != TR_NO_PRIO)
		tr_json_set_int(object, "priority", prio);
	return object;
}

json_object *tr_why_culprit_new(const tr_index *index, uint32_t culprit)
{
	json_object *object = culprit ? json_object_new_object() : NULL;

	if (culprit & TR_DEVICE) {
		tr_json_set_string(object, "kind", "device");
		tr_json_set(object, "id", NULL);
		tr_json_set_string(object, "name", index->tracks[culprit & ~TR_DEVICE].name);
		if (index->board)
			tr_json_set_string(object, "board",
					   tr_index_of_track(index, culprit & ~TR_DEVICE)->board);
	} else if (culprit) {
		tr_actor_describe(tr_index_get_actor(index, culprit), object);
	}
	if (culprit)
		tr_json_set_string(object, "label", tr_words_culprit(index, culprit).s);
	return object;
}

static json_object *states_new(const struct tr_node *node)
{
	json_object *states = json_object_new_object();

	for (enum tr_cost cost = 0; cost < TR_N_COSTS; cost++)
		tr_json_set_int(states, costs[cost].key, node->cost_ns[cost]);
	return states;
}

static json_object *frames_new(const char *stack)
{
	g_auto(GStrv) frames = g_strsplit(stack ?: "", "\n", -1);
	json_object *list = json_object_new_array();

	for (char **frame = frames; *frame; frame++) {
		if (**frame)
			tr_json_push_string(list, *frame);
	}
	return list;
}

static void set_stack(const tr_path *path, uint32_t stack, json_object *row)
{
	const char *of_program = tr_words_get_user_frames(path->index, stack);

	tr_json_set(row, "stack", frames_new(tr_index_get_string(path->index, stack)));
	if (of_program)
		tr_json_set(row, "user_stack", frames_new(of_program));
}

static json_object *blame_new(const tr_path *path, uint32_t actor, int prio, const char *how,
			      int64_t ns)
{
	json_object *culprit;

	if (actor == TR_NOBODY)
		return NULL;
	culprit = actor & TR_DEVICE ? tr_why_culprit_new(path->index, actor) :
				      actor_new(path, actor, prio);
	tr_json_set_string(culprit, "how", how);
	tr_json_set_int(culprit, "ns", ns);
	return culprit;
}

/* A timer is nobody's fault but that of the thread that chose to sleep. */
static json_object *culprit_new(const tr_path *path)
{
	const struct tr_node *node = tr_path_follow(path, path->root), *child;
	struct tr_blame blame = tr_path_get_blame(path);
	const struct tr_tally_entry *top;

	if (blame.culprit & TR_DEVICE)
		return blame_new(path, blame.culprit, TR_NO_PRIO, "awaited", blame.ns);
	if (blame.cause == TR_CAUSE_THROTTLED || blame.cause == TR_CAUSE_STOPPED)
		return blame_new(path, node->actor, node->prio, tr_cause_name(blame.cause),
				 blame.ns);

	switch (tr_node_get_verdict(node)) {
	case TR_COST_RUNNING:
		return blame_new(path, node->actor, node->prio, "computing",
				 node->cost_ns[TR_COST_RUNNING]);
	case TR_COST_WAITING:
		top = tr_tally_get_top(&node->holders);
		return blame_new(path, top->key[0], top->prio, "held_cpu", top->ns);
	case TR_COST_INTERRUPTED:
		top = tr_tally_get_top(&node->interrupts);
		return blame_new(path, top->key[0], TR_NO_PRIO, "interrupted", top->ns);
	case TR_COST_BLOCKED:
		child = node->children->pdata[0];
		top = tr_tally_get_top(&child->waits);
		if (tr_actor_get_source(tr_path_get_actor(path, child->actor),
					tr_index_get_string(path->index, top->key[0])) ==
		    TR_SOURCE_TIMER)
			return blame_new(path, node->actor, node->prio, "slept", child->ns);
		return blame_new(path, child->actor, TR_NO_PRIO, "awaited", child->ns);
	default:
		return NULL;
	}
}

static bool is_notable(const tr_path *path, int64_t ns)
{
	return ns >= path->root->ns / 100;
}

static void add_path(const tr_path *path, const struct tr_node *node, json_object *rows)
{
	json_object *row = tr_json_push_object(rows);
	int64_t left_out_ns = 0;

	tr_json_set_int(row, "depth", node->depth);
	tr_json_set(row, "actor", actor_new(path, node->actor, node->prio));
	tr_json_set_int(row, "ns", node->ns);
	if (tr_path_get_actor(path, node->actor)->kind != TR_ACTOR_THREAD)
		return;

	tr_json_set(row, "states", states_new(node));
	for (unsigned int i = 0; i < node->children->len; i++) {
		const struct tr_node *child = node->children->pdata[i];

		if (is_notable(path, child->ns) && tr_json_length(rows) < MAX_PATH_ROWS)
			add_path(path, child, rows);
		else
			left_out_ns += child->ns;
	}
	tr_json_set_int(row, "left_out_ns", left_out_ns);
}

static void add_steps(const tr_path *path, json_object *rows)
{
	for (unsigned int i = 0; i < path->n_steps; i++) {
		const struct tr_step *step = &path->steps[i];
		json_object *row = tr_json_push_object(rows);

		tr_json_set_int(row, "at_ns", step->from_ns);
		tr_json_set_int(row, "ns", step->to_ns - step->from_ns);
		tr_json_set(row, "thread", actor_new(path, step->node->actor, TR_NO_PRIO));
		tr_json_set_string(row, "state", costs[step->cost].state);
		if (step->cpu != TR_NO_CPU)
			tr_json_set_int(row, "cpu", step->cpu);
		if (step->other != TR_NOBODY)
			tr_json_set(row, "by", actor_new(path, step->other, TR_NO_PRIO));
	}
}

static void add_times(const struct tr_tally_entry *entry, json_object *row)
{
	tr_json_set_int(row, "ns", entry->ns);
	tr_json_set_int(row, "count", (int64_t)entry->count);
	tr_json_set_int(row, "longest_ns", entry->longest_ns);
	tr_json_set_int(row, "longest_at_ns", entry->at_ns);
}

static void describe_holder(const tr_path *path, const struct finding *finding, json_object *row)
{
	tr_json_set(row, "thread", actor_new(path, finding->node->actor, finding->node->prio));
	tr_json_set(row, "by", actor_new(path, finding->entry->key[0], finding->entry->prio));
	add_times(finding->entry, row);
	if (finding->entry->cpu != TR_NO_CPU)
		tr_json_set_int(row, "cpu", finding->entry->cpu);
}

static void describe_wait(const tr_path *path, const struct finding *finding, json_object *row)
{
	tr_json_set(row, "thread", actor_new(path, finding->node->parent->actor, TR_NO_PRIO));
	tr_json_set(row, "by", actor_new(path, finding->node->actor, TR_NO_PRIO));
	add_times(finding->entry, row);
	tr_json_set_string(row, "call", tr_index_get_string(path->index, finding->entry->key[0]));
	set_stack(path, finding->entry->key[1], row);
}

static void describe_samples(const tr_path *path, const struct finding *finding, json_object *row)
{
	tr_json_set(row, "thread", actor_new(path, finding->node->actor, TR_NO_PRIO));
	tr_json_set_int(row, "samples", (int64_t)finding->entry->count);
	set_stack(path, finding->entry->key[0], row);
}

static int largest_first(const void *left, const void *right)
{
	const struct tr_tally_entry *a = ((const struct finding *)left)->entry;
	const struct tr_tally_entry *b = ((const struct finding *)right)->entry;

	if (a->ns != b->ns)
		return a->ns < b->ns ? 1 : -1;
	return (a->count < b->count) - (a->count > b->count);
}

/* The largest entries of one tally, at `offset` in every node of the path. */
static json_object *findings_new(const tr_path *path, size_t offset, describe_fn describe,
				 unsigned int limit)
{
	g_autoptr(GArray) findings = g_array_new(false, false, sizeof(struct finding));
	json_object *rows = json_object_new_array();

	for (unsigned int i = 0; i < path->nodes->len; i++) {
		const struct tr_node *node = path->nodes->pdata[i];
		g_autoptr(GPtrArray) entries =
			tr_tally_sorted_new((const void *)((const char *)node + offset));

		for (unsigned int n = 0; n < MIN(entries->len, limit); n++) {
			struct finding finding = { node, entries->pdata[n] };

			if (describe == describe_samples || is_notable(path, finding.entry->ns))
				g_array_append_val(findings, finding);
		}
	}

	g_array_sort(findings, largest_first);
	for (unsigned int i = 0; i < MIN(findings->len, limit); i++)
		describe(path, &g_array_index(findings, struct finding, i),
			 tr_json_push_object(rows));
	return rows;
}

static void add_evidence(const tr_path *path, json_object *result)
{
	static const struct {
		const char *key;
		size_t offset;
		describe_fn describe;
		unsigned int limit;
	} lists[] = {
		{ "cpu_holders", offsetof(struct tr_node, holders), describe_holder, MAX_ROWS },
		{ "inversions", offsetof(struct tr_node, inversions), describe_holder, MAX_ROWS },
		{ "interrupts", offsetof(struct tr_node, interrupts), describe_holder, MAX_ROWS },
		{ "waits", offsetof(struct tr_node, waits), describe_wait, MAX_ROWS },
		{ "hot_stacks", offsetof(struct tr_node, samples), describe_samples,
		  MAX_HOT_STACKS },
	};

	add_path(path, path->root, tr_json_set_array(result, "path"));
	add_steps(path, tr_json_set_array(result, "steps"));
	for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
		tr_json_set(result, lists[i].key,
			    findings_new(path, lists[i].offset, lists[i].describe, lists[i].limit));
}

static void add_window(const struct tr_window *window, json_object *object)
{
	tr_json_set_int(object, "from_ns", window->from_ns);
	tr_json_set_int(object, "to_ns", window->to_ns);
	tr_json_set_int(object, "duration_ns", window->to_ns - window->from_ns);
	tr_json_set_string(object, "chosen_by", window_names[window->kind]);
	if (window->candidates)
		tr_json_set_int(object, "longest_of", (int64_t)window->candidates);
}

static void tell_owner(json_object *actor, const char *consequence, json_object *sentences)
{
	const char *owner = tr_json_get_string(actor, "owner", NULL);
	g_autofree char *sentence = NULL;

	if (!owner)
		return;

	sentence = g_strdup_printf(
		"%s is a thread of %s%s.", tr_json_get_string(actor, "label", ""),
		g_str_equal(owner, "ssh") ? "the SSH server" : "tracerec itself", consequence);
	tr_json_push_string(sentences, sentence);
}

static void tell_owners(json_object *result, json_object *sentences)
{
	json_object *thread = tr_json_get(result, "thread");
	json_object *culprit = tr_json_get(result, "culprit");

	tell_owner(thread, "", sentences);
	if (tr_json_get_int(culprit, "id", 0) != tr_json_get_int(thread, "id", 0) ||
	    !json_object_equal(tr_json_get(culprit, "board"), tr_json_get(thread, "board")))
		tell_owner(culprit, ", so the recording may have caused this delay", sentences);
}

json_object *tr_why_explain(const tr_index *index, const struct tr_why_query *query,
			    const struct tr_wait *wait, GError **error)
{
	g_autoptr(tr_lane_reader) reader = tr_lane_reader_new(index->file);
	g_autoptr(tr_path) path = NULL;
	json_object *result, *sentences;
	struct tr_window window;

	if (!tr_why_query_check(query, error) ||
	    !tr_window_choose(index, reader, query, &window, error))
		return NULL;
	path = tr_path_new(index, reader, window.thread, window.from_ns, window.to_ns, wait, error);
	if (!path)
		return NULL;

	result = tr_json_document_new("why/1");
	sentences = tr_json_set_array(result, "summary");
	tr_why_summarise(path, &window, sentences);
	tr_json_set(result, "thread", actor_new(path, window.thread, path->root->prio));
	add_window(&window, tr_json_set_object(result, "window"));
	tr_json_set_string(result, "verdict", costs[tr_node_get_verdict(path->root)].verdict);
	tr_json_set(result, "states", states_new(path->root));
	tr_json_set_string(result, "cause", tr_cause_name(tr_path_get_blame(path).cause));
	tr_json_set(result, "culprit", culprit_new(path));
	tell_owners(result, sentences);
	add_evidence(path, result);
	tr_json_set_string(result, "loss", tr_index_get_whole_loss(index));
	tr_index_describe_boards(index, result);
	tr_why_add_unknowns(path, result, sentences);
	return result;
}

json_object *tr_why_explain_trace(struct tr_trace *trace, const struct tr_why_query *query,
				  const struct tr_wait *wait, GError **error)
{
	g_autoptr(tr_index) index = NULL;

	if (!tr_why_query_check(query, error))
		return NULL;
	index = tr_index_open_machines(trace, wait, error);
	return index ? tr_why_explain(index, query, wait, error) : NULL;
}
