/* SPDX-License-Identifier: MIT */
/* Time added up by key. */
#pragma once

#include <glib.h>
#include <stdint.h>

struct tr_tally_entry {
	uint32_t key[2];
	int64_t ns;
	uint64_t count;
	/* Of the longest piece. */
	int64_t longest_ns, at_ns;
	int16_t cpu, prio;
};

/* Empty when zeroed. */
struct tr_tally {
	GHashTable *entries;
};

struct tr_piece {
	int64_t from_ns, to_ns;
	int16_t cpu, prio;
};

void tr_tally_clear(struct tr_tally *tally);
void tr_tally_add(struct tr_tally *tally, uint32_t key, uint32_t subkey, struct tr_piece piece);

/* The entries, lent, with the most time (then the highest count) first. */
GPtrArray *tr_tally_sorted_new(const struct tr_tally *tally);
/* The first of those; NULL if there is none. */
const struct tr_tally_entry *tr_tally_get_top(const struct tr_tally *tally);
