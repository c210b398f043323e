/* SPDX-License-Identifier: MIT */
#include "query/why/summary.h"

#include "base/text.h"
#include "base/units.h"
#include "query/why/causes.h"
#include "query/why/words.h"

#define MAX_WAITS_TOLD 3
#define MAX_LINKS_TOLD 5

struct summary {
	const tr_path *path;
	const tr_index *index;
	json_object *sentences;
	GString *text;
};

/* A further cause gets a sentence if it took a seventh of the window. */
static bool worth_telling(const tr_path *path, int64_t ns)
{
	return ns >= path->root->ns / 7;
}

/* The thread on the path that lost the most time to an inversion, or NULL. */
static const struct tr_node *find_inversion(const tr_path *path)
{
	const struct tr_node *worst = NULL;
	int64_t worst_ns = 0;

	for (unsigned int i = 0; i < path->nodes->len; i++) {
		const struct tr_node *node = path->nodes->pdata[i];
		const struct tr_tally_entry *top = tr_tally_get_top(&node->inversions);

		if (top && top->ns > worst_ns && worth_telling(path, top->ns)) {
			worst = node;
			worst_ns = top->ns;
		}
	}
	return worst;
}

G_GNUC_PRINTF(2, 3) static void say(struct summary *summary, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_string_append_vprintf(summary->text, format, args);
	va_end(args);
}

static void full_stop(struct summary *summary)
{
	g_autofree char *printable = NULL;

	say(summary, ".");
	printable = tr_text_printable_new(summary->text->str);
	tr_json_push_string(summary->sentences, printable);
	g_string_truncate(summary->text, 0);
}

static const struct tr_actor *actor(const struct summary *summary, uint32_t number)
{
	return tr_path_get_actor(summary->path, number);
}

static struct tr_words name(const struct summary *summary, uint32_t number)
{
	return tr_words_actor(actor(summary, number));
}

static struct tr_words ranked(const struct summary *summary, uint32_t number, int prio)
{
	return tr_words_ranked(summary->index, actor(summary, number), prio);
}

static struct tr_words subject(const struct summary *summary, const struct tr_node *node)
{
	return ranked(summary, node->actor, tr_words_notable_priority(summary->index, node->prio));
}

static void tell_wakeup(struct summary *summary, const struct tr_window *window)
{
	const struct tr_node *root = summary->path->root;
	const struct tr_lane *lane = &actor(summary, root->actor)->lane;
	struct tr_interval before = { .activity = TR_ACTIVITY_WOKEN };
	int64_t at_ns = window->from_ns;

	while (before.activity == TR_ACTIVITY_WOKEN &&
	       tr_lane_get_at(summary->path->reader, lane, at_ns, &before))
		at_ns = before.start_ns - 1;

	say(summary, "%s waited %s for a CPU after ", subject(summary, root).s,
	    tr_duration_text(root->ns).s);
	if (before.actor)
		say(summary, "%s woke it", name(summary, before.actor).s);
	else
		say(summary, "it was woken");
	say(summary, " at %s", tr_timestamp_text(window->from_ns).s);
	if (window->candidates > 1)
		say(summary, ", the worst of %" G_GUINT64_FORMAT " wakeups", window->candidates);
	full_stop(summary);
}

static void tell_verdict(struct summary *summary, const struct tr_window *window)
{
	static const char *const verdicts[TR_N_COSTS] = {
		[TR_COST_RUNNING] = "was CPU-bound: it ran",
		[TR_COST_WAITING] = "was waiting for a CPU",
		[TR_COST_BLOCKED] = "was blocked",
		[TR_COST_INTERRUPTED] = "was held up by interrupts",
		[TR_COST_UNKNOWN] = "was in an unknown state",
	};
	const struct tr_node *root = summary->path->root;
	enum tr_cost verdict = tr_node_get_verdict(root);

	say(summary, "%s %s for ", subject(summary, root).s, verdicts[verdict]);
	if (root->cost_ns[verdict] == root->ns)
		say(summary, "all of the %s ", tr_duration_text(root->ns).s);
	else
		say(summary, "%s (%s) of the %s ", tr_duration_text(root->cost_ns[verdict]).s,
		    tr_words_share(root->cost_ns[verdict], root->ns).s,
		    tr_duration_text(root->ns).s);

	if (window->kind == TR_WINDOW_MARKERS)
		say(summary, "from \"%s\" to \"%s\"", window->from_marker, window->to_marker);
	else if (window->kind == TR_WINDOW_LIFETIME)
		say(summary, "in which the trace shows it");
	else
		say(summary, "from %s", tr_timestamp_text(window->from_ns).s);
	if (window->kind == TR_WINDOW_MARKERS && window->candidates > 1)
		say(summary, ", the longest of %" G_GUINT64_FORMAT " such stretches",
		    window->candidates);
	full_stop(summary);
}

