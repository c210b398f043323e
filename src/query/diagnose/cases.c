/* SPDX-License-Identifier: MIT */
/*
 * A slow case is put down to the cause that took the most time beyond what it takes in the normal
 * cases. So a frame's usual wait for the display, or its usual work, is never the answer.
 */
#include "query/diagnose/private.h"

#include "query/why/words.h"

#define MAX_PARTS 256
/* No cause is named that has less than this share of all the extra time. */
#define MIN_SHARE 0.3

/* Time by cause and the culprit's name, or by a section's row and name. */
struct amount {
	unsigned int key;
	const char *name;
	int64_t ns;
};

struct comparison {
	const tr_index *index;
	tr_lane_reader *reader;
	const struct tr_wait *wait;
	/* The means of the normal cases. Threads of one name count as one, since ids change. */
	int64_t by_cause[TR_N_CAUSES];
	GArray *by_culprit, *by_part; /* struct amount */
};

static struct amount *find_amount(GArray *amounts, unsigned int key, const char *name)
{
	for (unsigned int i = 0; i < amounts->len; i++) {
		struct amount *amount = &g_array_index(amounts, struct amount, i);

		if (amount->key == key && amount->name == name)
			return amount;
	}
	return NULL;
}

static int64_t get_amount(GArray *amounts, unsigned int key, const char *name)
{
	const struct amount *found = find_amount(amounts, key, name);

	return found ? found->ns : 0;
}

static void add_amount(GArray *amounts, struct amount amount)
{
	struct amount *found = find_amount(amounts, amount.key, amount.name);

	if (found)
		found->ns += amount.ns;
	else if (amounts->len < MAX_PARTS)
		g_array_append_val(amounts, amount);
}

static const char *get_name(const tr_index *index, uint32_t culprit)
{
	return culprit & TR_DEVICE ? index->tracks[culprit & ~TR_DEVICE].name :
				     tr_index_get_actor(index, culprit)->name;
}

/* Adds a thread's slices of those kinds within a case, but for those that hold all of it. */
static void add_parts(const struct comparison *comparison, uint32_t thread, uint64_t kinds,
		      const struct tr_case *item, int64_t divisor, GArray *parts)
{
	const struct tr_row *rows;
	size_t count = tr_index_get_rows(tr_index_of_actor(comparison->index, thread), TR_ON_THREAD,
					 thread, &rows);

	for (const struct tr_row *row = rows; row < rows + count; row++) {
		if (!(kinds & TR_BIT(row->kind)))
			continue;
		for (uint64_t i = tr_lane_find(comparison->reader, &row->lane, item->from_ns);
		     i < tr_lane_count(&row->lane); i++) {
			struct tr_interval slice = tr_lane_get(comparison->reader, &row->lane, i);
			int64_t ns =
				MIN(slice.end_ns, item->to_ns) - MAX(slice.start_ns, item->from_ns);

			if (slice.start_ns >= item->to_ns)
				break;
			if (slice.activity == TR_ACTIVITY_RUNNING &&
			    (ns < tr_case_ns(item) || thread != item->thread))
				add_amount(parts,
					   (struct amount){ row->row,
							    tr_index_get_string(comparison->index,
										slice.label),
							    ns / divisor });
		}
	}
}

static tr_path *path_new(const struct comparison *comparison, const struct tr_case *item,
			 GError **error)
{
	return tr_path_new(comparison->index, comparison->reader, item->thread, item->from_ns,
			   item->to_ns, comparison->wait, error);
}

static bool add_normal(struct comparison *comparison, const struct tr_case *item, int64_t count,
		       GError **error)
{
	g_autoptr(tr_path) path = path_new(comparison, item, error);
	g_autoptr(GArray) blames = path ? tr_path_blames_new(path) : NULL;

	for (unsigned int i = 0; path && i < blames->len; i++) {
		const struct tr_blame *blame = &g_array_index(blames, struct tr_blame, i);

		comparison->by_cause[blame->cause] += blame->ns / count;
		add_amount(comparison->by_culprit,
			   (struct amount){ blame->cause,
					    get_name(comparison->index, blame->culprit),
					    blame->ns / count });
	}
	add_parts(comparison, item->thread, tr_kinds_with(TR_TRACK_MARKED), item, count,
		  comparison->by_part);
	return path;
}

/* Whether a thread only took its fair turns on the victim's CPU. */
static bool is_sharing(const struct tr_blame *blame)
{
	return blame->cause == TR_CAUSE_PREEMPTED && blame->prio != TR_NO_PRIO &&
	       blame->prio >= blame->victim->prio;
}

/*
 * More work also means more turns lost to equals, more ticks, and more time at a lowered clock.
 * Those follow from the work, so they count for it. Faults, reclaim and interrupts, in turn, come
 * with untraced work of their own, and a thread that is throttled has worked hard.
 */
