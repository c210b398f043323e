#include "record/deliver/fetch.h"

#include "base/file.h"
#include "base/sync.h"
#include "base/text.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#define BLOCK_BYTES ((uint64_t)32 * 1024)
#define MAX_PIECE_BYTES (256 * BLOCK_BYTES)
/* Each piece costs a round trip, and a stop has to wait for the one that is under way. */
#define MAX_PIECE_MS 2000
#define MAX_TRIES 3
#define MAX_GROUP 100
/* Of files whose sizes are not given; see tr_expect_small in offer.sh. */
#define MAX_SMALL_GROUP 16
#define SEPARATOR_FILE "/proc/sys/kernel/random/boot_id"

struct copy {
	tr_session *session;
	const char *dir;
	const struct tr_observer *observer;
	const struct tr_wait *wait;
	GString *piece;
	uint64_t piece_bytes;
	uint64_t done, total;
};

static void append_path(GString *script, const struct tr_remote_file *file)
{
	g_string_append(script, " \"$TR_OUT\"/");
	tr_shell_append(script, file->path);
}

static bool mismatch(const struct tr_remote_file *file, GError **error)
{
	return tr_fail(error, TR_ERROR_CHECKSUM,
		       "%s arrived damaged: its SHA-256 differs from that of the board's copy",
		       file->path);
}

static bool matches(const char *path, const struct tr_remote_file *file, const struct tr_wait *wait)
{
	struct tr_digest digest;

	return tr_digest_of_file(path, &digest, NULL, wait, NULL) &&
	       tr_digest_equal(&digest, &file->digest);
}

static bool read_piece(struct copy *copy, const char *script, GError **error)
{
	int64_t started_us = g_get_monotonic_time();
	/* The job's watchdog is fed only between pieces. */
	int64_t aim_us = 1000LL * MIN(MAX_PIECE_MS, tr_session_get_silence(copy->session) / 4);
	uint64_t fitting;

	g_string_truncate(copy->piece, 0);
	if (tr_session_run(copy->session, script, copy->piece, copy->wait, error) < 0)
		return false;

	fitting = copy->piece->len * aim_us / MAX(g_get_monotonic_time() - started_us, 1);
	fitting = fitting / BLOCK_BYTES * BLOCK_BYTES;
	/* A short piece says little about a link whose time goes into the round trip. */
	if (fitting > copy->piece_bytes || copy->piece->len >= copy->piece_bytes / 2)
		copy->piece_bytes = CLAMP(fitting, BLOCK_BYTES, MAX_PIECE_BYTES);
	copy->done += copy->piece->len;
	if (copy->total)
		tr_notify_progress(copy->observer, "copy", MIN(copy->done, copy->total),
				   copy->total, TR_UNIT_BYTES);
	return true;
}

/* Named after its content, so that only the same file is ever continued. */
static char *part_path_new(const struct copy *copy, const struct tr_remote_file *file)
{
	return g_strdup_printf("%s/work/%s.part", copy->dir, file->digest.hex);
}

static int open_part(const char *part, int flags, GError **error)
{
	int fd = open(part, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | flags, 0666);

	if (fd < 0)
		tr_fail_errno(error, TR_ERROR_IO, "cannot write %s", part);
	return fd;
}

static bool accept_part(const struct copy *copy, const struct tr_remote_file *file,
			const char *part, GError **error)
{
	g_autofree char *path = g_build_filename(copy->dir, file->path, NULL);
	g_autofree char *parent = g_path_get_dirname(path);

	if (!matches(part, file, copy->wait)) {
		if (!tr_wait_check(copy->wait, error))
			return false;
		unlink(part);
		return mismatch(file, error);
	}
	return tr_make_dirs(parent, 0777, error) &&
	       (rename(part, path) == 0 ||
		tr_fail_errno(error, TR_ERROR_IO, "cannot write %s", path));
}

