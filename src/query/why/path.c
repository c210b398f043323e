/* SPDX-License-Identifier: MIT */
#include "query/why/path.h"

#include "index/moments.h"
#include "query/why/causes.h"
#include "query/why/retries.h"
#include "query/why/workers.h"

#include <stdlib.h>

#define FIRST_NORMAL_PRIO 100
#define CHECK_EVERY 65536

struct walk {
	tr_path *path;
	GHashTable *nodes;   /* by parent and actor */
	struct tr_step step; /* the latest, which may yet grow */
	int64_t shortest_step_ns;
	int16_t root_prio;	       /* during the wait that is being followed */
	unsigned int visits, networks; /* the network softirqs on the way from the root */
	const struct tr_wait *wait;
	GError *error;
};

/* A thread, in an interval in which it runs or waits for a CPU. */
struct on_cpu {
	struct tr_node *node;
	const struct tr_interval *interval;
	const struct tr_cpu_lanes *lanes;
	bool throttled;
};

enum layer { LAYER_IRQS, LAYER_SOFTIRQS, LAYER_TASKS };

static void walk_thread(struct walk *walk, struct tr_node *node, int64_t from_ns, int64_t to_ns);

static guint hash_node(const void *data)
{
	const struct tr_node *node = data;

	return g_direct_hash(node->parent) * 31 + node->actor;
}

static gboolean same_place(const void *left, const void *right)
{
	const struct tr_node *a = left, *b = right;

	return a->parent == b->parent && a->actor == b->actor;
}

static void node_free(void *data)
{
	struct tr_node *node = data;

	g_ptr_array_unref(node->children);
	tr_tally_clear(&node->waits);
	tr_tally_clear(&node->raisers);
	tr_tally_clear(&node->reasons);
	for (enum tr_cost cost = 0; cost < TR_N_COSTS; cost++)
		tr_tally_clear(&node->blames[cost]);
	tr_tally_clear(&node->holders);
	tr_tally_clear(&node->interrupts);
	tr_tally_clear(&node->inversions);
	tr_tally_clear(&node->samples);
	g_free(node);
}

static struct tr_node *node_get(struct walk *walk, struct tr_node *parent, uint32_t actor)
{
	struct tr_node blank = { .parent = parent, .actor = actor, .prio = TR_NO_PRIO };
	struct tr_node *node = g_hash_table_lookup(walk->nodes, &blank);

	if (node)
		return node;

	if (parent && actor != TR_NOBODY &&
	    (parent->depth >= TR_PATH_MAX_DEPTH || walk->path->nodes->len >= TR_PATH_MAX_NODES)) {
		walk->path->cut = true;
		return node_get(walk, parent, TR_NOBODY);
	}

	node = g_memdup2(&blank, sizeof(blank));
	node->children = g_ptr_array_new();
	if (parent) {
		node->depth = parent->depth + 1;
		g_ptr_array_add(parent->children, node);
	}
	g_ptr_array_add(walk->path->nodes, node);
	g_hash_table_add(walk->nodes, node);
	return node;
}

static int64_t step_ns(const struct tr_step *step)
{
	return step->to_ns - step->from_ns;
}

static struct tr_step *shortest_step(tr_path *path)
{
	struct tr_step *shortest = path->steps;

	for (unsigned int i = 1; i < path->n_steps; i++)
		if (step_ns(&path->steps[i]) < step_ns(shortest))
			shortest = &path->steps[i];
	return shortest;
}

static void keep_step(struct walk *walk)
{
	tr_path *path = walk->path;

	if (step_ns(&walk->step) <= walk->shortest_step_ns)
		return;

	if (path->n_steps < TR_PATH_MAX_STEPS)
		path->steps[path->n_steps++] = walk->step;
	else
		*shortest_step(path) = walk->step;
	if (path->n_steps == TR_PATH_MAX_STEPS)
		walk->shortest_step_ns = step_ns(shortest_step(path));
}

