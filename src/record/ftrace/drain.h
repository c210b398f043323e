/* When and how much the tracefs recorder reads from the board's buffers. */
#pragma once

#include "record/recorder.h"

/* The number of the first batch; see tr_describe. */
#define TR_FIRST_BATCH 100001
/* The most that one batch puts in the board's scratch folder, for each CPU. */
#define TR_BATCH_BYTES ((uint64_t)2 << 20)
/* A quiet buffer must survive a sudden burst of so many bytes a millisecond on one CPU. */
#define TR_BURST_BYTES 8192

/* The last look at the buffers, from which tr_drain_tick() tells how fast they fill. */
struct tr_drain_state {
	int64_t looked_ms; /* 0 before the first */
	uint64_t fullest_bytes;
};

/* Plans the collect stage and, if live, the drain stage. */
bool tr_drain_plan(tr_plan *plan, const struct tr_facts *facts, bool live,
		   GError **error) TR_MUST_CHECK;

bool tr_drain_tick(struct tr_tick *tick, GError **error) TR_MUST_CHECK;
/* The most pages that one round of collecting reads. */
int tr_drain_count_pages(int64_t page_bytes);
