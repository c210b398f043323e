/* SPDX-License-Identifier: MIT */
#include "query/why/summary.h"

#include "base/text.h"
#include "base/units.h"
#include "query/why/words.h"

#define MAX_WAITS_TOLD 3
#define MAX_LINKS_TOLD 5

struct story {
	const tr_path *path;
	const tr_timeline *timeline;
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

G_GNUC_PRINTF(2, 3) static void say(struct story *story, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_string_append_vprintf(story->text, format, args);
	va_end(args);
}

static void full_stop(struct story *story)
{
	g_autofree char *printable = NULL;

	say(story, ".");
	printable = tr_text_printable_new(story->text->str);
	tr_json_push_string(story->sentences, printable);
	g_string_truncate(story->text, 0);
}

static const struct tr_actor *actor(const struct story *story, uint32_t index)
{
	return tr_path_get_actor(story->path, index);
}

static struct tr_words name(const struct story *story, uint32_t index)
{
	return tr_words_actor(actor(story, index));
}

static struct tr_words ranked(const struct story *story, uint32_t index, int prio)
{
	return tr_words_ranked(story->timeline, actor(story, index), prio);
}

static struct tr_words subject(const struct story *story, const struct tr_node *node)
{
	return ranked(story, node->actor, tr_words_notable_priority(story->timeline, node->prio));
}

static void tell_wakeup(struct story *story, const struct tr_window *window)
{
	const struct tr_node *root = story->path->root;
	const struct tr_lane *lane = &actor(story, root->actor)->lane;
	uint32_t at = tr_lane_find(lane, window->from_ns);

	while (at > 0 && lane->stretches[at].doing == TR_DOING_WOKEN)
		at--;

	say(story, "%s waited %s for a CPU after ", subject(story, root).s,
	    tr_duration_text(root->ns).s);
	if (at < lane->count && lane->stretches[at].actor)
		say(story, "%s woke it", name(story, lane->stretches[at].actor).s);
	else
		say(story, "it was woken");
	say(story, " at %s", tr_timestamp_text(window->from_ns).s);
	if (window->candidates > 1)
		say(story, ", the worst of %" G_GUINT64_FORMAT " wakeups", window->candidates);
	full_stop(story);
}

static void tell_verdict(struct story *story, const struct tr_window *window)
{
	static const char *const verdicts[TR_N_COSTS] = {
		[TR_COST_RUNNING] = "was CPU-bound: it ran",
		[TR_COST_WAITING] = "was waiting for a CPU",
		[TR_COST_BLOCKED] = "was blocked",
		[TR_COST_INTERRUPTED] = "was held up by interrupts",
		[TR_COST_UNKNOWN] = "was in an unknown state",
	};
	const struct tr_node *root = story->path->root;
	enum tr_cost verdict = tr_node_get_verdict(root);

	say(story, "%s %s for ", subject(story, root).s, verdicts[verdict]);
	if (root->cost_ns[verdict] == root->ns)
		say(story, "all of the %s ", tr_duration_text(root->ns).s);
	else
		say(story, "%s (%s) of the %s ", tr_duration_text(root->cost_ns[verdict]).s,
		    tr_words_share(root->cost_ns[verdict], root->ns).s,
		    tr_duration_text(root->ns).s);

	if (window->kind == TR_WINDOW_MARKERS)
		say(story, "from \"%s\" to \"%s\"", window->from_marker, window->to_marker);
	else if (window->kind == TR_WINDOW_LIFETIME)
		say(story, "in which the trace shows it");
	else
		say(story, "from %s", tr_timestamp_text(window->from_ns).s);
	if (window->kind == TR_WINDOW_MARKERS && window->candidates > 1)
		say(story, ", the longest of %" G_GUINT64_FORMAT " such stretches",
		    window->candidates);
	full_stop(story);
}

/* Samples count for their innermost function. */
static void tell_samples(struct story *story, const struct tr_node *node)
{
	g_autoptr(GPtrArray) stacks = tr_tally_sorted_new(&node->samples);
	g_autoptr(GHashTable) counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct tr_words hottest = { "" };
	size_t total = 0, most = 0;

	for (unsigned int i = 0; i < stacks->len; i++) {
		const struct tr_tally_entry *stack = stacks->pdata[i];
		struct tr_words function = tr_words_function(story->timeline, stack->key[0]);
		size_t count =
			GPOINTER_TO_SIZE(g_hash_table_lookup(counts, function.s)) + stack->count;

		g_hash_table_insert(counts, g_strdup(function.s), GSIZE_TO_POINTER(count));
		total += stack->count;
		if (count > most && *function.s) {
			most = count;
			hottest = function;
		}
	}
	if (!most)
		return;

	say(story, "The hottest code of %s is in %s, with %zu of %zu samples",
	    name(story, node->actor).s, hottest.s, most, total);
	full_stop(story);
}

/* Why the scheduler let the holder keep the CPU, as far as the two priorities tell. */
static void tell_ranking(struct story *story, const struct tr_node *waiter,
			 const struct tr_tally_entry *holder)
{
	if (waiter->prio == TR_NO_PRIO || holder->prio == TR_NO_PRIO)
		return;

	if (holder->prio < waiter->prio)
		say(story, ", which outranks it");
	else if (holder->prio == waiter->prio)
		say(story, ", which has the same priority");
	else if (tr_path_is_realtime(story->path, waiter->prio))
		say(story,
		    ", although that is less urgent: it could not be preempted, or real-time "
		    "threads were throttled");
}

static void tell_holders(struct story *story, const struct tr_node *waiter)
{
	g_autoptr(GPtrArray) holders = tr_tally_sorted_new(&waiter->holders);
	const struct tr_tally_entry *top = holders->pdata[0];
	int64_t rest_ns = waiter->cost_ns[TR_COST_WAITING] - top->ns;
	struct tr_short_text time = tr_duration_text(top->ns);

	if (top->key[0] == TR_NOBODY) {
		say(story, "For %s the trace does not show who held the CPU", time.s);
	} else if (top->key[0] == TR_IDLE) {
		say(story,
		    "No thread was in its way for %s: CPU %d was idle, so that time went to %swaking "
		    "the CPU, to a limit on CPU time, or to firmware or a hypervisor",
		    time.s, top->cpu,
		    tr_timeline_has(story->timeline, TR_EVENT_IRQ_ENTRY) ?
			    "" :
			    "interrupts, which were not recorded, to ");
	} else {
		say(story, "%s was held for %s by %s", top->count > 1 ? "Its CPU" : "The CPU",
		    time.s, ranked(story, top->key[0], top->prio).s);
		if (actor(story, top->key[0])->kind == TR_ACTOR_THREAD)
			tell_ranking(story, waiter, top);
	}
	full_stop(story);

	if (!rest_ns || !worth_telling(story->path, rest_ns))
		return;
	top = holders->pdata[1];
	say(story, "Another %s went to %s", tr_duration_text(top->ns).s,
	    ranked(story, top->key[0], top->prio).s);
	if (holders->len > 2)
		say(story, ", and %s to %u other%s", tr_duration_text(rest_ns - top->ns).s,
		    holders->len - 2, holders->len > 3 ? "s" : "");
	full_stop(story);
}

static void tell_interrupts(struct story *story, const struct tr_node *node)
{
	const struct tr_tally_entry *top = tr_tally_get_top(&node->interrupts);

	say(story, "It lost %s to %s", tr_duration_text(top->ns).s, name(story, top->key[0]).s);
	if (top->count > 1)
		say(story, ", in %" G_GUINT64_FORMAT " pieces of up to %s", top->count,
		    tr_duration_text(top->longest_ns).s);
	full_stop(story);
}

/* The call or stack is named only if it accounts for most of the waiting. */
static struct tr_words place_of(const struct story *story, const struct tr_node *child)
{
	g_autoptr(GPtrArray) waits = tr_tally_sorted_new(&child->waits);
	const struct tr_tally_entry *top = waits->pdata[0];
	struct tr_words place = tr_words_place(story->timeline, top->key[0], top->key[1]);
	struct tr_words mostly;
	int64_t ns = 0;

