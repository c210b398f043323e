/* SPDX-License-Identifier: MIT */
/*
 * A record is a number with a bit for each field that has changed, and then those differences. The
 * position of the lowest set bit in a number's first byte gives its length in bytes; a byte of 0 is
 * followed by all eight. That needs no loop over the bytes, unlike protobuf's form.
 */
#include "index/sequence.h"

#include <string.h>

#define MAX_NUMBER_BYTES 9

/* Not a GArray, whose doubling would waste much: every thread has several sequences. */
struct summaries {
	struct tr_summary *items;
	size_t count, room;
};

struct tr_sequence_writer {
	tr_index_writer *file;
	struct tr_record_format format;
	struct tr_sequence sequence;
	struct tr_weight weight; /* of the chunk */
	unsigned int left;	 /* of the chunk's records */
	uint32_t used, room;
	uint8_t *bytes;
	struct summaries chunks, pages;
	int64_t previous[];
};

/* Always stores eight bytes or more. */
static inline uint8_t *put_number(uint8_t *out, uint64_t number)
{
	/* Up to 63, this is a faster division by 7. */
	unsigned int length = (63 ^ __builtin_clzll(number | 1)) * 37 / 256 + 1;

	if (G_UNLIKELY(length > sizeof(number))) {
		*out++ = 0;
		length = sizeof(number);
	} else {
		number = (number << 1 | 1) << (length - 1);
	}
	number = GUINT64_TO_LE(number);
	memcpy(out, &number, sizeof(number));
	return out + length;
}

/* Always loads eight bytes, which the end of the file leaves room for. */
static inline uint64_t take_number(const uint8_t **in)
{
	unsigned int length = __builtin_ctz(**in | 0x100) + 1;
	uint64_t number;

	memcpy(&number, *in + (length > sizeof(number)), sizeof(number));
	number = GUINT64_FROM_LE(number);
	*in += length;
	if (G_UNLIKELY(length > sizeof(number)))
		return number;
	return number << (64 - 8 * length) >> (64 - 7 * length);
}

tr_sequence_writer *tr_sequence_writer_new(tr_index_writer *file,
					   const struct tr_record_format *format, int64_t start_ns)
{
	tr_sequence_writer *writer = g_malloc0(sizeof(*writer) + format->fields * sizeof(int64_t));

	writer->file = file;
	writer->format = *format;
	writer->weight = TR_NO_WEIGHT;
	writer->left = format->chunk_records;
	writer->sequence.start_ns = writer->previous[0] = start_ns;
	return writer;
}

static void writer_free(tr_sequence_writer *writer)
{
	if (!writer)
		return;

	g_free(writer->chunks.items);
	g_free(writer->pages.items);
	g_free(writer->bytes);
	g_free(writer);
}

static void add_summary(struct summaries *list, struct tr_summary summary)
{
	if (list->count == list->room) {
		list->room += list->room / 3 + 1;
		list->items = g_renew(struct tr_summary, list->items, list->room);
	}
	list->items[list->count++] = summary;
}

/* Empties the list. */
static uint64_t write_summaries(tr_index_writer *file, struct summaries *list)
{
	size_t size = list->count * sizeof(*list->items);

	list->count = 0;
	return tr_index_write_structs(file, list->items, size);
}

static void end_page(tr_sequence_writer *writer)
{
	struct tr_summary page = { 0, writer->previous[0], TR_NO_WEIGHT };

	for (size_t i = 0; i < writer->chunks.count; i++) {
		page.weight.amount = 0;
		tr_weight_add(&page.weight, writer->chunks.items[i].weight);
	}
	page.offset = write_summaries(writer->file, &writer->chunks);
	add_summary(&writer->pages, page);
}