static bool fetch_large(struct copy *copy, const struct tr_remote_file *file, GError **error)
{
	g_autofree char *part = part_path_new(copy, file);
	g_auto(tr_fd) fd = open_part(part, 0, error);
	uint64_t have;

	if (fd < 0)
		return false;

	have = MIN((uint64_t)lseek(fd, 0, SEEK_END), file->bytes) / BLOCK_BYTES * BLOCK_BYTES;
	if (ftruncate(fd, (off_t)have) < 0)
		return tr_fail_errno(error, TR_ERROR_IO, "cannot write %s", part);

	for (copy->done += have; have < file->bytes; have += copy->piece->len) {
		g_autoptr(GString) script = g_string_new("tr_send_blocks");
		uint64_t due = MIN(copy->piece_bytes, file->bytes - have);

		append_path(script, file);
		g_string_append_printf(script, " %" PRIu64 " %" PRIu64 " %" PRIu64, BLOCK_BYTES,
				       have / BLOCK_BYTES, copy->piece_bytes / BLOCK_BYTES);
		if (!read_piece(copy, script->str, error))
			return false;
		if (copy->piece->len != due)
			return mismatch(file, error);
		if (!tr_write_all(fd, copy->piece->str, due, part, error))
			return false;
	}
	return accept_part(copy, file, part, error);
}

static bool accept_whole(const struct copy *copy, const struct tr_remote_file *file,
			 const char *data, size_t size, GError **error)
{
	g_autofree char *part = part_path_new(copy, file);
	g_auto(tr_fd) fd = open_part(part, O_TRUNC, error);

	return fd >= 0 && tr_write_all(fd, data, size, part, error) &&
	       accept_part(copy, file, part, error);
}

/* Small files come in one piece, to spare the board a process for each. */
static bool fetch_group(struct copy *copy, const struct tr_remote_file *const *files, size_t count,
			GError **error)
{
	g_autoptr(GString) script = g_string_new("tr_send cat");
	size_t at = 0;

	for (size_t i = 0; i < count; i++)
		append_path(script, files[i]);
	if (!read_piece(copy, script->str, error))
		return false;

	for (size_t i = 0; i < count; at += files[i++]->bytes) {
		if (files[i]->bytes > copy->piece->len - at)
			return mismatch(files[i], error);
		if (!accept_whole(copy, files[i], copy->piece->str + at, files[i]->bytes, error))
			return false;
	}
	return true;
}

/* The separator after the file that starts at data, which may itself hold one; or NULL. */
static const char *find_end(const struct tr_remote_file *file, const char *data, const char *limit,
			    const char *separator)
{
	g_autoptr(tr_hasher) hasher = tr_hasher_new();
	const char *end;

	for (const char *from = data;
	     (end = memmem(from, limit - from, separator, strlen(separator)));
	     data = end, from = end + 1) {
		struct tr_digest digest;

		tr_hasher_add(hasher, data, end - data);
		digest = tr_hasher_digest(hasher);
		if (tr_digest_equal(&digest, &file->digest))
			break;
	}
	return end;
}

/* The same for files whose sizes are not known. The boot id follows each. */
static bool fetch_small(struct copy *copy, const struct tr_remote_file *const *files, size_t count,
			GError **error)
{
	g_autofree char *separator =
		g_strconcat(tr_session_get_facts(copy->session)->boot_id, "\n", NULL);
	g_autoptr(GString) script = g_string_new("tr_send cat");
	const char *data;

	for (size_t i = 0; i < count; i++) {
		append_path(script, files[i]);
		g_string_append(script, " " SEPARATOR_FILE);
	}
	if (!read_piece(copy, script->str, error))
		return false;

	data = copy->piece->str;
	for (size_t i = 0; i < count; i++) {
		const char *end =
			find_end(files[i], data, copy->piece->str + copy->piece->len, separator);

		if (!end)
			return mismatch(files[i], error);
		if (!accept_whole(copy, files[i], data, end - data, error))
			return false;
		copy->total += end - data;
		data = end + strlen(separator);
	}
	tr_notify_progress(copy->observer, "copy", copy->total, copy->total, TR_UNIT_BYTES);
	return true;
}