static void add_step(struct walk *walk, const struct tr_node *node, enum tr_cost cost,
		     uint32_t other, struct tr_piece piece)
{
	struct tr_step *step = &walk->step;
	/* Or else every timer tick would cut a long step into pieces. */
	bool blip =
		cost != TR_COST_BLOCKED &&
		tr_path_get_actor(walk->path, other)->kind > TR_ACTOR_THREAD &&
		piece.to_ns - piece.from_ns < MIN(step_ns(step) / 4, walk->path->root->ns / 100);

	if (step->node == node && step->cpu == piece.cpu && step->to_ns == piece.from_ns &&
	    (blip || (step->cost == cost && step->other == other))) {
		step->to_ns = piece.to_ns;
		return;
	}
	keep_step(walk);
	*step = (struct tr_step){ piece.from_ns, piece.to_ns, node, cost, other, piece.cpu };
}

bool tr_prio_is_realtime(const tr_index *index, int prio)
{
	return prio != TR_NO_PRIO &&
	       (prio < FIRST_NORMAL_PRIO || tr_trace_get_info(index->trace)->os);
}

/* The root waits for a less urgent thread, which a third, also less urgent, keeps from running. */
static bool is_inversion(const struct walk *walk, int waiter_prio, int holder_prio)
{
	if (walk->path->index != tr_index_of_actor(walk->path->index, walk->path->root->actor))
		return false;
	if (walk->root_prio == TR_NO_PRIO || waiter_prio <= walk->root_prio ||
	    holder_prio <= walk->root_prio)
		return false;
	return holder_prio < waiter_prio || tr_path_is_realtime(walk->path, walk->root_prio);
}

static void charge_holder(struct walk *walk, const struct on_cpu *on, uint32_t holder,
			  struct tr_piece piece)
{
	enum tr_actor_kind kind = tr_path_get_actor(walk->path, holder)->kind;
	struct tr_node *node = on->node;

	if (on->throttled)
		tr_blame_add(node, TR_COST_WAITING, TR_CAUSE_THROTTLED, node->actor, piece);
	else if (kind == TR_ACTOR_IDLE)
		tr_blame_idle_cpu(walk->path, node, piece);
	else
		tr_blame_add(node, TR_COST_WAITING,
			     kind == TR_ACTOR_THREAD ? TR_CAUSE_PREEMPTED :
			     kind == TR_ACTOR_NOBODY ? TR_CAUSE_UNKNOWN :
						       TR_CAUSE_INTERRUPTS,
			     holder, piece);
	node->cost_ns[TR_COST_WAITING] += piece.to_ns - piece.from_ns;
	tr_tally_add(&node->holders, holder, 0, piece);
	if (node->parent && kind == TR_ACTOR_THREAD && !on->throttled &&
	    is_inversion(walk, on->interval->prio, piece.prio))
		tr_tally_add(&node->inversions, holder, 0, piece);
}

static void charge_handler(struct walk *walk, const struct on_cpu *on, uint32_t handler,
			   struct tr_piece piece)
{
	if (on->interval->activity != TR_ACTIVITY_RUNNING) {
		charge_holder(walk, on, handler, piece);
		add_step(walk, on->node, TR_COST_WAITING, handler, piece);
		return;
	}
	on->node->cost_ns[TR_COST_INTERRUPTED] += piece.to_ns - piece.from_ns;
	tr_tally_add(&on->node->interrupts, handler, 0, piece);
	tr_blame_add(on->node, TR_COST_INTERRUPTED, TR_CAUSE_INTERRUPTS, handler, piece);
	add_step(walk, on->node, TR_COST_INTERRUPTED, handler, piece);
}

/* `task` is what the CPU's task lane shows, or NULL where it shows nothing. */
static void charge_task(struct walk *walk, const struct on_cpu *on, const struct tr_interval *task,
			struct tr_piece piece)
{
	uint32_t holder = TR_NOBODY;

