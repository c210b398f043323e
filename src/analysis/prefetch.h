/* SPDX-License-Identifier: MIT */
/* Asking for memory some time before it is read, for traces with too many threads for the caches.
 */
#pragma once

#include "analysis/threads.h"

#define TR_CACHE_LINE 64

static inline void tr_prefetch(const void *data, size_t size)
{
	for (size_t at = 0; at < size; at += TR_CACHE_LINE)
		__builtin_prefetch((const char *)data + at);
	__builtin_prefetch((const char *)data + size - 1);
}

/* Like tr_threads_find(), and asks for all that the tracker keeps about the thread. */
const struct tr_thread *tr_threads_prefetch(const struct tr_threads *threads, int32_t tid);