/* As many of the files as make one piece. Returns their number, or 0 on failure. */
static size_t fetch_next(struct copy *copy, const struct tr_remote_file *const *files, size_t left,
			 bool small, GError **error)
{
	uint64_t room = copy->piece_bytes;
	size_t count = 0;

	if (small) {
		count = MIN(left, MIN(room / BLOCK_BYTES, MAX_SMALL_GROUP));
		return fetch_small(copy, files, count, error) ? count : 0;
	}

	for (; count < MIN(left, MAX_GROUP) && files[count]->bytes <= room; count++)
		room -= files[count]->bytes;
	if (!count)
		return fetch_large(copy, *files, error);
	return fetch_group(copy, files, count, error) ? count : 0;
}

/* Each file, and each folder on the way to it from the one that holds dir. */
static bool sync_files(const tr_offer *offer, const char *dir, GError **error)
{
	g_autoptr(GHashTable) synced = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	for (size_t i = 0; i < offer->files->len; i++) {
		g_autofree char *path = g_build_filename(
			dir, g_array_index(offer->files, struct tr_remote_file, i).path, NULL);

		for (; strlen(path) >= strlen(dir); *strrchr(path, '/') = '\0') {
			if (g_hash_table_add(synced, g_strdup(path)) && !tr_sync(path, error))
				return false;
		}
	}
	return !offer->files->len || tr_sync_parent(dir, error);
}

bool tr_fetch(tr_session *session, const tr_offer *offer, const char *dir,
	      const struct tr_observer *observer, const struct tr_wait *wait, GError **error)
{
	g_autoptr(GString) piece = g_string_new(NULL);
	g_autoptr(GPtrArray) wanted = g_ptr_array_new();
	struct copy copy = { session, dir, observer, wait, piece, 8 * BLOCK_BYTES, 0, 0 };
	const struct tr_remote_file *const *files;

	if (!offer->sound)
		return tr_fail(error, TR_ERROR_CHECKSUM,
			       "the board's list of files is garbled, or holds an unsafe name");

	for (size_t i = 0; i < offer->files->len; i++) {
		struct tr_remote_file *file =
			&g_array_index(offer->files, struct tr_remote_file, i);
		g_autofree char *path = g_build_filename(dir, file->path, NULL);

		if (matches(path, file, wait))
			continue;
		g_ptr_array_add(wanted, file);
		copy.total += file->bytes;
	}

	files = (const struct tr_remote_file *const *)wanted->pdata;
	for (size_t i = 0, count; i < wanted->len; i += count) {
		count = fetch_next(&copy, files + i, wanted->len - i, offer->small, error);
		if (!count)
			return false;
	}
	return sync_files(offer, dir, error);
}

char *tr_fetch_output(tr_session *session, const char *command, const struct tr_wait *wait,
		      GError **error)
{
	g_autofree char *script = g_strconcat("tr_send_output ", command, NULL);

	for (int tries = 0; tries < MAX_TRIES; tries++) {
		g_autofree char *said = tr_session_check(session, script, wait, error);
		const char *text = said ? strchr(said, '\n') : NULL;
		g_autofree char *digest =
			text ? g_compute_checksum_for_string(G_CHECKSUM_SHA256, text + 1, -1) :
			       NULL;

		if (!said)
			return NULL;
		if (digest && g_str_has_prefix(said, digest))
			return g_strdup(text + 1);
	}
	tr_fail(error, TR_ERROR_CHECKSUM,
		"the board's answer arrived damaged: its SHA-256 differs from the board's");
	return NULL;
}

bool tr_fetch_release(tr_session *session, const tr_offer *offer, const struct tr_wait *wait,
		      GError **error)
{
	g_autoptr(GString) script = g_string_new("(tr_exec release rm -f");

	for (size_t i = 0; i < offer->files->len; i++)
		append_path(script, &g_array_index(offer->files, struct tr_remote_file, i));
	g_string_append_c(script, ')');
	return !offer->files->len || tr_session_post(session, script->str, wait, error);
}