static void tell_samples(struct summary *summary, const struct tr_node *node)
{
	struct tr_hottest hottest = tr_node_get_hottest(summary->path, node);

	if (!hottest.stack)
		return;

	say(summary, "The hottest code of %s is in %s, with %zu of %zu samples",
	    name(summary, node->actor).s, tr_words_function(summary->index, hottest.stack).s,
	    hottest.samples, hottest.all_samples);
	full_stop(summary);
}

/* What of a thread's time on the CPU was not its own computing, and where the rest went. */
static void tell_running(struct summary *summary, const struct tr_node *node)
{
	static const char *const uses[TR_N_CAUSES] = {
		[TR_CAUSE_PAGE_FAULTS] = "page faults",
		[TR_CAUSE_RECLAIM] = "reclaiming memory",
		[TR_CAUSE_SLOW_CLOCK] = "a clock below the CPU's highest in this trace",
	};
	g_autoptr(GPtrArray) blames = tr_tally_sorted_new(&node->blames[TR_COST_RUNNING]);

	for (unsigned int i = 0; i < blames->len; i++) {
		const struct tr_tally_entry *blame = blames->pdata[i];

		if (uses[blame->key[0]] && worth_telling(summary->path, blame->ns)) {
			say(summary, "Of that time on the CPU, %s went to %s",
			    tr_duration_text(blame->ns).s, uses[blame->key[0]]);
			full_stop(summary);
		}
	}
	tell_samples(summary, node);
}

/* Why the scheduler let the holder keep the CPU, as far as the two priorities tell. */
static void tell_ranking(struct summary *summary, const struct tr_node *waiter,
			 const struct tr_tally_entry *holder)
{
	if (waiter->prio == TR_NO_PRIO || holder->prio == TR_NO_PRIO)
		return;

	if (holder->prio < waiter->prio)
		say(summary, ", which outranks it");
	else if (holder->prio == waiter->prio)
		say(summary, ", which has the same priority");
	else if (tr_path_is_realtime(summary->path, waiter->prio))
		say(summary,
		    ", although that is less urgent: it could not be preempted, or real-time "
		    "threads were throttled");
}

