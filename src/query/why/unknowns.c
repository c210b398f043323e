/* SPDX-License-Identifier: MIT */
/* What a trace cannot tell about a window, and the recording that would. */
#include "query/why/summary.h"

#include "base/units.h"
#include "index/packets.h"
#include "query/why/causes.h"
#include "query/why/command.h"
#include "trace/machines.h"

#define SLOW_HANDLER_NS ((int64_t)5 * 1000 * 1000)

enum want {
	WANT_AGAIN = 1 << 0, /* scheduler and interrupt events, which are always asked for */
	WANT_BUFFER = 1 << 1,
	WANT_CALLS = 1 << 2,
	WANT_STACKS = 1 << 3,
	WANT_SAMPLES = 1 << 4,
	WANT_LONGER = 1 << 5,
	WANT_DISK = 1 << 6,
};

struct unknowns {
	const tr_path *path;
	const tr_index *index;
	json_object *list, *sentences;
	unsigned int wants;
	const char *board; /* that the next ones are about, or NULL */
};

enum weight { MINOR, GRAVE };

G_GNUC_PRINTF(5, 6)
static void add_unknown(struct unknowns *unknowns, const char *kind, enum weight weight,
			unsigned int wants, const char *format, ...)
{
	json_object *item = tr_json_push_object(unknowns->list);
	g_autofree char *raw = NULL, *text = NULL;
	va_list args;

	va_start(args, format);
	raw = g_strdup_vprintf(format, args);
	va_end(args);

	text = tr_board_sentence_new(unknowns->board, raw);
	tr_json_set_string(item, "kind", kind);
	if (unknowns->board)
		tr_json_set_string(item, "board", unknowns->board);
	tr_json_set_string(item, "text", text);
	if (weight == GRAVE)
		tr_json_push_string(unknowns->sentences, text);
	unknowns->wants |= wants;
}

static int64_t sum_gaps(const tr_path *path, bool clock_steps)
{
	int64_t total_ns = 0, counted_ns = path->from_ns;

	for (size_t i = 0; i < path->index->n_gaps; i++) {
		struct tr_index_gap gap = path->index->gaps[i];
		int64_t from_ns = MAX(gap.from_ns, counted_ns), to_ns = MIN(gap.to_ns, path->to_ns);

		if (to_ns > from_ns && !gap.user_only && gap.clock_step == clock_steps) {
			total_ns += to_ns - from_ns;
			counted_ns = to_ns;
		}
	}
	return total_ns;
}

static void check_loss(struct unknowns *unknowns)
{
	const tr_index *index = unknowns->index;
	const struct tr_node *root = unknowns->path->root;
	int64_t gap_ns = sum_gaps(unknowns->path, false),
		unknown_ns = root->cost_ns[TR_COST_UNKNOWN];

	if (sum_gaps(unknowns->path, true))
		add_unknown(
			unknowns, "clock_step", GRAVE, 0,
			"The clock stepped during this window, so its length is not the true one.");
	if (gap_ns)
		add_unknown(
			unknowns, "gap", GRAVE, WANT_BUFFER,
			"Events were lost during %s of this window, and the thread's state is unknown for %s.",
			tr_duration_text(gap_ns).s, tr_duration_text(unknown_ns).s);
	else if (!strcmp(index->loss_status, "lost"))
		add_unknown(
			unknowns, "loss", GRAVE, WANT_BUFFER,
			"The trace lost events, though none that it places in this window; a worse case may be among them.");
	else if (!strcmp(index->loss_status, "unknown"))
		add_unknown(unknowns, "loss", MINOR, 0,
			    "The trace does not say whether it lost events.");

	if (!gap_ns && unknown_ns && tr_index_has(index, TR_EVENT_SWITCH))
		add_unknown(unknowns, "unseen",
			    unknown_ns > root->ns / 10 && unknown_ns < root->ns ? GRAVE : MINOR, 0,
			    "For %s no scheduler event shows the thread's state.",
			    tr_duration_text(unknown_ns).s);
	if (index->facts.partial)
		add_unknown(unknowns, "partial", GRAVE, 0,
			    "Only a part of the trace could be read: %s.", index->facts.partial);
	if (index->facts.unmatched_switches)
		add_unknown(
			unknowns, "filtered", MINOR, WANT_AGAIN,
			"Some context switches are missing, as when only one program is traced, so other threads are seen in part.");
	if (unknowns->path->cut)
		add_unknown(unknowns, "limit", MINOR, 0,
			    "Waits were followed no further than %d threads deep and %d in all.",
			    TR_PATH_MAX_DEPTH, TR_PATH_MAX_NODES);
}

