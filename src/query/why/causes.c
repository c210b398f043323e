/* SPDX-License-Identifier: MIT */
#include "query/why/causes.h"

#include "index/spans.h"
#include "query/why/words.h"

#include <pthread.h>

static const char *const names[TR_N_CAUSES] = {
	[TR_CAUSE_UNKNOWN] = "unknown",	      [TR_CAUSE_COMPUTING] = "computing",
	[TR_CAUSE_PREEMPTED] = "preempted",   [TR_CAUSE_INTERRUPTS] = "interrupts",
	[TR_CAUSE_LATE_TIMER] = "late_timer", [TR_CAUSE_SLEEPING] = "sleeping",
	[TR_CAUSE_STOPPED] = "stopped",	      [TR_CAUSE_DISK] = "disk",
	[TR_CAUSE_RECLAIM] = "reclaim",	      [TR_CAUSE_PAGE_FAULTS] = "page_faults",
	[TR_CAUSE_NETWORK] = "network",	      [TR_CAUSE_GPU] = "gpu",
	[TR_CAUSE_THROTTLED] = "throttled",   [TR_CAUSE_IDLE_EXIT] = "idle_exit",
	[TR_CAUSE_SLOW_CLOCK] = "slow_clock",
};

static uint8_t causes_by_kind[TR_MAX_TRACK_TYPES];
static uint64_t kinds_by_cause[TR_N_CAUSES];
static pthread_once_t tables_made = PTHREAD_ONCE_INIT;

const char *tr_cause_name(enum tr_cause cause)
{
	return names[cause];
}

static void make_tables(void)
{
	for (unsigned int kind = 0; tr_kinds[kind]; kind++) {
		for (enum tr_cause cause = 0; cause < TR_N_CAUSES; cause++) {
			if (!g_strcmp0(tr_kinds[kind]->cause, names[cause])) {
				causes_by_kind[kind] = cause;
				kinds_by_cause[cause] |= TR_BIT(kind);
			}
		}
		g_assert(!tr_kinds[kind]->cause || causes_by_kind[kind]);
	}
}

enum tr_cause tr_cause_of_kind(unsigned int kind)
{
	pthread_once(&tables_made, make_tables);
	return causes_by_kind[kind];
}

uint64_t tr_cause_get_kinds(enum tr_cause cause)
{
	pthread_once(&tables_made, make_tables);
	return kinds_by_cause[cause];
}

void tr_blame_add(struct tr_node *thread, enum tr_cost cost, enum tr_cause cause, uint32_t culprit,
		  struct tr_piece piece)
{
	if (piece.to_ns > piece.from_ns)
		tr_tally_add(&thread->blames[cost], cause, culprit, piece);
}

void tr_blame_add_reason(struct tr_node *waker, enum tr_cause cause, uint32_t culprit,
			 struct tr_piece piece)
{
	if (piece.to_ns > piece.from_ns)
		tr_tally_add(&waker->reasons, cause, culprit, piece);
}

static struct tr_blame blame_of(const struct tr_tally_entry *entry, const struct tr_node *victim)
{
	if (!entry)
		return (struct tr_blame){ .victim = victim, .prio = TR_NO_PRIO };
	return (struct tr_blame){ entry->key[0], entry->key[1], victim, entry->ns, entry->prio };
}

static void append_all(GArray *blames, const struct tr_tally *tally, const struct tr_node *victim)
{
	g_autoptr(GPtrArray) entries = tally->entries ? tr_tally_sorted_new(tally) : NULL;

	for (unsigned int i = 0; entries && i < entries->len; i++) {
		struct tr_blame blame = blame_of(entries->pdata[i], victim);

		g_array_append_val(blames, blame);
	}
}

GArray *tr_path_blames_new(const tr_path *path)
{
	GArray *blames = g_array_new(false, false, sizeof(struct tr_blame));

	for (unsigned int i = 0; i < path->nodes->len; i++) {
		const struct tr_node *node = path->nodes->pdata[i];

		append_all(blames, &node->reasons, node->parent);
		for (enum tr_cost cost = 0; cost < TR_N_COSTS; cost++)
			append_all(blames, &node->blames[cost], node);
	}
	return blames;
}

struct tr_blame tr_node_get_reason(const struct tr_node *waker)
{
	struct tr_blame reason = blame_of(tr_tally_get_top(&waker->reasons), waker->parent);
	int64_t followed_ns = 0;

	for (enum tr_cost cost = 0; cost < TR_N_COSTS; cost++)
		followed_ns += waker->cost_ns[cost];
	return reason.ns >= followed_ns ? reason : blame_of(NULL, waker->parent);
}

struct tr_blame tr_path_get_blame(const tr_path *path)
{
	const struct tr_node *last = tr_path_follow(path, path->root);
	enum tr_cost verdict = tr_node_get_verdict(last);

	if (verdict == TR_COST_BLOCKED)
		return tr_node_get_reason(last->children->pdata[0]);
	return blame_of(tr_tally_get_top(&last->blames[verdict]), last);
}

struct tr_hottest tr_node_get_hottest(const tr_path *path, const struct tr_node *node)
{
	g_autoptr(GPtrArray) stacks = tr_tally_sorted_new(&node->samples);
	g_autoptr(GHashTable) counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct tr_hottest hottest = { 0 };

	for (unsigned int i = 0; i < stacks->len; i++) {
		const struct tr_tally_entry *stack = stacks->pdata[i];
		struct tr_words function = tr_words_function(path->index, stack->key[0]);
		size_t count =
			GPOINTER_TO_SIZE(g_hash_table_lookup(counts, function.s)) + stack->count;

		g_hash_table_insert(counts, g_strdup(function.s), GSIZE_TO_POINTER(count));
		hottest.all_samples += stack->count;
		if (count > hottest.samples && *function.s) {
			hottest.samples = count;
			hottest.stack = stack->key[0];
		}
	}
	return hottest;
}

bool tr_index_shows_faults(const tr_index *index)
{
	for (uint64_t kinds = tr_cause_get_kinds(TR_CAUSE_PAGE_FAULTS); kinds; kinds &= kinds - 1) {
		if (tr_index_count_spans(index, __builtin_ctzll(kinds)))
			return true;
	}
	return tr_index_has(index, TR_EVENT_SAMPLE) || tr_trace_get_info(index->trace)->os;
}
