/* Checked access to the bytes of a binary file that cannot be trusted. */
#pragma once

#include "base/error.h"

#include <stdint.h>
#include <string.h>

#define TR_MAX_SECTION_BYTES (256u << 20)

enum tr_compression { TR_PLAIN, TR_ZSTD, TR_ZLIB };

/* Read with pread(), not mapped: a file that shrinks must give an error, not a signal. */
struct tr_infile {
	const char *path;
	int fd;
	uint64_t size;
	bool big_endian;
	bool swap; /* its byte order is not ours */
	enum tr_compression compression;
};

static inline uint16_t tr_load_u16(const uint8_t *at, bool swap)
{
	uint16_t value;

	memcpy(&value, at, sizeof(value));
	return swap ? __builtin_bswap16(value) : value;
}

static inline uint32_t tr_load_u32(const uint8_t *at, bool swap)
{
	uint32_t value;

	memcpy(&value, at, sizeof(value));
	return swap ? __builtin_bswap32(value) : value;
}

static inline uint64_t tr_load_u64(const uint8_t *at, bool swap)
{
	uint64_t value;

	memcpy(&value, at, sizeof(value));
	return swap ? __builtin_bswap64(value) : value;
}

/* `size` is 1, 2, 4 or 8. */
static inline uint64_t tr_load_uint(const uint8_t *at, uint32_t size, bool swap)
{
	if (size == 4)
		return tr_load_u32(at, swap);
	if (size == 8)
		return tr_load_u64(at, swap);
	return size == 2 ? tr_load_u16(at, swap) : *at;
}

static inline int64_t tr_load_int(const uint8_t *at, uint32_t size, bool swap)
{
	if (size == 4)
		return (int32_t)tr_load_u32(at, swap);
	if (size == 8)
		return (int64_t)tr_load_u64(at, swap);
	return size == 2 ? (int16_t)tr_load_u16(at, swap) : (int8_t)*at;
}

/* These return false. The message gives the file and the place. */
bool tr_infile_damaged(const struct tr_infile *file, uint64_t offset, GError **error,
		       const char *format, ...) G_GNUC_PRINTF(4, 5);
bool tr_infile_truncated(const struct tr_infile *file, const char *what, GError **error);

/* `what` completes "the file ends inside ...". */
bool tr_infile_read(const struct tr_infile *file, uint64_t offset, void *to, size_t size,
		    const char *what, GError **error) TR_MUST_CHECK;

static inline void tr_reserve(uint8_t **buffer, size_t *capacity, size_t size)
{
	if (size > *capacity) {
		*buffer = g_realloc(*buffer, size);
		*capacity = size;
	}
}

/* Keeps the decompressor's working memory between chunks. Starts as zeros. */
struct tr_inflater {
	struct ZSTD_DCtx_s *zstd;
	uint8_t *packed;
	size_t capacity;
};

void tr_inflater_clear(struct tr_inflater *inflater);
bool tr_inflate(struct tr_inflater *inflater, const struct tr_infile *file, uint64_t offset,
		uint32_t packed_size, void *to, uint32_t size, GError **error) TR_MUST_CHECK;

/* A place in the file, or in a part of it that is already in memory. */
struct tr_input {
	const struct tr_infile *file;
	const char *what;
	uint8_t *memory; /* NULL for the file itself; else owned, with a NUL after `size` */
	uint64_t origin; /* where in the file the memory came from */
	uint64_t position, size;
};

typedef struct tr_input tr_input;
void tr_input_clear(struct tr_input *in);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(tr_input, tr_input_clear)

/* A part of the file that may be loaded later. */
struct tr_blob {
	uint64_t offset, size;
	bool compressed;
	uint32_t skip; /* bytes of length before the content */
};

struct tr_input tr_input_at(const struct tr_infile *file, uint64_t offset, const char *what);
bool tr_input_load(const struct tr_infile *file, struct tr_blob blob, const char *what,
		   struct tr_input *in, GError **error) TR_MUST_CHECK;
uint64_t tr_input_get_offset(const struct tr_input *in);

bool tr_input_skip(struct tr_input *in, uint64_t size, GError **error) TR_MUST_CHECK;
bool tr_input_take(struct tr_input *in, void *to, size_t size, GError **error) TR_MUST_CHECK;
bool tr_input_take_uint(struct tr_input *in, uint32_t width, uint64_t *value,
			GError **error) TR_MUST_CHECK;
/* A string that ends with a NUL. */
#define TR_NAME_BYTES 256
bool tr_input_take_name(struct tr_input *in, char name[TR_NAME_BYTES],
			GError **error) TR_MUST_CHECK;
/* A length of `width` bytes and that much content, which `part` gets in memory. */
bool tr_input_take_part(struct tr_input *in, uint32_t width, struct tr_input *part,
			GError **error) TR_MUST_CHECK;
