/* The host's half of a live recording, which needs no board: what becomes of each round. */
#pragma once

#include "record/ftrace/condition.h"
#include "record/live.h"
#include "trace/manifest.h"

struct tr_arrivals_terms {
	const char *dir;	       /* the recording's; its folder "work" has the formats */
	const tr_manifest *manifest;   /* with "until" if only a lead-up is to be kept */
	const tr_condition *condition; /* that the host watches for; or NULL */
	const char *tracefs;	       /* where the board has it */
	unsigned int cpus;
	uint64_t buffer_bytes; /* for each CPU */
	const struct tr_live_listener *listener;
	const struct tr_observer *observer;
};

typedef struct tr_arrivals tr_arrivals;

/* Borrows what the terms point to. */
tr_arrivals *tr_arrivals_new(const struct tr_arrivals_terms *terms, GError **error) TR_MUST_CHECK;
void tr_arrivals_free(tr_arrivals *arrivals);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_arrivals, tr_arrivals_free)

/* As tr_rounds_begin(). */
char *tr_arrivals_begin_round(tr_arrivals *arrivals, const char *look);

struct tr_round_outcome {
	bool hurry; /* the next round should follow at once */
	bool spike;
	uint64_t complete_ns;
	int64_t lost; /* events, so far */
};

bool tr_arrivals_end_round(tr_arrivals *arrivals, struct tr_round_outcome *outcome,
			   GError **error) TR_MUST_CHECK;
/* Tells the listener of the batches that came after the last round. */
bool tr_arrivals_finish(tr_arrivals *arrivals, GError **error) TR_MUST_CHECK;

/* For any thread. */
tr_trace *tr_arrivals_open_snapshot(tr_arrivals *arrivals, const struct tr_snapshot_query *query,
				    const struct tr_wait *wait, GError **error) TR_MUST_CHECK;
