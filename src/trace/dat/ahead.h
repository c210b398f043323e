/*
 * Inflates a cursor's next chunks on a second thread. The cursor never waits for it: a chunk that
 * is not ready, because the host is busy or the chunk is damaged, it inflates itself.
 */
#pragma once

#include "trace/dat/dat.h"

struct dat_ahead;

/* NULL if it would not help. The thread starts only once many chunks have been asked for. */
struct dat_ahead *dat_ahead_new(const struct dat *dat);
void dat_ahead_free(struct dat_ahead *ahead);

/* If the chunk is ready, exchanges the caller's buffer for the one that holds it. */
bool dat_ahead_take(struct dat_ahead *ahead, const struct dat_source *source, uint64_t chunk,
		    uint8_t **buffer, size_t *capacity);
