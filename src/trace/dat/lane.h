/* Walks the records of one source, a block of ring buffer pages at a time. */
#pragma once

#include "trace/dat/ahead.h"

/* A record starts with five bits of type or length, and the time since the previous one. */
#define DAT_DELTA_BITS 27
#define DAT_MAX_SHORT_WORDS 28
/* Kernels have let a CPU's clock step back a little. A longer step means a damaged time. */
#define DAT_MAX_STEP_BACK 10000000

struct dat_lane {
	/* The current record. */
	const uint8_t *record;
	uint32_t size;
	uint64_t ts_ns; /* corrected, and never less than the one before */

	const uint8_t *next, *end; /* the rest of the page */
	uint64_t raw_ts;
	int64_t records; /* so far */

	/* For a clock that was set back; see steps-back.c. */
	bool may_step_back;
	bool adrift; /* since the kernel's mark, raw_ts counts on from the old time */
	const uint8_t *timed_by_page; /* the entry that takes a new time from its page's header */
	unsigned int offsets_passed;

	/* What is missing before the current record; the caller resets it. */
	const char *missed_cause;
	int64_t missed;

	const struct dat *dat;
	const struct dat_source *source;
	struct tr_inflater *inflater;
	struct dat_ahead *ahead; /* optional */
	uint8_t *block;
	size_t block_size, block_capacity;
	size_t next_page; /* an offset in the block */
	uint64_t next_block, block_offset;
};

enum dat_step {
	DAT_STEP_RECORD,
	DAT_STEP_BLOCK_END, /* only if loading was not allowed */
	DAT_STEP_END,
	DAT_STEP_ERROR, /* the bad part has been passed and noted as missed, so one may go on */
};

void dat_lane_init(struct dat_lane *lane, const struct dat *dat, const struct dat_source *source,
		   struct tr_inflater *inflater);
void dat_lane_clear(struct dat_lane *lane);

/* Goes to the start of a block, such that no record before it is at or after `ts_ns`. */
void dat_lane_seek(struct dat_lane *lane, uint64_t ts_ns);

/* Loading the next block overwrites the records of this one. */
enum dat_step dat_lane_step(struct dat_lane *lane, bool may_load, GError **error);

/* The time of the record that is being accepted, with the source's offsets and the file's options.
 */
uint64_t dat_lane_correct(struct dat_lane *lane);

/* Reports damage at the current record, or at its chunk. */
bool dat_lane_damaged(const struct dat_lane *lane, GError **error, const char *format, ...)
	G_GNUC_PRINTF(3, 4);

static inline void dat_split_header(const struct tr_infile *file, const uint8_t *at, uint32_t *type,
				    uint32_t *delta)
{
	uint32_t word = tr_load_u32(at, file->swap);

	*type = file->big_endian ? word >> DAT_DELTA_BITS : word & 31;
	*delta = file->big_endian ? word & ((1u << DAT_DELTA_BITS) - 1) : word >> 5;
}

static inline void dat_lane_accept(struct dat_lane *lane, const uint8_t *record, uint32_t size,
				   uint32_t delta)
{
	uint64_t ts = lane->raw_ts += delta;

	if (G_UNLIKELY(lane->dat->clock.corrected))
		ts = dat_lane_correct(lane);
	lane->ts_ns = MAX(lane->ts_ns, ts);
	lane->records++;
	lane->record = record;
	lane->size = size;
	lane->next = record + size;
}

/* The usual case of dat_lane_step(): a short record follows on the same page. */
static inline bool dat_lane_step_short(struct dat_lane *lane)
{
	ptrdiff_t left = lane->end - lane->next;
	uint32_t words, delta;

	if (left < 4)
		return false;

	dat_split_header(&lane->dat->file, lane->next, &words, &delta);
	if (words - 1 >= DAT_MAX_SHORT_WORDS || (ptrdiff_t)words * 4 + 4 > left)
		return false;

	dat_lane_accept(lane, lane->next + 4, words * 4, delta);
	return true;
}
