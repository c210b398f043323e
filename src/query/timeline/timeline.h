/* SPDX-License-Identifier: MIT */
/* A window of a trace, reduced to what a given number of pixels can show. */
#pragma once

#include "query/timeline/rows.h"

#define TR_TIMELINE_MAX_WIDTH 16384
#define TR_TIMELINE_MAX_THREADS 1000
#define TR_TIMELINE_MAX_TRACKS 1000
#define TR_TIMELINE_MAX_ROWS 500

struct tr_timeline_view {
	int64_t from_ns, to_ns; /* TR_NO_TIME: the start or the end of the trace */
	unsigned int width;	/* in pixels */
	const int32_t *tids;	/* the threads to show; with none, the max_threads busiest */
	size_t n_tids;
	unsigned int max_threads;
	const GArray *rows; /* of struct tr_row_id: only these are drawn. May be NULL. */
};

/* A document of schemas/timeline.schema.json, with at most `width` slices in each row. */
json_object *tr_timeline_render(const tr_index *index, const struct tr_timeline_view *view,
				GError **error) TR_MUST_CHECK;
