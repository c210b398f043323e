/* SPDX-License-Identifier: MIT */
/* The spans of a trace, read back from its index as the tracker delivered them. */
#pragma once

#include "index/index.h"

typedef struct tr_span_scan tr_span_scan;

/*
 * Yields the spans of those kinds (TR_BIT()s) that touch the range, cut ones too, in the order in
 * which the tracker delivered them. Their threads have the names that they had in the end.
 */
tr_span_scan *tr_span_scan_new(const tr_index *index, uint64_t kinds, uint64_t from_ns,
			       uint64_t to_ns);
/* The same, with all the counters' earlier values, since the last of those still holds. */
tr_span_scan *tr_span_scan_new_with_counters(const tr_index *index, uint64_t kinds,
					     uint64_t from_ns, uint64_t to_ns);
void tr_span_scan_free(tr_span_scan *scan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_span_scan, tr_span_scan_free)

/* Valid until the next call; NULL at the end. */
const struct tr_span *tr_span_scan_next(tr_span_scan *scan);
/* The same, but NULL too if the next was delivered after that time. */
const struct tr_span *tr_span_scan_next_until(tr_span_scan *scan, uint64_t ts_ns);
/* Of the span that was last returned: no other span of the trace has the same. */
int64_t tr_span_scan_get_id(const tr_span_scan *scan);

uint64_t tr_index_count_spans(const tr_index *index, unsigned int kind);

/*
 * Gives sinks what a tracker would, but only the spans that touch the range, and the events in it
 * and just before it, after the earlier gaps and values of counters. Their begin() and woken() are
 * not called, and batch() cannot end it.
 */
bool tr_index_replay(const tr_index *index, uint64_t from_ns, uint64_t to_ns,
		     const struct tr_sink *sinks, size_t n_sinks, const struct tr_wait *wait,
		     GError **error) TR_MUST_CHECK;

/* For the builder. */
struct tr_names;

struct tr_span_writer {
	tr_sequence_writer *kinds[TR_MAX_TRACK_TYPES];
	int64_t now_ns, rank;
};

/* `event_ns` is the time of the event that is being tracked. */
void tr_spans_append(struct tr_span_writer *writer, struct tr_names *names,
		     const struct tr_span *span, uint64_t event_ns);