static void end_chunk(tr_sequence_writer *writer)
{
	struct tr_summary chunk = { tr_index_write_bytes(writer->file, writer->bytes, writer->used),
				    writer->previous[0], writer->weight };

	add_summary(&writer->chunks, chunk);
	if (writer->chunks.count == TR_PAGE_CHUNKS)
		end_page(writer);

	memset(writer->previous + 1, 0, (writer->format.fields - 1) * sizeof(int64_t));
	writer->weight.peak = TR_NO_PEAK;
	writer->left = writer->format.chunk_records;
	writer->used = 0;
}

void tr_sequence_append(tr_sequence_writer *writer, const int64_t *record,
			const struct tr_weight *weight)
{
	unsigned int fields = writer->format.fields, changed = 0;
	uint32_t needed = writer->used + (fields + 1) * MAX_NUMBER_BYTES;
	uint8_t *out;

	if (G_UNLIKELY(needed > writer->room)) {
		writer->room = needed + writer->used / 2;
		writer->bytes = g_realloc(writer->bytes, writer->room);
	}
#pragma GCC unroll 4
	for (size_t i = fields; i--;)
		changed = changed * 2 + (record[i] != writer->previous[i]);

	out = put_number(writer->bytes + writer->used, changed);
	for (; changed; changed &= changed - 1) {
		unsigned int i = __builtin_ctz(changed);
		uint64_t step = (uint64_t)record[i] - (uint64_t)writer->previous[i];

		out = put_number(out, step << 1 ^ -(step >> 63));
		writer->previous[i] = record[i];
	}
	writer->used = out - writer->bytes;
	writer->sequence.count++;
	tr_weight_add(&writer->weight, *weight);
	if (!--writer->left)
		end_chunk(writer);
}

struct tr_sequence tr_sequence_finish(tr_sequence_writer **writer)
{
	tr_sequence_writer *own = g_steal_pointer(writer);
	struct tr_sequence sequence = { 0 };

	if (own && own->sequence.count) {
		if (own->used)
			end_chunk(own);
		if (own->chunks.count)
			end_page(own);
		sequence = own->sequence;
		sequence.last_ns = own->previous[0];
		sequence.pages = write_summaries(own->file, &own->pages);
	}
	writer_free(own);
	return sequence;
}

static const struct tr_summary *get_page(struct tr_sequence_view view, uint64_t chunk)
{
	return (const struct tr_summary *)(view.file + view.sequence->pages) +
	       chunk / TR_PAGE_CHUNKS;
}

const struct tr_summary *tr_sequence_get_summary(struct tr_sequence_view view, uint64_t chunk)
{
	return (const struct tr_summary *)(view.file + get_page(view, chunk)->offset) +
	       chunk % TR_PAGE_CHUNKS;
}

/* What ends just before a chunk other than the first. */
static const struct tr_summary *get_before(struct tr_sequence_view view, uint64_t chunk)
{
	return chunk % TR_PAGE_CHUNKS ? tr_sequence_get_summary(view, chunk - 1) :
					get_page(view, chunk - 1);
}

int64_t tr_sequence_get_chunk_start(struct tr_sequence_view view, uint64_t chunk)
{
	return chunk ? get_before(view, chunk)->last_ns : view.sequence->start_ns;
}

static uint64_t count_up_to(const struct tr_summary *summaries, uint64_t count, int64_t ts_ns)
{
	uint64_t low = 0;

	while (low < count) {
		uint64_t middle = low + (count - low) / 2;

		if (summaries[middle].last_ns > ts_ns)
			count = middle;
		else
			low = middle + 1;
	}
	return low;
}

uint64_t tr_sequence_find_chunk(struct tr_sequence_view view, int64_t ts_ns)
{
	uint64_t chunks = tr_sequence_count_chunks(view), first;

	if (!chunks || view.sequence->last_ns <= ts_ns)
		return chunks;
	first = count_up_to(get_page(view, 0), (chunks - 1) / TR_PAGE_CHUNKS, ts_ns) *
		TR_PAGE_CHUNKS;
	return first + count_up_to(tr_sequence_get_summary(view, first),
				   MIN(chunks - first, TR_PAGE_CHUNKS), ts_ns);
}

