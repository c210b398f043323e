/* SPDX-License-Identifier: MIT */
#include "query/why/tally.h"

static guint hash_entry(const void *data)
{
	const struct tr_tally_entry *entry = data;

	return entry->key[0] * 0x9e3779b1U + entry->key[1];
}

static gboolean same_key(const void *left, const void *right)
{
	const struct tr_tally_entry *a = left, *b = right;

	return a->key[0] == b->key[0] && a->key[1] == b->key[1];
}

void tr_tally_clear(struct tr_tally *tally)
{
	g_clear_pointer(&tally->entries, g_hash_table_unref);
}

void tr_tally_add(struct tr_tally *tally, uint32_t key, uint32_t subkey, struct tr_piece piece)
{
	struct tr_tally_entry blank = { .key = { key, subkey }, .longest_ns = -1 }, *entry;
	int64_t ns = piece.to_ns - piece.from_ns;

	if (!tally->entries)
		tally->entries = g_hash_table_new_full(hash_entry, same_key, g_free, NULL);

	entry = g_hash_table_lookup(tally->entries, &blank);
	if (!entry) {
		entry = g_memdup2(&blank, sizeof(blank));
		g_hash_table_add(tally->entries, entry);
	}

	entry->ns += ns;
	entry->count++;
	if (ns > entry->longest_ns) {
		entry->longest_ns = ns;
		entry->at_ns = piece.from_ns;
		entry->cpu = piece.cpu;
		entry->prio = piece.prio;
	}
}

static int largest_first(const void *left, const void *right)
{
	const struct tr_tally_entry *a = *(void *const *)left, *b = *(void *const *)right;

	if (a->ns != b->ns)
		return a->ns < b->ns ? 1 : -1;
	if (a->count != b->count)
		return a->count < b->count ? 1 : -1;
	return (a->at_ns > b->at_ns) - (a->at_ns < b->at_ns);
}

GPtrArray *tr_tally_sorted_new(const struct tr_tally *tally)
{
	GPtrArray *sorted = g_ptr_array_new();
	GHashTableIter iter;
	void *entry;

	if (!tally->entries)
		return sorted;

	g_hash_table_iter_init(&iter, tally->entries);
	while (g_hash_table_iter_next(&iter, &entry, NULL))
		g_ptr_array_add(sorted, entry);
	g_ptr_array_sort(sorted, largest_first);
	return sorted;
}

const struct tr_tally_entry *tr_tally_get_top(const struct tr_tally *tally)
{
	g_autoptr(GPtrArray) sorted = tr_tally_sorted_new(tally);

	return sorted->len ? sorted->pdata[0] : NULL;
}
