/*
 * The clocks of a Perfetto trace. A snapshot reads several at one moment, and a chain of snapshots
 * leads from any of them to the trace's own. A producer may define clocks of its own, whose
 * timestamps can have a unit, and can each count from the one before.
 */
#pragma once

#include "trace/perfetto/reader.h"

struct tr_pf_clock {
	uint64_t key;	       /* its id, and above that the sequence if it belongs to one */
	uint64_t first_packet; /* that defines it */
	uint64_t unit_ns;
	bool is_incremental;

	/* The survey's. Readings are in nanoseconds. */
	uint64_t uses, latest;
	size_t start;

	/* Once the clocks are related. */
	bool is_usable;
	unsigned int distance; /* from the trace's clock, plus one; 0 if no chain leads there */
	const struct tr_pf_clock *next; /* in that chain */
	struct tr_clock to_next;
};

struct tr_pf_clocks *tr_pf_clocks_new(void);
void tr_pf_clocks_free(struct tr_pf_clocks *clocks);
/* Takes each snapshot, in file order. */
void tr_pf_clocks_add(struct tr_pf_clocks *clocks, const struct tr_pf_packet *packet,
		      uint64_t ordinal);
/* NULL if no packet up to that one defines it. */
struct tr_pf_clock *tr_pf_clocks_get(struct tr_pf_clocks *clocks, uint32_t sequence, uint64_t id,
				     uint64_t ordinal);
/* Chooses the trace's clock and returns its name. With ftrace's events, that is the boot clock. */
const char *tr_pf_clocks_relate(struct tr_pf_clocks *clocks, bool has_ftrace,
				struct tr_trace *trace, GHashTable *unread);
/* What makes a time of the trace one of the wall clock. False if the trace does not say. */
bool tr_pf_clocks_get_wall_offset(const struct tr_pf_clocks *clocks, int64_t *offset_ns);

/* A timestamp in nanoseconds, or INT64_MAX if that is less. */
uint64_t tr_pf_scale(uint64_t timestamp, uint64_t unit_ns);
uint64_t tr_pf_clock_convert(const struct tr_pf_clock *clock, uint64_t reading);
/* Notes that a reading of a clock is `other` on the one that it converts to. */
void tr_pf_add_offset(struct tr_clock *clock, uint64_t reading, uint64_t other);
