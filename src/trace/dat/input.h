/* Checked access to the bytes of a trace.dat. */
#pragma once

#include "base/error.h"

#include <stdint.h>
#include <string.h>

#define DAT_MAX_SECTION_BYTES (256u << 20)

enum dat_compression { DAT_PLAIN, DAT_ZSTD, DAT_ZLIB };

/* Read with pread(), not mapped: a file that shrinks must give an error, not a signal. */
struct dat_file {
	const char *path;
	int fd;
	uint64_t size;
	bool big_endian;
	bool swap; /* its byte order is not ours */
	enum dat_compression compression;
};

static inline uint16_t dat_u16(const uint8_t *at, bool swap)
{
	uint16_t value;

	memcpy(&value, at, sizeof(value));
	return swap ? __builtin_bswap16(value) : value;
}

static inline uint32_t dat_u32(const uint8_t *at, bool swap)
{
	uint32_t value;

	memcpy(&value, at, sizeof(value));
	return swap ? __builtin_bswap32(value) : value;
}

static inline uint64_t dat_u64(const uint8_t *at, bool swap)
{
	uint64_t value;

	memcpy(&value, at, sizeof(value));
	return swap ? __builtin_bswap64(value) : value;
}

/* `size` is 1, 2, 4 or 8. */
static inline uint64_t dat_uint(const uint8_t *at, uint32_t size, bool swap)
{
	if (size == 4)
		return dat_u32(at, swap);
	if (size == 8)
		return dat_u64(at, swap);
	return size == 2 ? dat_u16(at, swap) : *at;
}

static inline int64_t dat_int(const uint8_t *at, uint32_t size, bool swap)
{
	if (size == 4)
		return (int32_t)dat_u32(at, swap);
	if (size == 8)
		return (int64_t)dat_u64(at, swap);
	return size == 2 ? (int16_t)dat_u16(at, swap) : (int8_t)*at;
}

/* These return false. The message gives the file and the place. */
bool dat_damaged(const struct dat_file *file, uint64_t offset, GError **error, const char *format,
		 ...) G_GNUC_PRINTF(4, 5);
bool dat_truncated(const struct dat_file *file, const char *what, GError **error);

/* `what` completes "the file ends inside ...". */
bool dat_file_read(const struct dat_file *file, uint64_t offset, void *to, size_t size,
		   const char *what, GError **error) TR_MUST_CHECK;

static inline void dat_reserve(uint8_t **buffer, size_t *capacity, size_t size)
{
	if (size > *capacity) {
		*buffer = g_realloc(*buffer, size);
		*capacity = size;
	}
}

/* Keeps the decompressor's working memory between chunks. Starts as zeros. */
struct dat_inflater {
	struct ZSTD_DCtx_s *zstd;
	uint8_t *packed;
	size_t capacity;
};

void dat_inflater_clear(struct dat_inflater *inflater);
bool dat_inflate(struct dat_inflater *inflater, const struct dat_file *file, uint64_t offset,
		 uint32_t packed_size, void *to, uint32_t size, GError **error) TR_MUST_CHECK;

/* A place in the file, or in a part of it that is already in memory. */
struct dat_input {
	const struct dat_file *file;
	const char *what;
	uint8_t *memory; /* NULL for the file itself; else owned, with a NUL after `size` */
	uint64_t origin; /* where in the file the memory came from */
	uint64_t position, size;
};

typedef struct dat_input dat_input;
void dat_input_clear(struct dat_input *in);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(dat_input, dat_input_clear)

/* A part of the file that may be loaded later. */
struct dat_blob {
	uint64_t offset, size;
	bool compressed;
	uint32_t skip; /* bytes of length before the content */
};

struct dat_input dat_input_at(const struct dat_file *file, uint64_t offset, const char *what);
bool dat_input_load(const struct dat_file *file, struct dat_blob blob, const char *what,
		    struct dat_input *in, GError **error) TR_MUST_CHECK;
uint64_t dat_input_get_offset(const struct dat_input *in);

bool dat_skip(struct dat_input *in, uint64_t size, GError **error) TR_MUST_CHECK;
bool dat_take(struct dat_input *in, void *to, size_t size, GError **error) TR_MUST_CHECK;
bool dat_take_uint(struct dat_input *in, uint32_t width, uint64_t *value,
		   GError **error) TR_MUST_CHECK;
/* A string that ends with a NUL. */
#define DAT_NAME_BYTES 256
bool dat_take_name(struct dat_input *in, char name[DAT_NAME_BYTES], GError **error) TR_MUST_CHECK;
/* A length of `width` bytes and that much content, which `part` gets in memory. */
bool dat_take_part(struct dat_input *in, uint32_t width, struct dat_input *part,
		   GError **error) TR_MUST_CHECK;
