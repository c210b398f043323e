/* SPDX-License-Identifier: MIT */
#include "index/file.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#define BUFFER_BYTES (256 << 10)
#define ALIGNMENT 8

static const char magic[] = "tracerec index\n";

struct tr_index_writer {
	int fd, error_number;
	XXH3_state_t *hash;
	uint64_t size;
	size_t used;
	uint8_t buffer[BUFFER_BYTES];
};

static XXH3_state_t *hash_new(void)
{
	XXH3_state_t *hash = XXH3_createState();

	XXH3_64bits_reset(hash);
	return hash;
}

tr_index_writer *tr_index_writer_new(int fd)
{
	tr_index_writer *writer = g_new0(tr_index_writer, 1);

	writer->fd = fd;
	writer->hash = hash_new();
	tr_index_write_bytes(writer, magic, sizeof(magic));
	return writer;
}

void tr_index_writer_free(tr_index_writer *writer)
{
	if (writer)
		XXH3_freeState(writer->hash);
	g_free(writer);
}

static void flush(tr_index_writer *writer)
{
	XXH3_64bits_update(writer->hash, writer->buffer, writer->used);
	for (size_t done = 0; done < writer->used && !writer->error_number;) {
		ssize_t count = write(writer->fd, writer->buffer + done, writer->used - done);

		if (count >= 0)
			done += count;
		else if (errno != EINTR)
			writer->error_number = errno;
	}
	writer->used = 0;
}

uint64_t tr_index_write_bytes(tr_index_writer *writer, const void *bytes, size_t size)
{
	uint64_t offset = writer->size;

	for (size_t done = 0, part; done < size; done += part) {
		part = MIN(size - done, BUFFER_BYTES - writer->used);
		memcpy(writer->buffer + writer->used, (const uint8_t *)bytes + done, part);
		writer->used += part;
		if (writer->used == BUFFER_BYTES)
			flush(writer);
	}
	writer->size += size;
	return offset;
}

uint64_t tr_index_write_structs(tr_index_writer *writer, const void *structs, size_t size)
{
	static const uint8_t padding[ALIGNMENT];

	tr_index_write_bytes(writer, padding, -writer->size % ALIGNMENT);
	return tr_index_write_bytes(writer, structs, size);
}

uint64_t tr_index_write_array(tr_index_writer *writer, GArray *array)
{
	return tr_index_write_structs(writer, array->data,
				      (size_t)array->len * g_array_get_element_size(array));
}

void tr_index_read_text(tr_index_writer *writer, uint64_t offset, GString *text)
{
	char piece[1024];
	ssize_t count;
	size_t length;

	do {
		if (offset + sizeof(piece) > writer->size - writer->used)
			flush(writer);
		count = pread(writer->fd, piece, sizeof(piece), (off_t)offset);
		if (count < 0 && !writer->error_number)
			writer->error_number = errno;
		length = count > 0 ? strnlen(piece, count) : 0;
		g_string_append_len(text, piece, (gssize)length);
		offset += length;
	} while (length == sizeof(piece));
}

void tr_index_writer_finish(tr_index_writer *writer)
{
	XXH64_hash_t hash;

	flush(writer);
	hash = XXH3_64bits_digest(writer->hash);
	tr_index_write_bytes(writer, &hash, sizeof(hash));
	flush(writer);
}

int tr_index_writer_get_errno(const tr_index_writer *writer)
{
	return writer->error_number;
}

static bool hash_file(int fd, off_t size, XXH3_state_t *hash, const struct tr_wait *wait)
{
	g_autofree uint8_t *buffer = g_malloc(BUFFER_BYTES);

	for (off_t done = 0; done < size;) {
		ssize_t count = pread(fd, buffer, MIN(size - done, BUFFER_BYTES), done);

		if (count <= 0 || !tr_wait_check(wait, NULL))
			return false;
		XXH3_64bits_update(hash, buffer, count);
		done += count;
	}
	return true;
}

bool tr_index_file_is_sound(int fd, const struct tr_wait *wait)
{
	XXH3_state_t *hash = hash_new();
	XXH64_hash_t stored;
	struct stat status;
	off_t size = fstat(fd, &status) ? 0 : status.st_size - (off_t)sizeof(stored);
	bool sound = size > (off_t)sizeof(magic) && hash_file(fd, size, hash, wait) &&
		     pread(fd, &stored, sizeof(stored), size) == sizeof(stored) &&
		     stored == XXH3_64bits_digest(hash);

	XXH3_freeState(hash);
	return sound;
}

const void *tr_index_file_get_last(GMappedFile *file, size_t size)
{
	return g_mapped_file_get_contents(file) + g_mapped_file_get_length(file) -
	       sizeof(XXH64_hash_t) - size;
}
