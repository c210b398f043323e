/* Where each CPU's pages are, checked against the size of the file. */
#include "trace/dat/lane.h"

#include <inttypes.h>

#define MIN_PAGE_BYTES 256
#define MAX_PAGE_BYTES (4u << 20)
#define MAX_CHUNK_BYTES (64u << 20)
/* A cursor holds one chunk or page of every source. */
#define MAX_CURSOR_BYTES (512u << 20)

static bool charge(struct dat *dat, uint64_t offset, uint32_t bytes, GError **error)
{
	dat->cursor_bytes += bytes;
	if (dat->cursor_bytes > MAX_CURSOR_BYTES)
		return tr_infile_damaged(&dat->file, offset, error,
					 "reading all CPUs at once would take more than %u MiB",
					 MAX_CURSOR_BYTES >> 20);
	return true;
}

/* Sets the source's size to what its chunks take. */
static bool index_chunks(struct dat *dat, struct dat_source *source, const char *what,
			 GError **error)
{
	struct tr_input in = tr_input_at(&dat->file, source->offset, what);
	uint64_t count, stated = source->size;
	uint32_t largest = source->page_size;

	if (!tr_input_take_uint(&in, 4, &count, error))
		return false;

	while (count--) {
		struct dat_chunk chunk = { .offset = in.position + 8 };
		uint8_t sizes[8];

		if (!tr_input_take(&in, sizes, sizeof(sizes), error))
			return false;

		chunk.packed_size = tr_load_u32(sizes, dat->file.swap);
		chunk.size = tr_load_u32(sizes + 4, dat->file.swap);
		if (!chunk.packed_size || !chunk.size || chunk.size > MAX_CHUNK_BYTES ||
		    chunk.packed_size > 2 * MAX_CHUNK_BYTES)
			return tr_infile_damaged(
				&dat->file, chunk.offset - 8, error,
				"a chunk of %s has an impossible size; the limit is %u MiB", what,
				MAX_CHUNK_BYTES >> 20);
		if (!tr_input_skip(&in, chunk.packed_size, error) ||
		    !charge(dat, chunk.offset, chunk.size - MIN(chunk.size, largest), error))
			return false;

		largest = MAX(largest, chunk.size);
		g_array_append_val(source->chunks, chunk);
	}

	/* Writers differ on whether the stated size includes the count. */
	source->size = in.position - source->offset;
	if (stated != UINT64_MAX && stated != source->size && stated != source->size - 4)
		return tr_infile_damaged(&dat->file, source->offset, error,
					 "the chunks of %s do not add up to their stated size",
					 what);
	return true;
}

static bool measure_plain(struct dat *dat, struct dat_source *source, const char *what,
			  GError **error)
{
	uint64_t room = dat->file.size - MIN(source->offset, dat->file.size);

	if (source->size <= room)
		return true;

	source->size = room - room % source->page_size;
	return tr_infile_truncated(&dat->file, what, error);
}

bool dat_add_source(struct dat *dat, struct dat_source source, GError **error)
{
	g_autofree char *what = g_strdup_printf("CPU %d's events", source.cpu);
	struct dat_source *added;

	if (source.cpu >= TR_MAX_CPUS || dat->sources->len >= DAT_MAX_SOURCES)
		return tr_infile_damaged(&dat->file, source.offset, error,
					 "it has more than %d CPUs, or %d in all its buffers",
					 TR_MAX_CPUS, DAT_MAX_SOURCES);
	dat->cpus = MAX(dat->cpus, (unsigned int)source.cpu + 1);
	if (!source.size)
		return true;

	if (source.page_size < MIN_PAGE_BYTES || source.page_size > MAX_PAGE_BYTES ||
	    (source.page_size & (source.page_size - 1)))
		return tr_infile_damaged(&dat->file, source.offset, error,
					 "a page cannot have %" PRIu32
					 " bytes, only a power of two from %u bytes to %u MiB",
					 source.page_size, MIN_PAGE_BYTES, MAX_PAGE_BYTES >> 20);
	if (!charge(dat, source.offset, source.page_size, error))
		return false;

	source.chunks = g_array_new(false, false, sizeof(struct dat_chunk));
	g_array_append_val(dat->sources, source);
	added = dat_source_at(dat, dat->sources->len - 1);
	if ((source.compressed ? index_chunks : measure_plain)(dat, added, what, error))
		return true;

	added->tail_cause = "damaged";
	added->tail_count = TR_COUNT_UNKNOWN;
	return tr_trace_tolerate(dat->trace, error);
}

/* Plain pages do not say whose they are: a CPU's end where its count of events is reached. */
static void end_after_events(const struct dat *dat, struct dat_source *source, int64_t count)
{
	struct dat_lane lane;

	dat_lane_init(&lane, dat, source, NULL);
	while (count && dat_lane_step(&lane, true, NULL) == DAT_STEP_RECORD)
		count--;

	source->size = lane.block ? lane.block_offset + lane.next_page - source->offset : 0;
	if (!count) {
		source->tail_cause = NULL;
		source->tail_count = 0;
	}
	dat_lane_clear(&lane);
}

bool dat_salvage_sources(struct dat *dat, uint64_t offset, bool compressed, GError **error)
{
	for (size_t i = 0; dat->page_size && i < dat->stats->len; i++) {
		const struct dat_stats *stats = &g_array_index(dat->stats, struct dat_stats, i);
		int64_t count = stats->read + stats->entries;
		struct dat_source source = { stats->buffer, stats->cpu, dat->page_size,
					     .size = UINT64_MAX, .compressed = compressed };
		struct dat_source *added;

		if (*stats->buffer || !count)
			continue;

		source.offset = (offset + dat->page_size - 1) / dat->page_size * dat->page_size;
		if (!dat_add_source(dat, source, error))
			return false;

		added = dat_source_at(dat, dat->sources->len - 1);
		if (!compressed)
			end_after_events(dat, added, count);
		/* After a CPU whose end was not found, the others' starts are unknown. */
		offset = added->tail_cause ? dat->file.size : added->offset + added->size;
	}
	return true;
}