static void tell_holders(struct summary *summary, const struct tr_node *waiter)
{
	g_autoptr(GPtrArray) holders = tr_tally_sorted_new(&waiter->holders);
	const struct tr_tally_entry *top = holders->pdata[0];
	const struct tr_tally_entry *blame = tr_tally_get_top(&waiter->blames[TR_COST_WAITING]);
	int64_t rest_ns = waiter->cost_ns[TR_COST_WAITING] - top->ns;
	struct tr_short_text time = tr_duration_text(top->ns);

	if (blame && blame->key[0] == TR_CAUSE_THROTTLED) {
		say(summary, "It was throttled for %s: %s had used up %s share of CPU time",
		    tr_duration_text(blame->ns).s,
		    tr_path_is_realtime(summary->path, waiter->prio) ? "the real-time threads" :
								       "its cgroup",
		    tr_path_is_realtime(summary->path, waiter->prio) ? "their" : "its");
		rest_ns = 0;
	} else if (top->key[0] == TR_IDLE && blame && blame->key[0] == TR_CAUSE_IDLE_EXIT) {
		say(summary, "No thread was in its way: CPU %d took %s to leave its idle state",
		    top->cpu, tr_duration_text(blame->ns).s);
	} else if (top->key[0] == TR_NOBODY) {
		say(summary, "For %s the trace does not show who held the CPU", time.s);
	} else if (top->key[0] == TR_IDLE) {
		say(summary,
		    "No thread was in its way for %s: CPU %d was idle, so that time went to %swaking "
		    "the CPU, to a limit on CPU time, or to firmware or a hypervisor",
		    time.s, top->cpu,
		    tr_index_has(tr_index_of_actor(summary->index, waiter->actor),
				 TR_EVENT_IRQ_ENTRY) ?
			    "" :
			    "interrupts, which were not recorded, to ");
	} else {
		say(summary, "%s was held for %s by %s", top->count > 1 ? "Its CPU" : "The CPU",
		    time.s, ranked(summary, top->key[0], top->prio).s);
		if (actor(summary, top->key[0])->kind == TR_ACTOR_THREAD)
			tell_ranking(summary, waiter, top);
	}
	full_stop(summary);

	if (!rest_ns || !worth_telling(summary->path, rest_ns))
		return;
	top = holders->pdata[1];
	say(summary, "Another %s went to %s", tr_duration_text(top->ns).s,
	    ranked(summary, top->key[0], top->prio).s);
	if (holders->len > 2)
		say(summary, ", and %s to %u other%s", tr_duration_text(rest_ns - top->ns).s,
		    holders->len - 2, holders->len > 3 ? "s" : "");
	full_stop(summary);
}

static void tell_interrupts(struct summary *summary, const struct tr_node *node)
{
	const struct tr_tally_entry *top = tr_tally_get_top(&node->interrupts);

	say(summary, "It lost %s to %s", tr_duration_text(top->ns).s, name(summary, top->key[0]).s);
	if (top->count > 1)
		say(summary, ", in %" G_GUINT64_FORMAT " pieces of up to %s", top->count,
		    tr_duration_text(top->longest_ns).s);
	full_stop(summary);
}

/* The call or stack is named only if it accounts for most of the waiting. */
static struct tr_words place_of(const struct summary *summary, const struct tr_node *child)
{
	g_autoptr(GPtrArray) waits = tr_tally_sorted_new(&child->waits);
	const struct tr_tally_entry *top = waits->pdata[0];
	struct tr_words place = tr_words_place(summary->index, top->key[0], top->key[1]);
	struct tr_words mostly;
	int64_t ns = 0;

	for (unsigned int i = 0; i < waits->len; i++) {
		const struct tr_tally_entry *wait = waits->pdata[i];

		if (!strcmp(place.s, tr_words_place(summary->index, wait->key[0], wait->key[1]).s))
			ns += wait->ns;
	}
	if (!*place.s || ns < child->ns / 2)
		return (struct tr_words){ "" };
	if (ns >= child->ns - child->ns / 10)
		return place;
	g_snprintf(mostly.s, sizeof(mostly.s), ", mostly%.240s,", place.s);
	return mostly;
}

/* Returns false, and says nothing, if the waker tells more than the cause does. */
static bool say_reason(struct summary *summary, const struct tr_node *child)
{
	struct tr_blame reason = tr_node_get_reason(child);
	struct tr_short_text time = tr_duration_text(reason.ns);
	struct tr_words place = place_of(summary, child);

	if (reason.cause == TR_CAUSE_DISK && reason.culprit)
		say(summary, "waited %s%s for %s", time.s, place.s,
		    tr_words_culprit(summary->index, reason.culprit).s);
	else if (reason.cause == TR_CAUSE_DISK)
		say(summary, "waited %s%s for storage, until %s woke it", time.s, place.s,
		    name(summary, child->actor).s);
	else if (reason.cause == TR_CAUSE_GPU)
		say(summary, "waited %s%s for the GPU or the display", time.s, place.s);
	else if (reason.cause == TR_CAUSE_RECLAIM)
		say(summary, "waited %s for memory to be reclaimed", time.s);
	else if (reason.cause == TR_CAUSE_STOPPED && child->actor)
		say(summary, "was stopped for %s, until %s let it go on", time.s,
		    name(summary, child->actor).s);
	else if (reason.cause == TR_CAUSE_STOPPED)
		say(summary, "was stopped for %s", time.s);
	else if (reason.cause == TR_CAUSE_LATE_TIMER)
		say(summary, "slept %s past its timer's due time", time.s);
	else
		return false;
	return true;
}

