/* SPDX-License-Identifier: MIT */
#include "analysis/arena.h"

#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>

#define ALIGNMENT 16
#define SMALL_BLOCK_BYTES ((size_t)64 << 10)
#define HUGE_PAGE_BYTES ((size_t)2 << 20)

static void add_block(struct tr_arena *arena)
{
	/* A huge page takes all its memory at once, which a small trace should not pay for. */
	bool huge = arena->total >= HUGE_PAGE_BYTES;

	arena->left = huge ? HUGE_PAGE_BYTES : SMALL_BLOCK_BYTES;
	arena->next = g_aligned_alloc(1, arena->left, huge ? HUGE_PAGE_BYTES : ALIGNMENT);
	arena->total += arena->left;
	if (huge)
		madvise(arena->next, arena->left, MADV_HUGEPAGE);
	if (!arena->blocks)
		arena->blocks = g_ptr_array_new_with_free_func(g_aligned_free);
	g_ptr_array_add(arena->blocks, arena->next);
}

void *tr_arena_alloc(struct tr_arena *arena, size_t size)
{
	size = (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
	g_assert(size && size <= SMALL_BLOCK_BYTES);
	if (size > arena->left)
		add_block(arena);
	arena->next += size;
	arena->left -= size;
	return memset(arena->next - size, 0, size);
}

void tr_arena_clear(struct tr_arena *arena)
{
	g_clear_pointer(&arena->blocks, g_ptr_array_unref);
	*arena = (struct tr_arena){ 0 };
}
