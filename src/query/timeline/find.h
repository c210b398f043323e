/* SPDX-License-Identifier: MIT */
/* Single slices of a timeline: by their place, or by their name. */
#pragma once

#include "base/units.h"
#include "query/timeline/rows.h"

#define TR_SEARCH_MAX_HITS 10000

/*
 * A document of schemas/slice.schema.json. With a `step` of 0 it has what the row holds at that
 * time, or else the nearest within reach_ns; with 1 or -1, the slice after or before that.
 */
json_object *tr_timeline_find_slice(const tr_index *index, struct tr_row_id id, int64_t at_ns,
				    int64_t reach_ns, int step);

/* A document of schemas/search.schema.json, with the first `limit` hits from from_ns on. */
json_object *tr_timeline_search(const tr_index *index, const char *text, int64_t from_ns,
				size_t limit, const struct tr_wait *wait,
				GError **error) TR_MUST_CHECK;

/* The thread that put the first span on a row; NULL if that is unknown. */
const struct tr_thread *tr_row_get_writer(const tr_index *index, tr_lane_reader *reader,
					  struct tr_row_id id, int64_t *ts_ns);

/* What a timeline calls a span of a module. `buffer` may come to hold it. */
const char *tr_span_get_label(const tr_index *index, const struct tr_span *span,
			      struct tr_short_text *buffer);
/* "softirq NET_RX", "interrupt eth0"; NULL for a thread. */
char *tr_waker_name_new(const struct tr_waker *waker);
/* For a wait for a CPU: the part that a report counts as a wakeup latency, or -1. */
int64_t tr_state_get_wakeup_ns(const tr_index *index, const struct tr_span *state);