	if (on->interval->activity == TR_ACTIVITY_RUNNING) {
		on->node->cost_ns[TR_COST_RUNNING] += piece.to_ns - piece.from_ns;
		tr_blame_running(walk->path, on->node, piece);
		add_step(walk, on->node, TR_COST_RUNNING, TR_NOBODY, piece);
		return;
	}
	if (task) {
		holder = task->activity == TR_ACTIVITY_NOTHING ? TR_IDLE : task->actor;
		piece.prio = task->prio;
	}
	charge_holder(walk, on, holder, piece);
	add_step(walk, on->node, TR_COST_WAITING, holder, piece);
}

/* A CPU's time belongs to its interrupt, else to its softirq, else to its task. */
static void walk_cpu(struct walk *walk, const struct on_cpu *on, enum layer layer, int64_t from_ns,
		     int64_t to_ns)
{
	struct tr_piece piece = { from_ns, to_ns, on->interval->cpu, TR_NO_PRIO };
	tr_lane_reader *reader = walk->path->reader;
	const struct tr_lane *lane;

	if (!on->lanes || (layer == LAYER_TASKS && on->interval->activity == TR_ACTIVITY_RUNNING)) {
		charge_task(walk, on, NULL, piece);
		return;
	}

	lane = layer == LAYER_IRQS     ? &on->lanes->irqs :
	       layer == LAYER_SOFTIRQS ? &on->lanes->softirqs :
					 &on->lanes->tasks;
	for (uint64_t i = tr_lane_find(reader, lane, from_ns); piece.from_ns < to_ns;
	     piece.from_ns = piece.to_ns) {
		const struct tr_interval *found = NULL;
		struct tr_interval interval;

		if (i == tr_lane_count(lane)) {
			piece.to_ns = to_ns;
		} else if (lane->intervals.start_ns > piece.from_ns) {
			piece.to_ns = MIN(lane->intervals.start_ns, to_ns);
		} else {
			interval = tr_lane_get(reader, lane, i++);
			found = &interval;
			piece.to_ns = MIN(interval.end_ns, to_ns);
		}

		if (piece.to_ns == piece.from_ns)
			continue;
		if (layer == LAYER_TASKS)
			charge_task(walk, on, found, piece);
		else if (found && found->activity == TR_ACTIVITY_RUNNING)
			charge_handler(walk, on, found->actor, piece);
		else
			walk_cpu(walk, on, layer + 1, piece.from_ns, piece.to_ns);
	}
}

/* Who raised the softirq that ended a sleep; TR_NOBODY if that is unknown, or none did. */
static uint32_t get_raiser(const struct walk *walk, const struct tr_interval *sleep)
{
	struct tr_interval run;

	return tr_sleep_get_softirq(walk->path, sleep, &run) ? run.raiser : TR_NOBODY;
}

/* A thread that raised the softirq stands in its place. */
static uint32_t get_waker(const struct walk *walk, const struct tr_node *node,
			  const struct tr_interval *sleep)
{
	uint32_t raiser = get_raiser(walk, sleep);

	return raiser != node->actor &&
			       tr_path_get_actor(walk->path, raiser)->kind == TR_ACTOR_THREAD ?
		       raiser :
		       sleep->actor;
}

/* A thread, of any machine, answers for all of the piece. */
static void charge_thread(struct walk *walk, struct tr_node *child, const struct tr_interval *sleep,
			  struct tr_piece piece)
{
	const tr_index *own = walk->path->index;
	unsigned int networks = walk->networks;

	child->ns += piece.to_ns - piece.from_ns;
	tr_tally_add(&child->waits, sleep->call, sleep->stack, piece);
	walk->path->index = tr_index_of_actor(own, child->actor);
	walk->networks = 0;
	walk_thread(walk, child, piece.from_ns, piece.to_ns);
	walk->networks = networks;
	walk->path->index = own;
}

