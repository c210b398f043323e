/*
 * A trace that is still being recorded: ring buffer pages go in as they arrive, and its one cursor
 * gives their events in time order. It keeps only the pages that have not been read yet.
 */
#pragma once

#include "trace/trace.h"

/* A page must be followed by so many readable bytes. */
#define TR_FEED_PAGE_SLACK 16

typedef struct tr_feed tr_feed;

/*
 * `header` is a trace.dat of version 6, whose formats and symbols are used. The manifest is copied.
 * Events before from_ns are left out.
 */
tr_feed *tr_feed_new(const char *header, const struct tr_manifest *manifest, uint64_t from_ns,
		     GError **error) TR_MUST_CHECK;
void tr_feed_free(tr_feed *feed);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_feed, tr_feed_free)

tr_trace *tr_feed_get_trace(const tr_feed *feed);
/* It never ends: a batch without events means "not yet". */
tr_cursor *tr_feed_get_cursor(const tr_feed *feed);

/* The CPU's next page, which the caller has found to be sound. Takes a reference. */
void tr_feed_add_page(tr_feed *feed, unsigned int cpu, GBytes *page);
/* A loss that no page marks, from the last time that was complete until gap.end_ns. */
void tr_feed_add_gap(tr_feed *feed, unsigned int cpu, struct tr_gap gap);
/* The text of the kernel's saved_cmdlines. */
void tr_feed_add_names(tr_feed *feed, const char *cmdlines);
/* Lets the cursor go on to this time. An earlier event that still comes is moved up to it. */
void tr_feed_complete(tr_feed *feed, uint64_t complete_ns);
