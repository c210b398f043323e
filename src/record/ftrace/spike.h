/* The search for the first span that meets a condition, in a live trace or a finished one. */
#pragma once

#include "record/ftrace/condition.h"
#include "trace/manifest.h"

typedef struct tr_spike_search tr_spike_search;

/* Borrows the condition. */
tr_spike_search *tr_spike_search_new(const tr_condition *condition, tr_trace *trace);
void tr_spike_search_free(tr_spike_search *search);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_spike_search, tr_spike_search_free)

/* What ended before this time has been judged by a search that knew more. */
void tr_spike_search_skip(tr_spike_search *search, uint64_t judged_ns);

/* Takes all that the cursor has at present. */
bool tr_spike_search_read(tr_spike_search *search, tr_cursor *cursor, GError **error) TR_MUST_CHECK;
/* Takes a span for the spike that is still open, and has been beyond the limit for grace_ns. */
void tr_spike_search_check_open(tr_spike_search *search, uint64_t grace_ns);
/* At the end of a finished trace. */
void tr_spike_search_finish(tr_spike_search *search, tr_cursor *cursor);

bool tr_spike_search_has_found(const tr_spike_search *search);
struct tr_manifest_sample *tr_spike_search_take(tr_spike_search *search);
/* How many spans the condition was about. */
uint64_t tr_spike_search_count(const tr_spike_search *search);
/* Since when the oldest that could still become a spike is open; UINT64_MAX if none is. */
uint64_t tr_spike_search_get_open_ns(const tr_spike_search *search);