static void charge_waker(struct walk *walk, struct tr_node *node, const struct tr_interval *sleep,
			 uint32_t waker, struct tr_piece piece)
{
	struct tr_node *child = node_get(walk, node, waker);
	uint32_t raiser = get_raiser(walk, sleep);
	bool through_softirq = raiser && waker != sleep->actor;

	if (tr_node_is_remote(walk->path, child)) {
		charge_thread(walk, child, sleep, piece);
		return;
	}
	child->ns += piece.to_ns - piece.from_ns;
	tr_tally_add(&child->waits, sleep->call, sleep->stack, piece);
	if (raiser && raiser != node->actor)
		tr_tally_add(&child->raisers, through_softirq ? sleep->actor : raiser, 0, piece);
	if (tr_blame_sleep(walk->path, child, sleep, walk->networks, piece)) {
		add_step(walk, node, TR_COST_BLOCKED, child->actor, piece);
		return;
	}
	walk->networks += through_softirq;
	walk_thread(walk, child, piece.from_ns, piece.to_ns);
	walk->networks -= through_softirq;
}

/* Until the waker was born, the wait was for the thread that went on to create it. */
static void charge_line(struct walk *walk, struct tr_node *node, const struct tr_interval *sleep,
			uint32_t waker, struct tr_piece piece)
{
	struct {
		uint32_t actor;
		int64_t until_ns;
	} line[TR_PATH_MAX_DEPTH] = { { waker, piece.to_ns } };
	unsigned int count = 1;

	for (; count < G_N_ELEMENTS(line); count++) {
		const struct tr_actor *actor = tr_path_get_actor(walk->path, line[count - 1].actor);

		if (!actor->creator || actor->first_ns <= piece.from_ns)
			break;
		line[count].actor = actor->creator;
		line[count].until_ns = MIN(actor->first_ns, line[count - 1].until_ns);
	}

	while (count--) {
		piece.to_ns = line[count].until_ns;
		if (piece.to_ns > piece.from_ns)
			charge_waker(walk, node, sleep, line[count].actor, piece);
		piece.from_ns = piece.to_ns;
	}
}

/*
 * The part of a wait that a thread on another machine has to answer for: until it sent its packet,
 * and no nearer to the wait's ends than the clocks' error. Returns TR_NOBODY if there is none.
 */
static uint32_t find_remote(struct walk *walk, const struct tr_node *node,
			    const struct tr_interval *sleep, struct tr_piece *piece)
{
	struct tr_sender sender;
	enum tr_match match = tr_find_sender(walk->path->index, walk->path->reader, sleep, &sender);
	int64_t ns = piece->to_ns - piece->from_ns;

	/* A server waits for the request of the client that waits for it. */
	for (; node; node = node->parent) {
		if (node->actor == sender.thread)
			return TR_NOBODY;
	}

	piece->from_ns += sender.error_ns;
	piece->to_ns -= piece->to_ns < sleep->end_ns ? sender.error_ns : 0;
	if (match == TR_MATCH_FOUND && piece->to_ns <= piece->from_ns)
		match = TR_MATCH_TOO_CLOSE;
	piece->to_ns = MIN(piece->to_ns, sender.sent_ns);
	if (match == TR_MATCH_FOUND && piece->to_ns <= piece->from_ns)
		return TR_NOBODY;
	walk->path->match_ns[match] += ns;
	return match == TR_MATCH_FOUND ? sender.thread : TR_NOBODY;
}

static void charge_delivery(struct walk *walk, struct tr_node *node,
			    const struct tr_interval *sleep, uint32_t waker, struct tr_piece piece)
{
	struct tr_piece deferred = piece, before = piece;
	uint32_t ksoftirqd = tr_sleep_find_ksoftirqd(walk->path, sleep, &deferred);

	if (ksoftirqd) {
		before.to_ns = deferred.from_ns;
		piece.from_ns = deferred.to_ns;
		charge_line(walk, node, sleep, waker, before);
		charge_thread(walk, node_get(walk, node, ksoftirqd), sleep, deferred);
	}
	charge_line(walk, node, sleep, waker, piece);
}

