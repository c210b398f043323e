/* Finding the last item that starts at or before a time or an address. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* How many items have a key of at most `key`. Each has its own at `offset`, and they ascend. */
static inline size_t tr_count_up_to(const GArray *items, size_t item_size, size_t offset,
				    uint64_t key)
{
	size_t low = 0, high = items->len;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (*(const uint64_t *)(items->data + middle * item_size + offset) <= key)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* The same by a member's name, which must be a uint64_t. */
#define TR_COUNT_UP_TO(items, type, member, key)              \
	tr_count_up_to(items, sizeof(type),                   \
		       _Generic(((type *)0)->member, uint64_t \
				: offsetof(type, member)),    \
		       key)
