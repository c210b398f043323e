/*
 * Reads, merges and decodes a long plain trace on a second thread, while the cursor's own thread
 * works on the events before. A compressed trace has better use for that thread: see ahead.h.
 */
#pragma once

#include "trace/dat/stream.h"

/* NULL if it would not help. Until it is freed, the relay alone may call dat_merge(). */
struct dat_relay *dat_relay_new(struct dat_stream *stream);
void dat_relay_free(struct dat_relay *relay);

/* Returns 0 once the merge has stopped for good; only then may the stream's error be read. */
int dat_relay_lend(struct dat_relay *relay, const struct tr_event **events);
