#include "trace/dat/lane.h"

#include <inttypes.h>

#define PLAIN_BLOCK_BYTES (64u << 10)

enum { TYPE_LONG = 0, TYPE_PADDING = 29, TYPE_TIME_EXTEND = 30, TYPE_TIME_STAMP = 31 };

#define COMMIT_MISSED (1u << 31)
#define COMMIT_MISSED_STORED (1u << 30)
#define COMMIT_LENGTH (COMMIT_MISSED_STORED - 1)

/* An absolute time stamp has room for this many bits, and keeps the higher ones. */
#define STAMP_MASK ((UINT64_C(1) << 59) - 1)
#define MAX_RAW_TS (UINT64_C(3) << 61)
#define DAY_NS (86400 * UINT64_C(1000000000))

void dat_lane_init(struct dat_lane *lane, const struct dat *dat, const struct dat_source *source,
		   struct tr_inflater *inflater)
{
	*lane = (struct dat_lane){ .dat = dat, .source = source, .inflater = inflater };
	lane->may_step_back = source->offsets;
}

uint64_t dat_lane_correct(struct dat_lane *lane)
{
	const GArray *offsets = lane->source->offsets;
	const struct dat_offset *all = offsets ? (const void *)offsets->data : NULL;
	unsigned int passed = lane->offsets_passed;

	while (all && passed < offsets->len && lane->records >= all[passed].record &&
	       lane->raw_ts >= all[passed].raw_ts)
		passed++;
	lane->offsets_passed = passed;
	return dat_clock_correct(&lane->dat->clock, lane->source->cpu,
				 lane->raw_ts + (all && passed ? all[passed - 1].amount : 0));
}

void dat_lane_clear(struct dat_lane *lane)
{
	g_clear_pointer(&lane->block, g_free);
}

bool dat_lane_damaged(const struct dat_lane *lane, GError **error, const char *format, ...)
{
	uint64_t within = lane->source->compressed ? 0 : (uint64_t)(lane->record - lane->block);
	g_autofree char *cause = NULL;
	va_list args;

	va_start(args, format);
	cause = g_strdup_vprintf(format, args);
	va_end(args);
	return tr_infile_damaged(&lane->dat->file, lane->block_offset + within, error,
				 "in CPU %d's events, %s", lane->source->cpu, cause);
}

static void note_missed(struct dat_lane *lane, const char *cause, int64_t count)
{
	if (count < 0 || lane->missed < 0 || count > INT64_MAX - lane->missed)
		lane->missed = TR_COUNT_UNKNOWN;
	else
		lane->missed += count;
	lane->missed_cause = cause;
}

static uint64_t plain_block_bytes(const struct dat_source *source)
{
	return MAX(PLAIN_BLOCK_BYTES / source->page_size, 1) * (uint64_t)source->page_size;
}

static uint64_t count_blocks(const struct dat_source *source)
{
	if (source->compressed)
		return source->chunks->len;
	return (source->size + plain_block_bytes(source) - 1) / plain_block_bytes(source);
}

static bool fetch_block(struct dat_lane *lane, uint64_t index, struct dat_chunk chunk,
			GError **error)
{
	const struct tr_infile *file = &lane->dat->file;
	bool compressed = lane->source->compressed;

	if (compressed && lane->ahead &&
	    dat_ahead_take(lane->ahead, lane->source, index, &lane->block, &lane->block_capacity))
		return true;

	tr_reserve(&lane->block, &lane->block_capacity, chunk.size);
	if (compressed)
		return tr_inflate(lane->inflater, file, chunk.offset, chunk.packed_size,
				  lane->block, chunk.size, error);
	return tr_infile_read(file, chunk.offset, lane->block, chunk.size, "the events", error);
}

static bool load_block(struct dat_lane *lane, GError **error)
{
	const struct dat_source *source = lane->source;
	uint64_t index = lane->next_block++;
	struct dat_chunk chunk = { 0 };

	if (source->compressed) {
		chunk = g_array_index(source->chunks, struct dat_chunk, index);
	} else {
		uint64_t start = index * plain_block_bytes(source);

		chunk.offset = source->offset + start;
		chunk.size = MIN(plain_block_bytes(source), source->size - start);
	}

	lane->next = lane->end = NULL;
	lane->next_page = lane->block_size = 0;
	lane->block_offset = chunk.offset;

	if (!fetch_block(lane, index, chunk, error)) {
		/* With --partial the lane lives on, and must not keep what a false size took. */
		g_clear_pointer(&lane->block, g_free);
		lane->block_capacity = 0;
		return false;
	}

	lane->block_size = chunk.size;
	return true;
}

static bool set_time(struct dat_lane *lane, uint64_t raw_ts, GError **error)
{
	if (raw_ts > MAX_RAW_TS)
		return dat_lane_damaged(lane, error, "a time is impossibly late");
	if (raw_ts + DAT_MAX_STEP_BACK < lane->raw_ts && !lane->may_step_back)
		return dat_lane_damaged(lane, error, "time goes backwards");

	lane->raw_ts = raw_ts;
	return true;
}

/* A page that is later than the next is the bad one, if the next fits what came before. */
static bool is_out_of_place(const struct dat_lane *lane, uint64_t page_ts)
{
	uint64_t next_ts;

	if (lane->may_step_back || lane->next_page + 8 > lane->block_size)
		return false;

	next_ts = tr_load_u64(lane->block + lane->next_page, lane->dat->file.swap);
	return next_ts && next_ts >= lane->raw_ts && next_ts < page_ts &&
	       page_ts - next_ts > DAT_MAX_STEP_BACK;
}

