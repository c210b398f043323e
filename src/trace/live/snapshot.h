/* A copy of what a running recording holds so far. */
#pragma once

#include "trace/trace.h"

/*
 * Opens a file that may be removed as soon as this returns. The trace goes by `name`, has a copy of
 * the manifest, and leaves no index in the cache.
 */
tr_trace *tr_trace_open_snapshot(const char *path, const char *name,
				 const struct tr_manifest *manifest,
				 const struct tr_open_options *options, const struct tr_wait *wait,
				 GError **error) TR_MUST_CHECK;
