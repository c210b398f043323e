#include "trace/input.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

bool tr_infile_damaged(const struct tr_infile *file, uint64_t offset, GError **error,
		       const char *format, ...)
{
	g_autofree char *cause = NULL;
	va_list args;

	va_start(args, format);
	cause = g_strdup_vprintf(format, args);
	va_end(args);
	tr_fail(error, TR_ERROR_DAMAGED, "%s is damaged at byte %" PRIu64 ": %s", file->path,
		offset, cause);
	return false;
}

bool tr_infile_truncated(const struct tr_infile *file, const char *what, GError **error)
{
	tr_fail(error, TR_ERROR_TRUNCATED,
		"%s is truncated: it ends at byte %" PRIu64 ", before the end of %s", file->path,
		file->size, what);
	return false;
}

bool tr_infile_read(const struct tr_infile *file, uint64_t offset, void *to, size_t size,
		    const char *what, GError **error)
{
	if (offset > file->size || size > file->size - offset)
		return tr_infile_truncated(file, what, error);

	for (size_t done = 0; done < size;) {
		ssize_t got =
			pread(file->fd, (char *)to + done, size - done, (off_t)(offset + done));

		if (got < 0 && errno == EINTR)
			continue;
		if (got < 0)
			return tr_fail_errno(error, TR_ERROR_IO, "cannot read %s", file->path);
		if (got == 0)
			return tr_fail(error, TR_ERROR_TRUNCATED,
				       "%s was truncated while it was being read", file->path);
		done += got;
	}
	return true;
}

void tr_inflater_clear(struct tr_inflater *inflater)
{
	ZSTD_freeDCtx(inflater->zstd);
	g_free(inflater->packed);
	*inflater = (struct tr_inflater){ 0 };
}

/* NULL, or what went wrong. */
static const char *inflate_packed(struct tr_inflater *inflater, enum tr_compression compression,
				  uint32_t packed_size, void *to, uint32_t size)
{
	uLongf got = size;

	if (compression == TR_ZLIB) {
		int status = uncompress(to, &got, inflater->packed, packed_size);

		if (status != Z_OK)
			return zError(status);
	} else if (compression == TR_ZSTD) {
		if (!inflater->zstd && !(inflater->zstd = ZSTD_createDCtx()))
			return "out of memory";
		got = ZSTD_decompressDCtx(inflater->zstd, to, size, inflater->packed, packed_size);
		if (ZSTD_isError(got))
			return ZSTD_getErrorName(got);
	} else {
		return "the file names no compression";
	}
	return got == size ? NULL : "it is shorter than stated";
}

bool tr_inflate(struct tr_inflater *inflater, const struct tr_infile *file, uint64_t offset,
		uint32_t packed_size, void *to, uint32_t size, GError **error)
{
	const char *problem;

	tr_reserve(&inflater->packed, &inflater->capacity, packed_size);
	if (!tr_infile_read(file, offset, inflater->packed, packed_size, "compressed data", error))
		return false;

	problem = inflate_packed(inflater, file->compression, packed_size, to, size);
	return !problem || tr_infile_damaged(file, offset, error,
					     "cannot decompress the data there (%s)", problem);
}

void tr_input_clear(struct tr_input *in)
{
	g_clear_pointer(&in->memory, g_free);
}

struct tr_input tr_input_at(const struct tr_infile *file, uint64_t offset, const char *what)
{
	return (struct tr_input){ file, what, .position = offset, .size = file->size };
}

uint64_t tr_input_get_offset(const struct tr_input *in)
{
	return in->memory ? in->origin : in->position;
}

static bool allocate(struct tr_input *in, uint64_t size, GError **error)
{
	if (size > TR_MAX_SECTION_BYTES)
		return tr_infile_damaged(in->file, in->origin, error,
					 "the size of %s is over the limit of %u MiB", in->what,
					 TR_MAX_SECTION_BYTES >> 20);

	in->size = size;
	in->memory = g_malloc(size + 1);
	in->memory[size] = '\0';
	return true;
}

bool tr_input_load(const struct tr_infile *file, struct tr_blob blob, const char *what,
		   struct tr_input *in, GError **error)
{
	struct tr_input at = tr_input_at(file, blob.offset, what);
	struct tr_inflater inflater = { 0 };
	uint64_t packed_size, size;
	bool ok;

	*in = (struct tr_input){ file, what, .origin = blob.offset };
	if (!blob.compressed)
		return tr_input_skip(&at, blob.size, error) && allocate(in, blob.size, error) &&
		       tr_infile_read(file, blob.offset, in->memory, blob.size, what, error);

	if (!tr_input_take_uint(&at, 4, &packed_size, error) ||
	    !tr_input_take_uint(&at, 4, &size, error) || !tr_input_skip(&at, packed_size, error) ||
	    !allocate(in, size, error))
		return false;

	ok = tr_inflate(&inflater, file, blob.offset + 8, packed_size, in->memory, size, error);
	tr_inflater_clear(&inflater);
	return ok;
}

bool tr_input_skip(struct tr_input *in, uint64_t size, GError **error)
{
	if (in->position <= in->size && size <= in->size - in->position) {
		in->position += size;
		return true;
	}
	if (in->memory)
		return tr_infile_damaged(in->file, in->origin, error, "a length in %s is wrong",
					 in->what);
	return tr_infile_truncated(in->file, in->what, error);
}

bool tr_input_take(struct tr_input *in, void *to, size_t size, GError **error)
{
	uint64_t position = in->position;

	if (!tr_input_skip(in, size, error))
		return false;
	if (!in->memory)
		return tr_infile_read(in->file, position, to, size, in->what, error);

	memcpy(to, in->memory + position, size);
	return true;
}

bool tr_input_take_uint(struct tr_input *in, uint32_t width, uint64_t *value, GError **error)
{
	uint8_t bytes[8] = { 0 };
	bool ok = tr_input_take(in, bytes, width, error);

	*value = tr_load_uint(bytes, width, in->file->swap);
	return ok;
}

bool tr_input_take_name(struct tr_input *in, char name[TR_NAME_BYTES], GError **error)
{
	for (size_t i = 0; i < TR_NAME_BYTES; i++) {
		if (!tr_input_take(in, &name[i], 1, error))
			return false;
		if (!name[i])
			return true;
	}
	return tr_infile_damaged(in->file, tr_input_get_offset(in), error,
				 "a name in %s has no end", in->what);
}

bool tr_input_take_part(struct tr_input *in, uint32_t width, struct tr_input *part, GError **error)
{
	struct tr_input ahead;
	uint64_t size;

	*part = (struct tr_input){ in->file, in->what, .origin = tr_input_get_offset(in) };
	if (!tr_input_take_uint(in, width, &size, error))
		return false;

	/* A wrong length must fail before it is allocated. */
	ahead = *in;
	return tr_input_skip(&ahead, size, error) && allocate(part, size, error) &&
	       tr_input_take(in, part->memory, size, error);
}
