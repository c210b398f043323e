/* SPDX-License-Identifier: MIT */
#include "record/ftrace/board-file.h"

#include "base/digest.h"
#include "base/file.h"

#include <string.h>
#include <sys/mman.h>

#define BLOCK ((uint64_t)TR_BOARD_FILE_BLOCK_BYTES)
/* Each piece costs the board three processes, so a small one takes its neighbours along. */
#define MIN_PIECE_BLOCKS 4
#define MAX_PIECE_BLOCKS 128
#define MAX_FILE_BYTES ((uint64_t)16 << 30)
#define MAX_COPIED_BYTES ((uint64_t)256 << 20)
#define MAX_TRIES 3

struct tr_board_file {
	tr_session *session;
	const struct tr_wait *wait;
	char *path;
	uint64_t bytes, copied_bytes;
	int fd;	      /* the copy, with holes */
	bool *copied; /* for each block; NULL if all of it is on the host */
	GError *failure;
	tr_elf *elf;
};

/* The answer is a line with the SHA-256, and then the bytes. */
static bool copy_piece(tr_board_file *file, uint64_t first, uint64_t count, GError **error)
{
	g_autofree char *script = tr_script_new("tr_print_blocks %s %d %d %d", file->path,
						(int)BLOCK, (int)first, (int)count);
	size_t due = MIN(count * BLOCK, file->bytes - first * BLOCK);

	for (int tries = 0; tries < MAX_TRIES; tries++) {
		g_autoptr(GString) said = g_string_new(NULL);
		const char *bytes;

		if (tr_session_run(file->session, script, said, file->wait, error) < 0)
			return false;

		bytes = said->str + MIN(strcspn(said->str, "\n") + 1, said->len);
		if ((size_t)(said->str + said->len - bytes) != due ||
		    !g_str_has_prefix(said->str, tr_digest_of(bytes, due).hex))
			continue;

		memset(file->copied + first, true, count);
		file->copied_bytes += due;
		return pwrite(file->fd, bytes, due, (off_t)(first * BLOCK)) == (ssize_t)due ||
		       tr_fail_errno(error, TR_ERROR_IO, "cannot keep a copy of %s", file->path);
	}
	return tr_fail(error, TR_ERROR_CHECKSUM,
		       "%s arrived damaged, or changed on the board while it was read", file->path);
}

static bool fill(void *data, uint64_t offset, uint64_t size)
{
	tr_board_file *file = data;
	uint64_t blocks = (file->bytes + BLOCK - 1) / BLOCK;
	uint64_t end;

	if (file->failure || offset > file->bytes || size > file->bytes - offset)
		return false;
	if (!file->copied)
		return true;
	if (file->copied_bytes + size > MAX_COPIED_BYTES) {
		tr_fail(&file->failure, TR_ERROR_REFUSED,
			"the symbols of %s are larger than the limit of 256 MiB", file->path);
		return tr_remedy(&file->failure, "give --sysroot a folder with a copy of it");
	}

	end = (offset + size + BLOCK - 1) / BLOCK;
	for (uint64_t block = offset / BLOCK; size && block < end; block++) {
		uint64_t count = CLAMP(end - block, MIN_PIECE_BLOCKS, MAX_PIECE_BLOCKS);

		if (!file->copied[block] &&
		    !copy_piece(file, block, MIN(count, blocks - block), &file->failure))
			return false;
	}
	return true;
}

/* The answer is the size, a newline, and the path. */
static bool find(tr_board_file *file, const char *name, GError **error)
{
	g_autofree char *script = tr_script_new("tr_find_file %s", name);
	g_autofree char *said = tr_session_check(file->session, script, file->wait, error);
	char *end;

	if (!said)
		return false;

	file->bytes = g_ascii_strtoull(said, &end, 10);
	if (end == said || !g_str_has_prefix(end, "\n/") || file->bytes > MAX_FILE_BYTES)
		return tr_fail(
			error, TR_ERROR_REFUSED,
			"the size of %s on the board is unknown, or beyond the limit of 16 GiB",
			name);
	file->path = g_strndup(end + 1, strcspn(end + 1, "\n"));
	return true;
}

static bool read_headers(tr_board_file *file, GError **error)
{
	g_autoptr(GError) cause = NULL;

	file->elf = tr_elf_open_sparse(file->fd, file->path, fill, file, &cause);
	if (!tr_board_file_check(file, error))
		return false;
	if (file->elf)
		return true;

	tr_fail(error, TR_ERROR_REFUSED, "--probe: %s", cause->message);
	return tr_remedy(error, "name the program or the library that holds the function's code");
}

tr_board_file *tr_board_file_open(const char *name, tr_session *session, const struct tr_wait *wait,
				  GError **error)
{
	g_autoptr(tr_board_file) file = g_new(tr_board_file, 1);

	*file = (tr_board_file){ .session = session, .wait = wait, .fd = -1 };
	if (!find(file, name, error))
		return NULL;

	file->copied = g_new0(bool, file->bytes / BLOCK + 1);
	file->fd = memfd_create("board-file", MFD_CLOEXEC);
	if (file->fd < 0 || ftruncate(file->fd, (off_t)file->bytes) < 0) {
		tr_fail_errno(error, TR_ERROR_IO, "cannot keep a copy of %s", file->path);
		return NULL;
	}

	return read_headers(file, error) ? g_steal_pointer(&file) : NULL;
}

tr_board_file *tr_board_file_open_pushed(const char *host_path, GError **error)
{
	g_autoptr(tr_board_file) file = g_new0(tr_board_file, 1);
	g_autofree char *name = g_path_get_basename(host_path);

	file->path = g_strconcat("./", name, NULL);
	file->fd = tr_file_open_sized(host_path, &file->bytes, error);
	return file->fd >= 0 && read_headers(file, error) ? g_steal_pointer(&file) : NULL;
}

void tr_board_file_free(tr_board_file *file)
{
	if (!file)
		return;

	tr_elf_free(file->elf);
	if (file->fd >= 0)
		close(file->fd);
	g_clear_error(&file->failure);
	g_free(file->copied);
	g_free(file->path);
	g_free(file);
}

const char *tr_board_file_get_path(const tr_board_file *file)
{
	return file->path;
}

const tr_elf *tr_board_file_get_elf(const tr_board_file *file)
{
	return file->elf;
}

bool tr_board_file_check(const tr_board_file *file, GError **error)
{
	if (file->failure)
		g_propagate_error(error, g_error_copy(file->failure));
	return !file->failure;
}

GBytes *tr_board_file_read(tr_board_file *file, uint64_t offset, size_t size, GError **error)
{
	g_autofree uint8_t *bytes = NULL;

	offset = MIN(offset, file->bytes);
	size = MIN(size, file->bytes - offset);
	if (!fill(file, offset, size) && !tr_board_file_check(file, error))
		return NULL;

	bytes = g_malloc(size);
	if (pread(file->fd, bytes, size, (off_t)offset) != (ssize_t)size) {
		tr_fail_errno(error, TR_ERROR_IO, "cannot read the copy of %s", file->path);
		return NULL;
	}
	return g_bytes_new_take(g_steal_pointer(&bytes), size);
}
