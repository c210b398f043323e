/* The counters of a CPU's ring buffer. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* The number after "label: " in the text of a CPU's statistics; 0 if it is not there. */
uint64_t tr_stats_get(const char *stats, const char *label);
/* Of one CPU, from a dump made in the buffer's folder; "" if it is not there. */
const char *tr_stats_find(GHashTable *dump, unsigned int cpu);
