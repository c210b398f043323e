/* The records in the file's order. Those of perf record -z are one zstd stream, cut anywhere. */
#include "trace/perf/perf.h"

#include <zstd.h>

/* A record's size is 16 bits, so a window always has room for a whole one. */
#define WINDOW_BYTES ((size_t)256 << 10)

struct window {
	size_t from, to;
	uint8_t bytes[WINDOW_BYTES];
};

struct perf_input {
	const struct perf *perf;
	uint64_t position; /* in the file, of plain.from */
	uint64_t offset;
	struct window plain, unpacked;
	ZSTD_DStream *zstd;
	ZSTD_inBuffer packed; /* in plain, which stays put until this is used up */
	bool unpacking;
};

perf_input *perf_input_new(const struct perf *perf)
{
	perf_input *input = g_new0(perf_input, 1);

	input->perf = perf;
	input->position = perf->data_offset;
	return input;
}

void perf_input_free(perf_input *input)
{
	if (input)
		ZSTD_freeDStream(input->zstd);
	g_free(input);
}

uint64_t perf_input_get_offset(const perf_input *input)
{
	return input->offset;
}

static void compact(struct window *window)
{
	memmove(window->bytes, window->bytes + window->from, window->to - window->from);
	window->to -= window->from;
	window->from = 0;
}

/* Leaves *record empty if the window does not hold a whole one. */
static bool take(const perf_input *input, struct window *window, struct perf_bytes *record,
		 GError **error)
{
	const struct tr_infile *file = &input->perf->file;
	const uint8_t *at = window->bytes + window->from;
	size_t left = window->to - window->from;
	size_t size = left < PERF_HEADER_BYTES ? SIZE_MAX : tr_load_u16(at + 6, file->swap);

	*record = (struct perf_bytes){ at, size > left ? 0 : size, file->swap, false };
	window->from += record->left;
	return size >= PERF_HEADER_BYTES ||
	       tr_infile_damaged(file, input->offset, error, "a record has only %zu bytes", size);
}

static bool unpack(perf_input *input, GError **error)
{
	ZSTD_outBuffer out = { input->unpacked.bytes, WINDOW_BYTES, 0 };
	size_t result;

	compact(&input->unpacked);
	out.pos = input->unpacked.to;
	if (!input->zstd && !(input->zstd = ZSTD_createDStream()))
		return tr_fail(error, TR_ERROR_FAILED, "out of memory");

	result = ZSTD_decompressStream(input->zstd, &out, &input->packed);
	if (ZSTD_isError(result))
		return tr_infile_damaged(&input->perf->file, input->offset, error,
					 "compressed records cannot be unpacked: %s",
					 ZSTD_getErrorName(result));

	input->unpacked.to = out.pos;
	input->unpacking = input->packed.pos < input->packed.size || out.pos == out.size;
	return true;
}

static bool refill(perf_input *input, GError **error)
{
	const struct perf *perf = input->perf;
	uint64_t end = MIN(perf->data_end, perf->file.size);
	struct window *window = &input->plain;
	uint64_t from;
	size_t size;

	compact(window);
	from = input->position + window->to;
	if (from >= end && (perf->is_pipe || perf->unfinished || end < perf->data_end))
		return tr_infile_truncated(&perf->file, "a record", error);
	if (from >= end)
		return tr_infile_damaged(&perf->file, input->position, error,
					 "a record runs past the end of the data");

	size = MIN(WINDOW_BYTES - window->to, end - from);
	window->to += size;
	return tr_infile_read(&perf->file, from, window->bytes + window->to - size, size,
			      "a record", error);
}

/* Two kinds of record are followed by data that their size does not count. */
static void skip_attachment(perf_input *input, uint32_t type, struct perf_bytes *body)
{
	uint64_t size = 0;

	if (type == PERF_USER_TRACING_DATA || type == PERF_USER_AUXTRACE)
		size = perf_take_uint(body, type == PERF_USER_AUXTRACE ? 8 : 4);
	size = MIN(size, input->perf->file.size);
	input->position += size;
	input->plain.from += MIN(size, input->plain.to - input->plain.from);
}

/* Leaves *record empty if it was a compressed one. */
static bool next_plain(perf_input *input, struct perf_bytes *record, GError **error)
{
	struct perf_bytes body;
	uint64_t size;
	uint32_t type;

	input->offset = input->position;
	do {
		if (!take(input, &input->plain, record, error))
			return false;
	} while (!record->left && refill(input, error));
	if (!record->left)
		return false;

	input->position += record->left;
	body = *record;
	type = (uint32_t)perf_take_uint(&body, 4);
	perf_take(&body, 4);
	skip_attachment(input, type, &body);
	if (type != PERF_USER_COMPRESSED && type != PERF_USER_COMPRESSED2)
		return true;

	size = type == PERF_USER_COMPRESSED2 ? perf_take_uint(&body, 8) : body.left;
	input->packed = (ZSTD_inBuffer){ body.at, MIN(size, body.left), 0 };
	input->unpacking = true;
	record->left = 0;
	return true;
}

bool perf_input_next(perf_input *input, struct perf_bytes *bytes, GError **error)
{
	const struct perf *perf = input->perf;

	for (;;) {
		if (!take(input, &input->unpacked, bytes, error))
			return false;
		if (bytes->left)
			return true;

		if (input->unpacking) {
			if (!unpack(input, error))
				return false;
		} else if (input->position == perf->data_end) {
			return input->unpacked.from == input->unpacked.to ||
			       tr_infile_truncated(&perf->file, "a compressed record", error);
		} else if (!next_plain(input, bytes, error)) {
			return false;
		} else if (bytes->left) {
			return true;
		}
	}
}