static void check_events(struct unknowns *unknowns)
{
	const tr_index *index = unknowns->index;
	bool waking = tr_index_has(index, TR_EVENT_WAKING);
	bool blocked = unknowns->path->root->cost_ns[TR_COST_BLOCKED];

	if (!tr_index_has(index, TR_EVENT_SWITCH)) {
		add_unknown(
			unknowns, "no_switches", GRAVE, WANT_AGAIN,
			"The trace has no context switches, so it cannot tell running from waiting.");
		return;
	}

	if (blocked && !waking && !tr_index_has(index, TR_EVENT_WAKEUP))
		add_unknown(
			unknowns, "no_wakeups", GRAVE, WANT_AGAIN,
			"The trace has no wakeups, so time spent waiting for a CPU after one counts as blocked.");
	else if (blocked && !waking && !tr_trace_get_info(index->trace)->os)
		add_unknown(
			unknowns, "no_waking", MINOR, WANT_AGAIN,
			"Without sched_waking, a wakeup from another CPU can be put down to the wrong waker.");

	if (!tr_index_has(index, TR_EVENT_IRQ_ENTRY) &&
	    !tr_index_has(index, TR_EVENT_SOFTIRQ_ENTRY) &&
	    !tr_trace_declares_kind(index->trace, TR_EVENT_SCHEDULER_ENTRY))
		add_unknown(
			unknowns, "no_interrupts", MINOR, WANT_AGAIN,
			"The trace has no interrupts: their time%s for the thread that they interrupted.",
			blocked && !index->knows_context ? " and their wakeups count" : " counts");
}

static void check_wait(struct unknowns *unknowns)
{
	const tr_index *index = unknowns->index;
	const struct tr_node *child = unknowns->path->root->children->pdata[0];
	const struct tr_tally_entry *wait = tr_tally_get_top(&child->waits);
	const struct tr_lane *lane =
		&tr_path_get_actor(unknowns->path, unknowns->path->root->actor)->lane;

	if (child->actor == TR_NOBODY && lane->intervals.last_ns == index->end_ns &&
	    tr_lane_find(unknowns->path->reader, lane, wait->at_ns) + 1 >= tr_lane_count(lane))
		add_unknown(unknowns, "not_woken", GRAVE, WANT_LONGER,
			    "It was still waiting when the trace ended.");

	if (!wait->key[0] && !tr_index_has(index, TR_EVENT_SYSCALL_ENTRY))
		add_unknown(
			unknowns, "no_syscalls", MINOR, WANT_CALLS,
			"The trace has no system calls, so it does not show which one blocked.");
	if (!wait->key[1] && !index->has_stacks)
		add_unknown(
			unknowns, "no_stacks", MINOR, WANT_STACKS,
			"The trace has no stacks, so it does not show where the thread blocked.");
}

static void check_handler(struct unknowns *unknowns, const struct tr_tally_entry *top)
{
	enum tr_actor_kind kind = tr_path_get_actor(unknowns->path, top->key[0])->kind;

	if (kind > TR_ACTOR_THREAD && top->longest_ns > SLOW_HANDLER_NS)
		add_unknown(
			unknowns, "long_handler", MINOR, 0,
			"A handler that runs for %s at once is either very slow or was itself paused, by a hypervisor or by firmware; the trace looks the same either way.",
			tr_duration_text(top->longest_ns).s);
}

/* What is missing on each other machine that the path passes, seen from its longest thread. */
static void check_other_machines(struct unknowns *unknowns)
{
	const tr_path *path = unknowns->path;

	for (unsigned int machine = 0; machine < path->index->n_machines; machine++) {
		tr_path there = { .index = path->index->machines[machine],
				  .from_ns = path->from_ns,
				  .to_ns = path->to_ns };
		struct unknowns own = *unknowns;

		for (unsigned int i = 0; there.index != path->index && i < path->nodes->len; i++) {
			struct tr_node *node = path->nodes->pdata[i];

			if (tr_index_has_thread(there.index,
						tr_path_get_actor(path, node->actor)) &&
			    (!there.root || node->ns > there.root->ns))
				there.root = node;
		}
		if (!there.root)
			continue;
		own.path = &there;
		own.index = there.index;
		own.board = there.index->board;
		check_loss(&own);
		check_events(&own);
		unknowns->wants |= own.wants;
	}
}

