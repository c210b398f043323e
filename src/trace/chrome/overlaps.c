/* SPDX-License-Identifier: MIT */
/*
 * An end closes its thread's innermost slice. So a complete slice (X) that does not nest with a
 * pair of B and E would swap ends with it, and has to be known before it begins.
 */
#include "trace/chrome/chrome.h"

#define PLACES_BETWEEN_CHECKS 65536

struct open_slice {
	uint64_t end_ns, offset;
	bool is_complete;
};

static const struct open_slice *innermost_complete(const GArray *open)
{
	const struct open_slice *slice =
		open->len ? &g_array_index(open, struct open_slice, open->len - 1) : NULL;

	return slice && slice->is_complete ? slice : NULL;
}

static void pop(GArray *open)
{
	if (open->len)
		g_array_set_size(open, open->len - 1);
}

static void add_overlap(struct chrome *chrome, uint64_t offset)
{
	g_hash_table_add(chrome->overlaps, g_memdup2(&offset, sizeof(offset)));
}

static void end_pair(struct chrome *chrome, GArray *open, uint64_t ts_ns)
{
	const struct open_slice *slice;

	for (; (slice = innermost_complete(open)); pop(open))
		add_overlap(chrome, slice->offset);
	pop(open);
	for (; (slice = innermost_complete(open)) && slice->end_ns < ts_ns; pop(open))
		add_overlap(chrome, slice->offset);
}

static void follow(struct chrome *chrome, GArray *open, const struct chrome_place *place)
{
	struct open_slice next = { place->ts_ns + place->duration_ns, place->offset,
				   place->phase == 'X' };
	const struct open_slice *outer;

	while ((outer = innermost_complete(open)) && outer->end_ns <= place->ts_ns)
		pop(open);
	if (place->phase == 'E')
		end_pair(chrome, open, place->ts_ns);
	else if (next.is_complete && outer && outer->end_ns < next.end_ns)
		add_overlap(chrome, place->offset);
	else
		g_array_append_val(open, next);
}

/* A B without its E outlasts every complete slice around it. */
static void finish_thread(void *tid, void *data, void *chrome)
{
	GArray *open = data;

	while (innermost_complete(open))
		pop(open);
	while (open->len)
		end_pair(chrome, open, UINT64_MAX);
}

bool chrome_find_overlaps(struct chrome *chrome, const struct tr_wait *wait, GError **error)
{
	g_autoptr(GHashTable) threads = NULL;
	struct chrome_merge *merge;
	struct chrome_place place;
	uint64_t count = 0;
	int got;

	if (!chrome->types['X'] || (!chrome->types['B'] && !chrome->types['E']))
		return true;

	threads = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	merge = chrome_merge_new(chrome->order);
	while ((got = chrome_merge_next(merge, &place, error)) > 0) {
		GArray *open = g_hash_table_lookup(threads, GINT_TO_POINTER(place.tid));

		if (!(++count % PLACES_BETWEEN_CHECKS) && !tr_wait_check(wait, error))
			break;
		if (place.phase != 'X' && place.phase != 'B' && place.phase != 'E')
			continue;
		if (!open) {
			open = g_array_new(false, false, sizeof(struct open_slice));
			g_hash_table_insert(threads, GINT_TO_POINTER(place.tid), open);
		}
		follow(chrome, open, &place);
	}
	chrome_merge_free(merge);
	g_hash_table_foreach(threads, finish_thread, chrome);
	return got == 0;
}