uint64_t tr_sequence_find_break(struct tr_sequence_view view, int64_t from_ns, int64_t to_ns)
{
	uint64_t chunks = tr_sequence_count_chunks(view), first, count;
	const struct tr_summary *page;

	if (!chunks || view.sequence->last_ns < from_ns)
		return 0;
	first = count_up_to(get_page(view, 0), (chunks - 1) / TR_PAGE_CHUNKS, from_ns - 1) *
		TR_PAGE_CHUNKS;
	count = MIN(chunks - first, TR_PAGE_CHUNKS);
	if (get_page(view, first)->last_ns < to_ns)
		return first + count;
	page = tr_sequence_get_summary(view, first);
	count = count_up_to(page, count, from_ns - 1);
	return page[count].last_ns < to_ns ? first + count + 1 : 0;
}

uint64_t tr_sequence_find_peak(struct tr_sequence_view view, uint64_t chunk, int64_t peak)
{
	uint64_t chunks = tr_sequence_count_chunks(view);

	while (chunk < chunks) {
		if (get_page(view, chunk)->weight.peak < peak)
			chunk += TR_PAGE_CHUNKS - chunk % TR_PAGE_CHUNKS;
		else if (tr_sequence_get_summary(view, chunk)->weight.peak < peak)
			chunk++;
		else
			return chunk;
	}
	return chunks;
}

struct tr_weight tr_sequence_weigh(struct tr_sequence_view view, uint64_t first, uint64_t last)
{
	struct tr_weight sum = TR_NO_WEIGHT;

	if (first >= last)
		return sum;
	for (uint64_t chunk = first; chunk < last;) {
		bool whole_page = chunk % TR_PAGE_CHUNKS == 0 && last - chunk >= TR_PAGE_CHUNKS;
		const struct tr_summary *part =
			whole_page ? get_page(view, chunk) : tr_sequence_get_summary(view, chunk);

		sum.amount = 0;
		tr_weight_add(&sum, part->weight);
		chunk += whole_page ? TR_PAGE_CHUNKS : 1;
	}
	sum.amount -= first ? get_before(view, first)->weight.amount : 0;
	return sum;
}

void tr_sequence_seek(struct tr_sequence_scan *scan, struct tr_sequence_view view, uint64_t chunk)
{
	uint64_t before = chunk * view.format->chunk_records;

	*scan = (struct tr_sequence_scan){ .view = view, .chunk = chunk };
	if (before >= view.sequence->count)
		return;
	scan->left = MIN(view.sequence->count - before, view.format->chunk_records);
	scan->next = view.file + tr_sequence_get_summary(view, chunk)->offset;
	scan->record[0] = tr_sequence_get_chunk_start(view, chunk);
}

bool tr_sequence_next(struct tr_sequence_scan *scan)
{
	const uint8_t *in;

	if (!scan->left)
		tr_sequence_seek(scan, scan->view, scan->chunk + 1);
	if (!scan->left)
		return false;

	in = scan->next;
	for (uint64_t changed = take_number(&in); changed; changed &= changed - 1) {
		int64_t *field = &scan->record[__builtin_ctzll(changed)];
		uint64_t step = take_number(&in);

		*field = (int64_t)((uint64_t)*field + (step >> 1 ^ -(step & 1)));
	}
	scan->next = in;
	scan->left--;
	return true;
}

bool tr_sequence_find(struct tr_sequence_scan *scan, struct tr_sequence_view view, int64_t ts_ns)
{
	tr_sequence_seek(scan, view, ts_ns > 0 ? tr_sequence_find_chunk(view, ts_ns - 1) : 0);
	while (tr_sequence_next(scan)) {
		if (scan->record[0] >= ts_ns)
			return true;
	}
	return false;
}
