/* SPDX-License-Identifier: MIT */
/*
 * Memory for many small objects that are freed together, such as those of a trace's threads. With
 * very many it uses huge pages, since they are then visited in no order that a processor can cache.
 */
#pragma once

#include <glib.h>

/* Start from all zeros. */
struct tr_arena {
	GPtrArray *blocks;
	char *next;
	size_t left, total;
};

/* Zeroed, and aligned for any of our structs. At most 64 KiB. */
void *tr_arena_alloc(struct tr_arena *arena, size_t size);
void tr_arena_clear(struct tr_arena *arena);
