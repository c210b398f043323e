/* The events that each board had when last seen, so that completion need not connect to it. */
#pragma once

#include <glib.h>

/* events are "system:name". A cache that cannot be written is no error. */
void tr_seen_events_store(const char *board, const GPtrArray *events);
/* Empty for a board that has not been seen. */
GStrv tr_seen_events_new(const char *board);
