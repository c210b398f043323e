/* SPDX-License-Identifier: MIT */
/*
 * What each CPU and thread did at each moment, indexed by time. It is built in one pass, never
 * changes afterwards, and may be shared between threads.
 */
#pragma once

#include "base/json.h"
#include "trace/trace.h"

#define TR_TIMELINE_NO_TIME INT64_MIN
#define TR_TIMELINE_MAX_WIDTH 16384
#define TR_TIMELINE_MAX_THREADS 1000

typedef struct tr_timeline tr_timeline;

enum tr_timeline_fit { TR_TIMELINE_FITS, TR_TIMELINE_NO_MEMORY, TR_TIMELINE_OVER_LIMIT };

/* Holds a reference to the trace. *fit, if fit is not NULL, says whether size made it fail. */
tr_timeline *tr_timeline_new(struct tr_trace *trace, enum tr_timeline_fit *fit,
			     const struct tr_wait *wait, GError **error) TR_MUST_CHECK;
/* Keeps only the intervals that touch the range, so that memory does not grow outside it. */
tr_timeline *tr_timeline_new_range(struct tr_trace *trace, int64_t from_ns, int64_t to_ns,
				   const struct tr_wait *wait, GError **error) TR_MUST_CHECK;
void tr_timeline_free(tr_timeline *timeline);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_timeline, tr_timeline_free)

struct tr_timeline_view {
	int64_t from_ns, to_ns; /* TR_TIMELINE_NO_TIME: the start or the end of the trace */
	unsigned int width;	/* in pixels */
	const int32_t *tids;	/* the threads to show; with none, the max_threads busiest */
	size_t n_tids;
	unsigned int max_threads;
};

/* A document of schemas/timeline.schema.json, with at most `width` slices in each row. */
json_object *tr_timeline_render(const tr_timeline *timeline, const struct tr_timeline_view *view,
				GError **error) TR_MUST_CHECK;
