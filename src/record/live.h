/*
 * A recording's events while it runs. The front makes this and gives it to the job; the recorder,
 * if the request is live, attaches what it knows. Any thread may ask for a snapshot.
 */
#pragma once

#include "trace/trace.h"

typedef struct tr_live tr_live;

/* Called on the job's thread, for each batch of events. It must not block. */
struct tr_live_listener {
	void (*batch)(void *data, tr_trace *trace, tr_cursor *cursor, const struct tr_batch *batch);
	void *data;
};

/* The listener is copied, and may be NULL. */
tr_live *tr_live_new(const struct tr_live_listener *listener);
tr_live *tr_live_ref(tr_live *live);
void tr_live_unref(tr_live *live);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_live, tr_live_unref)

struct tr_snapshot_query {
	const char *name;	 /* for the trace's path */
	uint64_t from_ns, to_ns; /* it ends earlier if less has arrived */
	struct tr_open_options options;
};

/*
 * Waits until the recording has begun, and gives the time up to which all events have arrived.
 * Fails with TR_ERROR_REFUSED if it is not live, and TR_ERROR_NOT_FOUND once it has ended.
 */
bool tr_live_await(tr_live *live, uint64_t *complete_ns, const struct tr_wait *wait,
		   GError **error) TR_MUST_CHECK;
/* Until events later than after_ns have arrived, the recording has ended, or the wait is over. */
void tr_live_await_more(tr_live *live, uint64_t after_ns, const struct tr_wait *wait);
/* What has arrived from all CPUs, as a trace that does not change. Fails as tr_live_await. */
tr_trace *tr_live_open_snapshot(tr_live *live, const struct tr_snapshot_query *query,
				const struct tr_wait *wait, GError **error) TR_MUST_CHECK;

/* The rest is for the job and its recorder. */

struct tr_live_source {
	/* Runs on the thread that asks, beside the recorder's ticks. */
	tr_trace *(*open_snapshot)(void *data, const struct tr_snapshot_query *query,
				   const struct tr_wait *wait, GError **error);
	/* Tells the listener of what arrived after the last tick. */
	bool (*finish)(void *data, GError **error);
	GDestroyNotify free;
};

void tr_live_attach(tr_live *live, const struct tr_live_source *source, void *data);
/* What was attached, or NULL. */
void *tr_live_get_data(const tr_live *live);
/* NULL if nobody listens. */
const struct tr_live_listener *tr_live_get_listener(const tr_live *live);
/* More has arrived. Without a source, this says that the recording runs and is not live. */
void tr_live_announce(tr_live *live, uint64_t complete_ns);
/* Once all files have arrived. */
bool tr_live_finish(tr_live *live, GError **error) TR_MUST_CHECK;
/* Waits for the snapshots that are being made, and frees the source. May be repeated. */
void tr_live_close(tr_live *live);