static void follow_consequences(const struct comparison *comparison, const GArray *blames,
				double *extra)
{
	const int64_t *normal = comparison->by_cause;
	double work = extra[TR_CAUSE_COMPUTING], sharing = 0;

	/* Short of memory, a thread also faults on the pages that were taken from it. */
	if (extra[TR_CAUSE_RECLAIM] > MAX(extra[TR_CAUSE_PAGE_FAULTS], 0) / 3) {
		extra[TR_CAUSE_RECLAIM] += extra[TR_CAUSE_PAGE_FAULTS];
		extra[TR_CAUSE_PAGE_FAULTS] = 0;
	}
	/* Each of many short sleeps ends a little late. */
	if (extra[TR_CAUSE_SLEEPING] > MAX(extra[TR_CAUSE_LATE_TIMER], 0) / 3) {
		extra[TR_CAUSE_SLEEPING] += MAX(extra[TR_CAUSE_LATE_TIMER], 0);
		extra[TR_CAUSE_LATE_TIMER] = 0;
	}
	if (work <= (double)normal[TR_CAUSE_COMPUTING])
		return;

	for (unsigned int i = 0; i < blames->len; i++) {
		const struct tr_blame *blame = &g_array_index(blames, struct tr_blame, i);

		sharing += is_sharing(blame) ? (double)blame->ns : 0;
	}
	sharing = MIN(sharing, extra[TR_CAUSE_PREEMPTED]);
	if (sharing > 0 && sharing < 3 * work) {
		extra[TR_CAUSE_COMPUTING] += sharing;
		extra[TR_CAUSE_PREEMPTED] -= sharing;
	}
	if (normal[TR_CAUSE_COMPUTING]) {
		extra[TR_CAUSE_COMPUTING] += MAX(extra[TR_CAUSE_SLOW_CLOCK], 0);
		extra[TR_CAUSE_SLOW_CLOCK] = 0;
	}
	for (enum tr_cause cause = 0; cause < TR_N_CAUSES; cause++) {
		if ((cause == TR_CAUSE_RECLAIM || cause == TR_CAUSE_PAGE_FAULTS ||
		     cause == TR_CAUSE_THROTTLED || cause == TR_CAUSE_INTERRUPTS) &&
		    extra[cause] > work / 2) {
			extra[cause] += extra[TR_CAUSE_COMPUTING];
			extra[TR_CAUSE_COMPUTING] = 0;
		}
	}
}

static enum tr_cause choose_cause(const struct comparison *comparison, const GArray *blames,
				  int64_t *slow)
{
	enum tr_cause largest = TR_CAUSE_UNKNOWN;
	double extra[TR_N_CAUSES], total = 0;

	for (unsigned int i = 0; i < blames->len; i++) {
		const struct tr_blame *blame = &g_array_index(blames, struct tr_blame, i);

		slow[blame->cause] += blame->ns;
	}
	for (enum tr_cause cause = 0; cause < TR_N_CAUSES; cause++)
		extra[cause] = (double)(slow[cause] - comparison->by_cause[cause]);
	follow_consequences(comparison, blames, extra);

	for (enum tr_cause cause = 0; cause < TR_N_CAUSES; cause++) {
		total += MAX(extra[cause], 0);
		if (extra[cause] > extra[largest])
			largest = cause;
	}
	return extra[largest] >= total * MIN_SHARE ? largest : TR_CAUSE_UNKNOWN;
}

/* The culprit with the most extra time of that cause, and its largest blame. */
static const struct tr_blame *choose_culprit(const struct comparison *comparison,
					     const GArray *blames, enum tr_cause cause)
{
	const struct tr_blame *all = (const void *)blames->data, *best = NULL;
	g_autoptr(GHashTable) sums = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	int64_t best_ns = INT64_MIN;

	for (int pass = 0; pass < 2; pass++) {
		for (const struct tr_blame *blame = all; blame < all + blames->len; blame++) {
			int64_t *sum;

			if (blame->cause != cause)
				continue;
			sum = g_hash_table_lookup(sums, GUINT_TO_POINTER(blame->culprit));
			if (!sum) {
				sum = g_new(int64_t, 1);
				*sum = -get_amount(comparison->by_culprit, cause,
						   get_name(comparison->index, blame->culprit));
				g_hash_table_insert(sums, GUINT_TO_POINTER(blame->culprit), sum);
			}
			if (!pass) {
				*sum += blame->ns;
			} else if (!best || *sum > best_ns ||
				   (*sum == best_ns && blame->ns > best->ns)) {
				best = blame;
				best_ns = *sum;
			}
		}
	}
	return best;
}

