/*
 * A binary heap of pointers, the earliest first, by which each reader merges its streams. It runs
 * for every event, so it is compiled into the caller together with the comparison.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef bool (*tr_precedes_fn)(const void *a, const void *b);

/* Puts the item at `at` in its place, after it has become later. */
G_ALWAYS_INLINE static inline void tr_heap_sink(void **heap, size_t count, size_t at,
						tr_precedes_fn precedes)
{
	void *item = heap[at];

	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		if (child + 1 < count && precedes(heap[child + 1], heap[child]))
			child++;
		if (!precedes(heap[child], item))
			break;
		heap[at] = heap[child];
	}
	heap[at] = item;
}

/* Makes a heap of items in any order. */
G_ALWAYS_INLINE static inline void tr_heap_arrange(void **heap, size_t count,
						   tr_precedes_fn precedes)
{
	for (size_t at = count / 2; at-- > 0;)
		tr_heap_sink(heap, count, at, precedes);
}

G_ALWAYS_INLINE static inline void tr_heap_push(GPtrArray *heap, void *item,
						tr_precedes_fn precedes)
{
	size_t at = heap->len;

	g_ptr_array_add(heap, item);
	for (; at && precedes(item, heap->pdata[(at - 1) / 2]); at = (at - 1) / 2)
		heap->pdata[at] = heap->pdata[(at - 1) / 2];
	heap->pdata[at] = item;
}

/* The heap must not be empty. The item is the caller's. */
G_ALWAYS_INLINE static inline void *tr_heap_pop(GPtrArray *heap, tr_precedes_fn precedes)
{
	void *first = g_ptr_array_steal_index_fast(heap, 0);

	if (heap->len)
		tr_heap_sink(heap->pdata, heap->len, 0, precedes);
	return first;
}
