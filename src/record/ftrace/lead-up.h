/* A flight recording whose ring buffer is the host's folder of batches. */
#pragma once

#include "record/ftrace/condition.h"
#include "record/ftrace/rounds.h"

struct tr_lead_up_terms {
	const tr_spool *spool;
	const char *header; /* for tr_feed_new(), as is the manifest */
	const struct tr_manifest *manifest;
	const tr_condition *condition; /* NULL if the board's kernel watches for the spike */
	uint64_t bytes;		       /* of pages, the least to keep */
	const struct tr_observer *observer;
};

typedef struct tr_lead_up tr_lead_up;

/* Borrows what the terms point to. */
tr_lead_up *tr_lead_up_new(const struct tr_lead_up_terms *terms);
void tr_lead_up_free(tr_lead_up *lead_up);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_lead_up, tr_lead_up_free)

/* Looks for the spike in the round, and removes the batches that are no longer needed. */
bool tr_lead_up_add(tr_lead_up *lead_up, const tr_round *round, GError **error) TR_MUST_CHECK;
bool tr_lead_up_has_spike(const tr_lead_up *lead_up);