/* "waited 5 ms in read() for b (12)", or whatever else ended the wait. */
static void say_wait(struct summary *summary, const struct tr_node *child)
{
	const struct tr_tally_entry *raiser = tr_tally_get_top(&child->raisers);
	const char *call =
		tr_index_get_string(summary->index, tr_tally_get_top(&child->waits)->key[0]);
	enum tr_wake_source source = tr_actor_get_source(actor(summary, child->actor), call);
	bool is_sender = raiser && actor(summary, child->actor)->kind == TR_ACTOR_THREAD &&
			 raiser->ns >= child->ns / 2;

	if (say_reason(summary, child))
		return;
	if (source == TR_SOURCE_TIMER && tr_node_get_reason(child).cause == TR_CAUSE_UNKNOWN)
		source = TR_SOURCE_OTHER;
	say(summary, "%s %s%s", source == TR_SOURCE_TIMER ? "slept for" : "waited",
	    tr_duration_text(child->ns).s, place_of(summary, child).s);

	if (child->actor == TR_NOBODY)
		say(summary, " for something that the trace does not show");
	else if (source == TR_SOURCE_TIMER)
		say(summary, " until a timer expired");
	else if (source == TR_SOURCE_OTHER)
		say(summary, "%s for %s",
		    tr_node_is_remote(summary->path, child) ? " across the network" :
		    is_sender				    ? " on a local socket" :
							      "",
		    subject(summary, child).s);
	else
		say(summary, " for %s, until %s woke it",
		    source == TR_SOURCE_NETWORK ? "the network" : "storage",
		    name(summary, child->actor).s);

	if (source != TR_SOURCE_TIMER && !is_sender && raiser && raiser->ns >= child->ns / 2)
		say(summary, " after %s", name(summary, raiser->key[0]).s);
}

/* Ends a chain of waits with what its last thread was doing. */
static void tell_last_link(struct summary *summary, const struct tr_node *node)
{
	static const char *const deeds[TR_N_COSTS] = {
		[TR_COST_RUNNING] = "was computing",
		[TR_COST_WAITING] = "was waiting for a CPU",
		[TR_COST_INTERRUPTED] = "was held up by interrupts",
		[TR_COST_UNKNOWN] = "the trace does not show",
	};
	enum tr_cost verdict = tr_node_get_verdict(node);

	say(summary, ", which ");
	if (verdict == TR_COST_BLOCKED)
		say_wait(summary, node->children->pdata[0]);
	else
		say(summary, "%s for %s", deeds[verdict],
		    tr_duration_text(node->cost_ns[verdict]).s);
	full_stop(summary);

	if (verdict == TR_COST_RUNNING)
		tell_running(summary, node);
	else if (verdict == TR_COST_INTERRUPTED)
		tell_interrupts(summary, node);
	else if (verdict == TR_COST_WAITING && node != find_inversion(summary->path))
		tell_holders(summary, node);
}

static void tell_wait(struct summary *summary, const struct tr_node *child, bool first)
{
	const struct tr_node *last;

	say(summary, first ? "It " : "It also ");
	say_wait(summary, child);
	if (actor(summary, child->actor)->kind != TR_ACTOR_THREAD || tr_node_get_reason(child).ns) {
		full_stop(summary);
		return;
	}

	last = tr_path_follow(summary->path, child);
	if (last->depth > MAX_LINKS_TOLD) {
		say(summary, ", and through %u more threads for %s", last->depth - 2,
		    subject(summary, last).s);
		child = last;
	}
	while (child != last) {
		child = child->children->pdata[0];
		say(summary, ", which ");
		say_wait(summary, child);
	}
	tell_last_link(summary, last);
}

/* Where in its own code the thread waited, if one place has most of that wait. */
static void tell_user_stack(struct summary *summary, const struct tr_node *child)
{
	const struct tr_tally_entry *top = tr_tally_get_top(&child->waits);
	struct tr_words stack = tr_words_user_stack(summary->index, top->key[1]);

	if (!*stack.s || top->ns < child->ns / 2)
		return;
	say(summary, "The code of %s waited%s in %s", name(summary, child->parent->actor).s,
	    top->ns < child->ns - child->ns / 10 ? " mostly" : "", stack.s);
	full_stop(summary);
}