static bool open_page(struct dat_lane *lane, GError **error)
{
	uint32_t long_size = lane->dat->ftrace.long_size, header = 8 + long_size;
	size_t size = MIN(lane->source->page_size, lane->block_size - lane->next_page);
	const uint8_t *page = lane->block + lane->next_page;
	bool swap = lane->dat->file.swap;
	uint32_t commit, length;

	lane->next_page += size;
	lane->record = page;
	if (size < header)
		return dat_lane_damaged(lane, error, "a page is cut short");

	commit = (uint32_t)tr_load_uint(page + 8, long_size, swap);
	length = commit & COMMIT_LENGTH;
	if (length + (commit & COMMIT_MISSED_STORED ? long_size : 0) > size - header)
		return dat_lane_damaged(lane, error, "a page claims to hold %" PRIu32 " bytes",
					length);

	if (length && is_out_of_place(lane, tr_load_u64(page, swap)))
		return dat_lane_damaged(lane, error, "a page is later than the one after it");
	/* The rest of a page that was read in two parts starts with the time of its last event. */
	lane->timed_by_page =
		length && tr_load_u64(page, swap) != lane->raw_ts ? page + header : NULL;
	if (lane->timed_by_page)
		lane->adrift = false;
	if (length && !set_time(lane, tr_load_u64(page, swap), error))
		return false;

	lane->next = page + header;
	lane->end = lane->next + length;
	if (commit & COMMIT_MISSED) {
		int64_t count =
			commit & COMMIT_MISSED_STORED ? tr_load_int(lane->end, long_size, swap) : 0;

		note_missed(lane, lane->source->only_drops ? "dropped" : "overrun",
			    count > 0 ? count : TR_COUNT_UNKNOWN);
	}
	return true;
}

/* A great step may have changed the bits that a stamp lacks, so it waits for the next page. */
static bool take_stamp(struct dat_lane *lane, uint64_t raw_ts, GError **error)
{
	if (lane->adrift && MAX(raw_ts, lane->raw_ts) - MIN(raw_ts, lane->raw_ts) > DAY_NS)
		return true;

	lane->adrift = false;
	return set_time(lane, raw_ts, error);
}

/* Anything but a short record. All of these have a second word. */
static bool read_special(struct dat_lane *lane, bool *is_record, GError **error)
{
	const uint8_t *at = lane->record = lane->next;
	size_t left = lane->end - at;
	uint32_t type = TYPE_LONG, delta = 0;
	uint64_t word, time;

	if (left >= 4)
		dat_split_header(&lane->dat->file, at, &type, &delta);
	if (type == TYPE_PADDING && !delta) {
		lane->next = lane->end;
		return true;
	}
	if (left < 8 || (type != TYPE_LONG && type <= DAT_MAX_SHORT_WORDS))
		return dat_lane_damaged(lane, error, "an event runs past the end of its page");

	word = tr_load_u32(at + 4, lane->dat->file.swap);
	time = word << DAT_DELTA_BITS | delta;
	lane->next = at + 8;
	if (type == TYPE_TIME_EXTEND) {
		lane->adrift |= !time && at != lane->timed_by_page && lane->may_step_back;
		return set_time(lane, lane->raw_ts + time, error);
	}
	if (type == TYPE_TIME_STAMP)
		return take_stamp(lane, (lane->raw_ts & ~STAMP_MASK) | time, error);

	/* The length counts its own word. */
	word = (word + 3) & ~UINT64_C(3);
	if (word < (type == TYPE_LONG ? 8 : 4) || word > left - 4)
		return dat_lane_damaged(lane, error, "an event runs past the end of its page");

	*is_record = type == TYPE_LONG;
	if (*is_record) {
		dat_lane_accept(lane, at + 8, word - 4, delta);
	} else {
		lane->raw_ts += delta;
		lane->next = at + 4 + word;
	}
	return true;
}

enum dat_step dat_lane_step(struct dat_lane *lane, bool may_load, GError **error)
{
	bool is_record = false;

	while (!is_record && !dat_lane_step_short(lane)) {
		bool ok;

		if (lane->next != lane->end)
			ok = read_special(lane, &is_record, error);
		else if (lane->next_page < lane->block_size)
			ok = open_page(lane, error);
		else if (lane->next_block >= count_blocks(lane->source))
			return DAT_STEP_END;
		else if (may_load)
			ok = load_block(lane, error);
		else
			return DAT_STEP_BLOCK_END;

		if (!ok) {
			lane->next = lane->end;
			note_missed(lane, "damaged", TR_COUNT_UNKNOWN);
			return DAT_STEP_ERROR;
		}
	}
	return DAT_STEP_RECORD;
}

static void rewind_to(struct dat_lane *lane, uint64_t block)
{
	lane->next_block = block;
	lane->next = lane->end = NULL;
	lane->next_page = lane->block_size = 0;
	lane->raw_ts = lane->ts_ns = 0;
	lane->missed = lane->records = 0;
	lane->missed_cause = NULL;
}

void dat_lane_seek(struct dat_lane *lane, uint64_t ts_ns)
{
	uint64_t low = 0, high = lane->may_step_back ? 0 : count_blocks(lane->source);

	/* A block that cannot be read counts as late, so that reading meets it and says so. */
	while (high - low > 1) {
		uint64_t middle = low + (high - low) / 2;
		bool early;

		rewind_to(lane, middle);
		early = dat_lane_step(lane, true, NULL) == DAT_STEP_RECORD && lane->ts_ns < ts_ns;
		*(early ? &low : &high) = middle;
	}
	rewind_to(lane, low);
}
