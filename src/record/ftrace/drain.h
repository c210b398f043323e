/* When and how much the tracefs recorder reads from the board's buffers. */
#pragma once

#include "record/recorder.h"

/* The last look at the buffers, from which tr_drain_tick() tells how fast they fill. */
struct tr_drain_state {
	int64_t looked_ms; /* 0 before the first */
	uint64_t fullest_bytes;
};

/* Plans the collect stage and, if live, the drain stage. */
bool tr_drain_plan(tr_plan *plan, const struct tr_facts *facts, bool live,
		   GError **error) TR_MUST_CHECK;

bool tr_drain_tick(struct tr_tick *tick, GError **error) TR_MUST_CHECK;
