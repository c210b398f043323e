#include "service/cache.h"

#include "base/lock.h"

#include <stdatomic.h>

struct tr_cached {
	atomic_int holders;
	char *key;
	void *value; /* NULL while it is being built */
	GDestroyNotify destroy;
};

struct tr_cache {
	struct tr_lock lock;
	GPtrArray *entries; /* the most recently used last */
	size_t capacity;
};

tr_cache *tr_cache_new(size_t capacity)
{
	tr_cache *cache = g_new0(tr_cache, 1);

	tr_lock_init(&cache->lock);
	cache->entries = g_ptr_array_new_with_free_func((GDestroyNotify)tr_cached_unref);
	cache->capacity = capacity;
	return cache;
}

void tr_cache_free(tr_cache *cache)
{
	if (!cache)
		return;

	g_ptr_array_unref(cache->entries);
	tr_lock_clear(&cache->lock);
	g_free(cache);
}

void *tr_cached_get(const tr_cached *cached)
{
	return cached->value;
}

void tr_cached_unref(tr_cached *cached)
{
	if (!cached || atomic_fetch_sub(&cached->holders, 1) > 1)
		return;

	if (cached->value && cached->destroy)
		cached->destroy(cached->value);
	g_free(cached->key);
	g_free(cached);
}

static gboolean has_key(const void *entry, const void *key)
{
	return g_str_equal(((const tr_cached *)entry)->key, key);
}

/* The finished entry, or a new one without a value that the caller must build. */
static tr_cached *claim(tr_cache *cache, const char *key, const struct tr_wait *wait,
			GError **error)
{
	TR_LOCKED(&cache->lock);
	tr_cached *entry;
	guint at;

	while (g_ptr_array_find_with_equal_func(cache->entries, key, has_key, &at)) {
		entry = cache->entries->pdata[at];
		if (entry->value) {
			g_ptr_array_add(cache->entries,
					g_ptr_array_steal_index(cache->entries, at));
			atomic_fetch_add(&entry->holders, 1);
			return entry;
		}
		if (!tr_lock_wait(&cache->lock, wait, error))
			return NULL;
	}

	entry = g_new0(tr_cached, 1);
	entry->key = g_strdup(key);
	atomic_init(&entry->holders, 2);
	g_ptr_array_add(cache->entries, entry);
	return entry;
}

/* Returns the entry that must go, if any, since freeing a value is too slow for under the lock. */
static tr_cached *settle(tr_cache *cache, tr_cached *entry, void *value)
{
	TR_LOCKED(&cache->lock);

	entry->value = value;
	tr_lock_wake(&cache->lock);
	if (value && cache->entries->len <= cache->capacity)
		return NULL;

	for (guint i = 0; i < cache->entries->len; i++) {
		const tr_cached *other = cache->entries->pdata[i];

		if (value ? other->value != NULL : other == entry)
			return g_ptr_array_steal_index(cache->entries, i);
	}
	return NULL;
}

tr_cached *tr_cache_open(tr_cache *cache, const char *key, const struct tr_cache_maker *maker,
			 const struct tr_wait *wait, GError **error)
{
	tr_cached *entry = claim(cache, key, wait, error);

	if (!entry || entry->value)
		return entry;

	entry->destroy = maker->destroy;
	tr_cached_unref(settle(cache, entry, maker->build(maker->data, error)));
	if (!entry->value)
		g_clear_pointer(&entry, tr_cached_unref);
	return entry;
}