	for (unsigned int i = 0; i < waits->len; i++) {
		const struct tr_tally_entry *wait = waits->pdata[i];

		if (!strcmp(place.s, tr_words_place(story->timeline, wait->key[0], wait->key[1]).s))
			ns += wait->ns;
	}
	if (!*place.s || ns < child->ns / 2)
		return (struct tr_words){ "" };
	if (ns >= child->ns - child->ns / 10)
		return place;
	g_snprintf(mostly.s, sizeof(mostly.s), ", mostly%.240s,", place.s);
	return mostly;
}

/* "waited 5 ms in read() for b (12)", or whatever else ended the wait. */
static void say_wait(struct story *story, const struct tr_node *child)
{
	const struct tr_tally_entry *raiser = tr_tally_get_top(&child->raisers);
	const char *call = story->timeline->calls->pdata[tr_tally_get_top(&child->waits)->key[0]];
	enum tr_source source = tr_actor_get_source(actor(story, child->actor), call);

	say(story, "%s %s%s", source == TR_SOURCE_TIMER ? "slept for" : "waited",
	    tr_duration_text(child->ns).s, place_of(story, child).s);

	if (child->actor == TR_NOBODY)
		say(story, " for something that the trace does not show");
	else if (source == TR_SOURCE_TIMER)
		say(story, " until a timer expired");
	else if (source == TR_SOURCE_OTHER)
		say(story, " for %s", subject(story, child).s);
	else
		say(story, " for %s, until %s woke it",
		    source == TR_SOURCE_NETWORK ? "the network" : "storage",
		    name(story, child->actor).s);

	if (source != TR_SOURCE_TIMER && raiser && raiser->ns >= child->ns / 2)
		say(story, " after %s", name(story, raiser->key[0]).s);
}

/* Ends a chain of waits with what its last thread was doing. */
static void tell_last_link(struct story *story, const struct tr_node *node)
{
	static const char *const deeds[TR_N_COSTS] = {
		[TR_COST_RUNNING] = "was computing",
		[TR_COST_WAITING] = "was waiting for a CPU",
		[TR_COST_INTERRUPTED] = "was held up by interrupts",
		[TR_COST_UNKNOWN] = "the trace does not show",
	};
	enum tr_cost verdict = tr_node_get_verdict(node);

	say(story, ", which ");
	if (verdict == TR_COST_BLOCKED)
		say_wait(story, node->children->pdata[0]);
	else
		say(story, "%s for %s", deeds[verdict], tr_duration_text(node->cost_ns[verdict]).s);
	full_stop(story);

	if (verdict == TR_COST_RUNNING)
		tell_samples(story, node);
	else if (verdict == TR_COST_INTERRUPTED)
		tell_interrupts(story, node);
	else if (verdict == TR_COST_WAITING && node != find_inversion(story->path))
		tell_holders(story, node);
}

static void tell_wait(struct story *story, const struct tr_node *child, bool first)
{
	const struct tr_node *last;

	say(story, first ? "It " : "It also ");
	say_wait(story, child);
	if (actor(story, child->actor)->kind != TR_ACTOR_THREAD) {
		full_stop(story);
		return;
	}

	last = tr_path_follow(story->path, child);
	if (last->depth > MAX_LINKS_TOLD) {
		say(story, ", and through %u more threads for %s", last->depth - 2,
		    subject(story, last).s);
		child = last;
	}
	while (child != last) {
		child = child->children->pdata[0];
		say(story, ", which ");
		say_wait(story, child);
	}
	tell_last_link(story, last);
}

static void tell_waits(struct story *story, bool first)
{
	const struct tr_node *root = story->path->root;
	unsigned int told = 0;
	int64_t rest_ns = root->cost_ns[TR_COST_BLOCKED];

	for (; told < MIN(root->children->len, MAX_WAITS_TOLD); told++) {
		const struct tr_node *child = root->children->pdata[told];

		if (told && !worth_telling(story->path, child->ns))
			break;
		tell_wait(story, child, first && !told);
		rest_ns -= child->ns;
	}
	if (!rest_ns || !worth_telling(story->path, rest_ns))
		return;
	say(story, "The other %s of waiting is spread over %u more wakers",
	    tr_duration_text(rest_ns).s, root->children->len - told);
	full_stop(story);
}

static void tell_cost(struct story *story, enum tr_cost cost, bool is_verdict)
{
	const struct tr_node *root = story->path->root;

	if (!is_verdict && (cost == TR_COST_RUNNING || cost == TR_COST_WAITING)) {
		say(story,
		    cost == TR_COST_RUNNING ? "It also ran for %s" : "It also waited %s for a CPU",
		    tr_duration_text(root->cost_ns[cost]).s);
		full_stop(story);
	}

	if (cost == TR_COST_WAITING)
		tell_holders(story, root);
	else if (cost == TR_COST_BLOCKED)
		tell_waits(story, is_verdict);
	else if (cost == TR_COST_INTERRUPTED)
		tell_interrupts(story, root);
	else if (cost == TR_COST_RUNNING || (is_verdict && !root->cost_ns[TR_COST_RUNNING]))
		tell_samples(story, root);
}

static void tell_inversion(struct story *story, const struct tr_node *waiter)
{
	const struct tr_tally_entry *holder = tr_tally_get_top(&waiter->inversions);
	struct tr_words root = name(story, story->path->root->actor);

	say(story,
	    "This is a priority inversion: %s kept %s off the CPU for %s, and so held up the more "
	    "urgent %s",
	    ranked(story, holder->key[0], holder->prio).s, name(story, waiter->actor).s,
	    tr_duration_text(holder->ns).s, root.s);
	full_stop(story);
	say(story, "If a lock is what %s waits for, priority inheritance would prevent this",
	    root.s);
	full_stop(story);
}

static void tell_choice(struct story *story, const struct tr_window *window)
{
	if (window->shortened) {
		say(story,
		    "The window was cut to the part in which the thread lived and was traced");
		full_stop(story);
	}
	if (window->namesakes) {
		say(story, "This is the busiest of %u threads that fit; --thread also takes an id",
		    window->namesakes + 1);
		full_stop(story);
	}
}

void tr_why_summarise(const tr_path *path, const struct tr_window *window, json_object *sentences)
{
	g_autoptr(GString) text = g_string_new(NULL);
	struct story story = { path, path->timeline, sentences, text };
	const struct tr_node *root = path->root, *inverted = find_inversion(path);
	enum tr_cost verdict = tr_node_get_verdict(root);

	if (window->kind == TR_WINDOW_WAKEUP)
		tell_wakeup(&story, window);
	else
		tell_verdict(&story, window);

	tell_cost(&story, verdict, true);
	if (inverted && verdict == TR_COST_BLOCKED)
		tell_inversion(&story, inverted);

	for (enum tr_cost cost = 0; cost < TR_COST_UNKNOWN; cost++)
		if (cost != verdict && root->cost_ns[cost] &&
		    worth_telling(path, root->cost_ns[cost]))
			tell_cost(&story, cost, false);
	if (inverted && verdict != TR_COST_BLOCKED)
		tell_inversion(&story, inverted);
	tell_choice(&story, window);
}
