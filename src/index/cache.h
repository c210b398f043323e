/* SPDX-License-Identifier: MIT */
/*
 * Where indexes are kept between runs. Nothing here is an error: without a usable cache, the index
 * is built again, in a temporary file.
 */
#pragma once

#include "trace/trace.h"

#define TR_CACHE_LIMIT_VARIABLE "TRACEREC_INDEX_CACHE_SIZE"
#define TR_CACHE_DEFAULT_BYTES ((uint64_t)10 << 30)
#define TR_CACHE_MAX_FILES 256

/* Fails if the variable is not a size. */
bool tr_index_cache_get_limit(uint64_t *bytes, GError **error) TR_MUST_CHECK;

/* The file for this trace and this build of the program; NULL if its index is not to be kept. */
char *tr_index_cache_path_new(const struct tr_trace *trace);
/* Removes the other indexes of the folder that holds that path. */
void tr_index_cache_empty(const char *path);

/* An index that is being built. Until it is published, no other process will use or remove it. */
typedef struct tr_index_draft {
	int fd;
	char *path;
} tr_index_draft;

/* NULL if the folder of `path` cannot be written to. */
tr_index_draft *tr_index_draft_new(const char *path);
/* Moves it to `path` if it fits the limit, and removes the least recently used to make room. */
void tr_index_draft_publish(tr_index_draft *draft, const char *path, uint64_t limit_bytes);
/* Removes it, unless it is published. */
void tr_index_draft_free(tr_index_draft *draft);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_index_draft, tr_index_draft_free)