static void check_network(struct unknowns *unknowns)
{
	const tr_path *path = unknowns->path;
	g_autofree char *clocks = tr_trace_clock_text_new(path->index->whole);

	for (enum tr_match match = TR_MATCH_FOUND; match < TR_N_MATCHES; match++) {
		if (path->match_ns[match] > path->root->ns / 100)
			add_unknown(unknowns, tr_match_get_kind(match), MINOR,
				    match == TR_MATCH_NOT_RECORDED ? WANT_AGAIN : 0, "%s",
				    tr_match_get_text(match));
	}
	if (path->match_ns[TR_MATCH_FOUND] || path->match_ns[TR_MATCH_TOO_CLOSE])
		add_unknown(unknowns, "clock_error", GRAVE, 0, "%s", clocks);
}

static char *record_command_new(const struct unknowns *unknowns)
{
	GString *command = tr_command_new(unknowns->index, "record");
	unsigned int wants = unknowns->wants;
	/* Samples show that the board has perf, whose stacks go on into the program. */
	bool has_samples = tr_index_has(unknowns->index, TR_EVENT_SAMPLE);

	g_string_append(command, " --events sched,irq");
	if (wants & WANT_CALLS)
		g_string_append(command, ",raw_syscalls");
	if (wants & WANT_DISK)
		g_string_append(command, ",block");
	if (unknowns->index->board)
		g_string_append(command, "," TR_PACKET_EVENTS);
	if (wants & WANT_STACKS)
		g_string_append(command, has_samples ? " --off-cpu" : " --stacks sched_switch");
	if (wants & WANT_SAMPLES || has_samples)
		g_string_append(command, " --frequency 499");
	if (tr_index_has(unknowns->index, TR_EVENT_MARKER))
		g_string_append(command, " --markers");
	if (wants & (WANT_BUFFER | WANT_CALLS | WANT_STACKS))
		g_string_append(command, " --buffer-size 32M");
	return tr_command_finish(command, unknowns->index, wants & WANT_LONGER ? 2 : 1);
}

void tr_why_add_unknowns(const tr_path *path, json_object *result, json_object *sentences)
{
	struct unknowns unknowns = { path,	path->index, tr_json_set_array(result, "unknowns"),
				     sentences, 0,	     path->index->board };
	const struct tr_node *last = tr_path_follow(path, path->root);
	const tr_index *at_end = tr_index_of_actor(path->index, last->actor);
	enum tr_cost cause = tr_node_get_verdict(last);
	struct tr_blame blame = tr_path_get_blame(path);
	g_autofree char *command = NULL;

	check_loss(&unknowns);
	check_events(&unknowns);
	if (tr_node_get_verdict(path->root) == TR_COST_BLOCKED)
		check_wait(&unknowns);
	unknowns.board = NULL;
	check_other_machines(&unknowns);
	check_network(&unknowns);
	unknowns.board = at_end->board;
	if (cause == TR_COST_WAITING || cause == TR_COST_INTERRUPTED)
		check_handler(&unknowns,
			      tr_tally_get_top(cause == TR_COST_WAITING ? &last->holders :
									  &last->interrupts));
	if (cause == TR_COST_RUNNING && !tr_index_has(at_end, TR_EVENT_SAMPLE))
		add_unknown(
			&unknowns, "no_samples", MINOR, WANT_SAMPLES,
			"The trace has no CPU samples, so it does not show which code was running.");
	if (cause == TR_COST_RUNNING && !tr_index_shows_faults(at_end))
		add_unknown(&unknowns, "no_faults", MINOR, WANT_SAMPLES,
			    "The trace cannot tell page faults from computing.");
	if (blame.cause == TR_CAUSE_DISK && !blame.culprit)
		add_unknown(
			&unknowns, "no_requests", MINOR, WANT_DISK,
			"No block request in the trace ends that wait, so the device is unknown.");

	/* The recorders that the command names are Linux's. */
	if (unknowns.wants && !tr_trace_get_info(path->index->trace)->os)
		command = record_command_new(&unknowns);
	tr_json_set_string(result, "record_command", command);
}
