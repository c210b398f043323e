/* A bounded set of values that are costly to build and that threads share. */
#pragma once

#include "base/wait.h"

typedef struct tr_cache tr_cache;
typedef struct tr_cached tr_cached;

/* Beyond capacity the least recently used value is dropped, and freed once nobody holds it. */
tr_cache *tr_cache_new(size_t capacity);
void tr_cache_free(tr_cache *cache);

struct tr_cache_maker {
	void *(*build)(void *data, GError **error);
	GDestroyNotify destroy;
	void *data;
};

/* Builds the value unless it is there, or another thread is building it. Failure is not kept. */
tr_cached *tr_cache_open(tr_cache *cache, const char *key, const struct tr_cache_maker *maker,
			 const struct tr_wait *wait, GError **error) TR_MUST_CHECK;
void *tr_cached_get(const tr_cached *cached);
void tr_cached_unref(tr_cached *cached);