static void walk_wait(struct walk *walk, struct tr_node *node, const struct tr_interval *sleep,
		      struct tr_piece piece)
{
	struct tr_piece remote = piece, before = piece;
	uint32_t waker = get_waker(walk, node, sleep);
	uint32_t sender = walk->path->index->n_machines > 1 ?
				  find_remote(walk, node, sleep, &remote) :
				  TR_NOBODY;

	node->cost_ns[TR_COST_BLOCKED] += piece.to_ns - piece.from_ns;
	if (!node->parent)
		walk->root_prio = sleep->prio;
	if (sender) {
		before.to_ns = remote.from_ns;
		piece.from_ns = remote.to_ns;
		charge_line(walk, node, sleep, waker, before);
		charge_line(walk, node, sleep, sender, remote);
	}
	charge_delivery(walk, node, sleep, waker, piece);
}

static void walk_unknown(struct walk *walk, struct tr_node *node, int64_t from_ns, int64_t to_ns)
{
	struct tr_piece piece = { from_ns, to_ns, TR_NO_CPU, TR_NO_PRIO };

	if (to_ns <= from_ns)
		return;
	node->cost_ns[TR_COST_UNKNOWN] += to_ns - from_ns;
	tr_blame_add(node, TR_COST_UNKNOWN, TR_CAUSE_UNKNOWN, TR_NOBODY, piece);
	add_step(walk, node, TR_COST_UNKNOWN, TR_NOBODY, piece);
}

static void walk_interval(struct walk *walk, struct tr_node *node,
			  const struct tr_interval *interval, int64_t from_ns, int64_t to_ns)
{
	struct on_cpu on = { node, interval, tr_index_get_cpu(walk->path->index, interval->cpu),
			     false };

	if (interval->prio != TR_NO_PRIO && to_ns - from_ns > node->longest_ns) {
		node->longest_ns = to_ns - from_ns;
		node->prio = interval->prio;
	}

	switch (interval->activity) {
	case TR_ACTIVITY_RUNNING:
	case TR_ACTIVITY_WOKEN:
	case TR_ACTIVITY_PREEMPTED:
		on.throttled = interval->activity != TR_ACTIVITY_RUNNING &&
			       tr_wait_is_throttled(walk->path, interval);
		walk_cpu(walk, &on, LAYER_IRQS, from_ns, to_ns);
		break;
	case TR_ACTIVITY_SLEEPING:
	case TR_ACTIVITY_BLOCKED:
	case TR_ACTIVITY_STOPPED:
		walk_wait(walk, node, interval,
			  (struct tr_piece){ from_ns, to_ns, TR_NO_CPU, interval->prio });
		break;
	default:
		walk_unknown(walk, node, from_ns, to_ns);
	}
}

static void count_samples(const tr_index *index, struct tr_node *node, int64_t from_ns,
			  int64_t to_ns)
{
	struct tr_sequence_scan scan;
	bool more = tr_samples_start(&scan, index, tr_index_get_actor(index, node->actor), from_ns);

	for (; more && tr_samples_get(&scan).ts_ns < to_ns; more = tr_sequence_next(&scan)) {
		struct tr_sample sample = tr_samples_get(&scan);

		tr_tally_add(&node->samples, sample.stack, 0,
			     (struct tr_piece){ .from_ns = sample.ts_ns, .to_ns = sample.ts_ns });
	}
}