/* The innermost section that holds at least half of the extra time. */
static void choose_part(const struct comparison *comparison, struct tr_case *item)
{
	g_autoptr(GArray) parts = g_array_new(false, false, sizeof(struct amount));

	add_parts(comparison, item->thread, tr_kinds_with(TR_TRACK_MARKED), item, 1, parts);
	for (unsigned int i = 0; i < parts->len; i++) {
		const struct amount *part = &g_array_index(parts, struct amount, i);
		int64_t normal_ns = get_amount(comparison->by_part, part->key, part->name);

		if (part->ns - normal_ns > (item->ns - item->normal_ns) / 2) {
			item->part = part->name;
			item->part_ns = part->ns;
			item->normal_part_ns = normal_ns;
		}
	}
}

static void choose_victim_part(const struct comparison *comparison, struct tr_case *item)
{
	g_autoptr(GArray) parts = g_array_new(false, false, sizeof(struct amount));

	add_parts(comparison, item->victim,
		  tr_kinds_with(TR_TRACK_MARKED | TR_TRACK_CODE) & ~tr_kinds_with(TR_TRACK_HANDLER),
		  item, 1, parts);
	for (unsigned int i = 0; i < parts->len; i++) {
		if (g_array_index(parts, struct amount, i).ns > item->ns / 2)
			item->victim_part = g_array_index(parts, struct amount, i).name;
	}
}

/* The first thread on the way to the victim that kept a lower priority than a real-time root's. */
static uint32_t find_less_urgent(const tr_path *path, const struct tr_node *node)
{
	while (node->depth > 1)
		node = node->parent;
	return node->depth && !tr_node_is_remote(path, node) &&
			       tr_path_is_realtime(path, path->root->prio) &&
			       node->prio != TR_NO_PRIO && node->prio > path->root->prio ?
		       node->actor :
		       TR_NOBODY;
}

static bool explain(const struct comparison *comparison, struct tr_case *item, GError **error)
{
	g_autoptr(tr_path) path = path_new(comparison, item, error);
	g_autoptr(GArray) blames = path ? tr_path_blames_new(path) : NULL;
	int64_t slow[TR_N_CAUSES] = { 0 };
	const struct tr_blame *blame;

	if (!path)
		return false;

	for (enum tr_match match = TR_MATCH_FOUND; match < TR_N_MATCHES; match++)
		item->matches |= path->match_ns[match] > tr_case_ns(item) / 4 ? TR_BIT(match) : 0;
	item->cause = choose_cause(comparison, blames, slow);
	item->ns = slow[item->cause];
	item->normal_ns = comparison->by_cause[item->cause];
	item->victim = item->thread;
	item->prio = TR_NO_PRIO;
	blame = choose_culprit(comparison, blames, item->cause);
	if (!blame || item->ns < (int64_t)((double)tr_case_ns(item) * MIN_SHARE / 4)) {
		item->cause = TR_CAUSE_UNKNOWN;
		return true;
	}

	item->culprit = item->cause == TR_CAUSE_UNKNOWN && blame->culprit == TR_IDLE ?
				TR_NOBODY :
				blame->culprit;
	item->victim = blame->victim->actor;
	item->prio = blame->prio;
	item->was_overtaken = item->cause == TR_CAUSE_PREEMPTED && blame->prio != TR_NO_PRIO &&
			      tr_path_is_realtime(path, blame->victim->prio) &&
			      blame->prio > blame->victim->prio;
	item->less_urgent = find_less_urgent(path, blame->victim);
	if (item->cause == TR_CAUSE_COMPUTING)
		item->hot_stack = tr_node_get_hottest(path, blame->victim).stack;
	choose_part(comparison, item);
	if (item->victim != item->thread)
		choose_victim_part(comparison, item);
	return true;
}

bool tr_subject_explain(struct tr_subject *subject, const tr_index *index, tr_lane_reader *reader,
			const struct tr_wait *wait, GError **error)
{
	g_autoptr(GArray) by_culprit = g_array_new(false, false, sizeof(struct amount));
	g_autoptr(GArray) by_part = g_array_new(false, false, sizeof(struct amount));
	struct comparison comparison = { index, reader, wait, { 0 }, by_culprit, by_part };

	for (unsigned int i = 0; subject->has_normal && i < subject->normal->len; i++) {
		if (!add_normal(&comparison, &g_array_index(subject->normal, struct tr_case, i),
				subject->normal->len, error))
			return false;
	}
	for (unsigned int i = 0; i < subject->cases->len; i++) {
		if (!tr_wait_check(wait, error) ||
		    !explain(&comparison, &g_array_index(subject->cases, struct tr_case, i), error))
			return false;
	}
	return true;
}