static void tell_waits(struct summary *summary, bool first)
{
	const struct tr_node *root = summary->path->root;
	unsigned int told = 0;
	int64_t rest_ns = root->cost_ns[TR_COST_BLOCKED];

	for (; told < MIN(root->children->len, MAX_WAITS_TOLD); told++) {
		const struct tr_node *child = root->children->pdata[told];

		if (told && !worth_telling(summary->path, child->ns))
			break;
		tell_wait(summary, child, first && !told);
		if (!told)
			tell_user_stack(summary, child);
		rest_ns -= child->ns;
	}
	if (!rest_ns || !worth_telling(summary->path, rest_ns))
		return;
	say(summary, "The other %s of waiting is spread over %u more wakers",
	    tr_duration_text(rest_ns).s, root->children->len - told);
	full_stop(summary);
}

static void tell_cost(struct summary *summary, enum tr_cost cost, bool is_verdict)
{
	const struct tr_node *root = summary->path->root;

	if (!is_verdict && (cost == TR_COST_RUNNING || cost == TR_COST_WAITING)) {
		say(summary,
		    cost == TR_COST_RUNNING ? "It also ran for %s" : "It also waited %s for a CPU",
		    tr_duration_text(root->cost_ns[cost]).s);
		full_stop(summary);
	}

	if (cost == TR_COST_WAITING)
		tell_holders(summary, root);
	else if (cost == TR_COST_BLOCKED)
		tell_waits(summary, is_verdict);
	else if (cost == TR_COST_INTERRUPTED)
		tell_interrupts(summary, root);
	else if (cost == TR_COST_RUNNING || (is_verdict && !root->cost_ns[TR_COST_RUNNING]))
		tell_running(summary, root);
}

static void tell_inversion(struct summary *summary, const struct tr_node *waiter)
{
	const struct tr_tally_entry *holder = tr_tally_get_top(&waiter->inversions);
	struct tr_words root = name(summary, summary->path->root->actor);

	say(summary,
	    "This is a priority inversion: %s kept %s off the CPU for %s, and so held up the more "
	    "urgent %s",
	    ranked(summary, holder->key[0], holder->prio).s, name(summary, waiter->actor).s,
	    tr_duration_text(holder->ns).s, root.s);
	full_stop(summary);
	say(summary, "If a lock is what %s waits for, priority inheritance would prevent this",
	    root.s);
	full_stop(summary);
}

static void tell_choice(struct summary *summary, const struct tr_window *window)
{
	if (window->shortened) {
		say(summary,
		    "The window was cut to the part in which the thread lived and was traced");
		full_stop(summary);
	}
	if (window->namesakes) {
		say(summary,
		    "This is the busiest of %u threads that fit; --thread also takes an id",
		    window->namesakes + 1);
		full_stop(summary);
	}
}

void tr_why_summarise(const tr_path *path, const struct tr_window *window, json_object *sentences)
{
	g_autoptr(GString) text = g_string_new(NULL);
	struct summary summary = { path, path->index, sentences, text };
	const struct tr_node *root = path->root, *inverted = find_inversion(path);
	enum tr_cost verdict = tr_node_get_verdict(root);

	if (window->kind == TR_WINDOW_WAKEUP)
		tell_wakeup(&summary, window);
	else
		tell_verdict(&summary, window);

	tell_cost(&summary, verdict, true);
	if (inverted && verdict == TR_COST_BLOCKED)
		tell_inversion(&summary, inverted);

	for (enum tr_cost cost = 0; cost < TR_COST_UNKNOWN; cost++)
		if (cost != verdict && root->cost_ns[cost] &&
		    worth_telling(path, root->cost_ns[cost]))
			tell_cost(&summary, cost, false);
	if (inverted && verdict != TR_COST_BLOCKED)
		tell_inversion(&summary, inverted);
	tell_choice(&summary, window);
}