static void walk_thread(struct walk *walk, struct tr_node *node, int64_t from_ns, int64_t to_ns)
{
	const struct tr_lane *lane = &tr_path_get_actor(walk->path, node->actor)->lane;
	tr_lane_reader *reader = walk->path->reader;
	struct tr_retries retries = { 0 };
	struct tr_interval idle;

	if (tr_worker_find_last_idle(walk->path, node, from_ns, to_ns, &idle)) {
		walk_interval(walk, node, &idle, from_ns, idle.start_ns);
		from_ns = idle.start_ns;
	}
	count_samples(walk->path->index, node, from_ns, to_ns);
	for (uint64_t i = tr_lane_find(reader, lane, from_ns);
	     from_ns < to_ns && i < tr_lane_count(lane) && !walk->error; i++) {
		struct tr_interval interval = tr_lane_get(reader, lane, i);
		int64_t start_ns = MAX(interval.start_ns, from_ns);
		int64_t end_ns = MIN(interval.end_ns, to_ns);
		const struct tr_interval *last_try = NULL;

		if (start_ns >= to_ns)
			break;
		if (++walk->visits % CHECK_EVERY == 0 && !tr_wait_check(walk->wait, &walk->error))
			return;
		walk_unknown(walk, node, from_ns, start_ns);
		if (interval.activity == TR_ACTIVITY_SLEEPING)
			last_try = tr_retries_get_last(&retries, walk->path, node->actor, i, to_ns);
		if (end_ns > start_ns)
			walk_interval(walk, node, last_try ?: &interval, start_ns, end_ns);
		from_ns = end_ns;
	}
	walk_unknown(walk, node, from_ns, to_ns);
}

static int longest_first(const void *left, const void *right)
{
	const struct tr_node *a = *(void *const *)left, *b = *(void *const *)right;

	return (a->ns < b->ns) - (a->ns > b->ns);
}

static int earliest_first(const void *left, const void *right)
{
	const struct tr_step *a = left, *b = right;

	return (a->from_ns > b->from_ns) - (a->from_ns < b->from_ns);
}

tr_path *tr_path_new(const tr_index *index, tr_lane_reader *reader, uint32_t thread,
		     int64_t from_ns, int64_t to_ns, const struct tr_wait *wait, GError **error)
{
	g_autoptr(tr_path) path = g_new0(tr_path, 1);
	g_autoptr(GHashTable) nodes = g_hash_table_new(hash_node, same_place);
	struct walk walk = { .path = path, .nodes = nodes, .wait = wait };

	walk.shortest_step_ns = (to_ns - from_ns) / 1000;
	path->index = tr_index_of_actor(index, thread);
	path->reader = reader;
	path->from_ns = from_ns;
	path->to_ns = to_ns;
	path->nodes = g_ptr_array_new_with_free_func(node_free);
	path->root = node_get(&walk, NULL, thread);
	path->root->ns = to_ns - from_ns;

	walk_thread(&walk, path->root, from_ns, to_ns);
	if (walk.error) {
		g_propagate_error(error, walk.error);
		return NULL;
	}

	keep_step(&walk);
	qsort(path->steps, path->n_steps, sizeof(*path->steps), earliest_first);
	for (unsigned int i = 0; i < path->nodes->len; i++)
		g_ptr_array_sort(((struct tr_node *)path->nodes->pdata[i])->children,
				 longest_first);
	return g_steal_pointer(&path);
}

void tr_path_free(tr_path *path)
{
	if (!path)
		return;
	g_ptr_array_unref(path->nodes);
	g_free(path);
}

enum tr_cost tr_node_get_verdict(const struct tr_node *node)
{
	enum tr_cost largest = TR_COST_UNKNOWN;

	for (enum tr_cost cost = 0; cost < TR_N_COSTS; cost++)
		if (node->cost_ns[cost] > node->cost_ns[largest])
			largest = cost;
	return largest;
}

const struct tr_node *tr_path_follow(const tr_path *path, const struct tr_node *node)
{
	while (tr_node_get_verdict(node) == TR_COST_BLOCKED) {
		const struct tr_node *child = node->children->pdata[0];

		if (tr_path_get_actor(path, child->actor)->kind != TR_ACTOR_THREAD ||
		    tr_node_get_reason(child).ns)
			break;
		node = child;
	}
	return node;
}
