#include "base/file.h"

#include "base/text.h"
#include "base/units.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <poll.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#define MAX_IDENTITY_DEPTH 8
#define MAX_IDENTITY_BYTES (1 << 20)
#define BLOCK_BYTES 16384
#define MAX_UNWRITTEN_S 2
#define MAX_SILENCE_S 60 /* the writer may be asking for a passphrase */

static int open_for_reading(const char *path, GError **error)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (fd < 0)
		tr_fail_errno(error, errno == ENOENT ? TR_ERROR_NOT_FOUND : TR_ERROR_IO,
			      "cannot open %s", path);
	return fd;
}

int tr_file_open_sized(const char *path, uint64_t *size, GError **error)
{
	g_auto(tr_fd) fd = open_for_reading(path, error);
	struct stat status;

	if (fd < 0)
		return -1;

	if (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode)) {
		tr_fail(error, TR_ERROR_USAGE, "%s is not a regular file", path);
		return -1;
	}
	*size = (uint64_t)status.st_size;
	return g_steal_fd(&fd);
}

int tr_file_open_regular(const char *path, GError **error)
{
	uint64_t size;

	return tr_file_open_sized(path, &size, error);
}

/* Only the signals that ask the program to end have handlers, so any of them cancels. */
static bool await_input(int fd, const char *path, int timeout_s, const char *cause, GError **error)
{
	int ready = poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, timeout_s * 1000);

	if (ready < 0 && errno == EINTR)
		return tr_fail(error, TR_ERROR_CANCELLED, "cancelled while reading %s", path);
	return ready || tr_fail(error, TR_ERROR_USAGE, "%s %s within the limit of %d s", path,
				cause, timeout_s);
}

/* A named pipe reads as empty until a writer has opened it. */
static ssize_t read_block(int fd, const char *path, bool new_pipe, char *block, GError **error)
{
	for (;;) {
		ssize_t got = TEMP_FAILURE_RETRY(read(fd, block, BLOCK_BYTES));

		if (got > 0 || (got == 0 && !new_pipe))
			return got;
		if (got < 0 && errno != EAGAIN) {
			tr_fail_errno(error, errno == EISDIR ? TR_ERROR_USAGE : TR_ERROR_IO,
				      "cannot read %s", path);
			return -1;
		}
		if (got ? !await_input(fd, path, MAX_SILENCE_S, "gave no input", error) :
			  !await_input(fd, path, MAX_UNWRITTEN_S, "is a pipe that nothing wrote to",
				       error))
			return -1;
		new_pipe = false;
	}
}

GBytes *tr_file_read(const char *path, size_t max_bytes, GError **error)
{
	g_auto(tr_fd) fd = open_for_reading(path, error);
	g_autoptr(GString) content = g_string_new(NULL);
	struct stat status = { 0 };
	char block[BLOCK_BYTES];
	uint64_t size;

	if (fd < 0)
		return NULL;

	size = fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : 0;
	while (size <= max_bytes) {
		ssize_t got = read_block(fd, path, S_ISFIFO(status.st_mode) && !size, block, error);

		if (got < 0)
			return NULL;
		if (got == 0)
			return g_string_free_to_bytes(g_steal_pointer(&content));
		size = content->len + got;
		if (size <= max_bytes)
			g_string_append_len(content, block, got);
	}
	tr_fail(error, TR_ERROR_USAGE, "%s is larger than the limit of %s", path,
		tr_size_text(max_bytes).s);
	return NULL;
}

char *tr_file_read_text(const char *path, size_t max_bytes, GError **error)
{
	g_autoptr(GBytes) bytes = tr_file_read(path, max_bytes, error);
	char *text;

	if (!bytes)
		return NULL;

	text = tr_text_decode(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
	if (!text)
		tr_fail(error, TR_ERROR_USAGE, "%s is not a text file; save it as UTF-8", path);
	return text;
}

bool tr_write_all(int fd, const void *data, size_t size, const char *name, GError **error)
{
	const char *rest = data;

	while (size) {
		ssize_t put = TEMP_FAILURE_RETRY(write(fd, rest, size));

		if (put < 0)
			return tr_fail_errno(error, TR_ERROR_IO, "cannot write %s", name);
		rest += put;
		size -= put;
	}
	return true;
}

bool tr_make_dirs(const char *path, int mode, GError **error)
{
	return g_mkdir_with_parents(path, mode) == 0 ||
	       tr_fail_errno(error, TR_ERROR_IO, "cannot create the folder %s", path);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	return remove(path);
}

bool tr_remove_tree(const char *path, GError **error)
{
	return nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS) == 0 || errno == ENOENT ||
	       tr_fail_errno(error, TR_ERROR_IO, "cannot remove %s", path);
}

GPtrArray *tr_dir_list(const char *path, GError **error)
{
	g_autoptr(GDir) dir = g_dir_open(path, 0, NULL);
	GPtrArray *names;
	const char *name;

	if (!dir) {
		tr_fail_errno(error, errno == ENOENT ? TR_ERROR_NOT_FOUND : TR_ERROR_IO,
			      "cannot list %s", path);
		return NULL;
	}

	names = g_ptr_array_new_with_free_func(g_free);
	while ((name = g_dir_read_name(dir)))
		g_ptr_array_add(names, g_strdup(name));
	tr_strings_sort(names);
	return names;
}

static bool append_identity(GString *text, const char *path, int depth)
{
	g_autoptr(GPtrArray) names = NULL;
	struct stat status;
	bool whole = true;

	if (stat(path, &status) < 0)
		return false;

	g_string_append_printf(text, "\n%ju %ju %jd %jd.%ld", (uintmax_t)status.st_dev,
			       (uintmax_t)status.st_ino, (intmax_t)status.st_size,
			       (intmax_t)status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
	if (!S_ISDIR(status.st_mode))
		return true;

	names = depth < MAX_IDENTITY_DEPTH ? tr_dir_list(path, NULL) : NULL;
	for (size_t i = 0; names && i < names->len && text->len < MAX_IDENTITY_BYTES; i++) {
		g_autofree char *child = g_build_filename(path, names->pdata[i], NULL);

		whole &= append_identity(text, child, depth + 1);
	}
	return names && whole && text->len < MAX_IDENTITY_BYTES;
}

bool tr_path_append_identity(GString *text, const char *path)
{
	return append_identity(text, path, 0);
}

bool tr_path_is_contained(const char *relative)
{
	g_auto(GStrv) parts = g_strsplit(relative, "/", -1);

	for (const char *at = relative; *at; at++) {
		if (g_ascii_iscntrl(*at) || *at == '\\')
			return false;
	}
	for (char **part = parts; *part; part++) {
		if (!**part || g_str_equal(*part, ".") || g_str_equal(*part, ".."))
			return false;
	}
	return *relative && g_utf8_validate(relative, -1, NULL);
}

int tr_file_lock(const char *path, const struct tr_wait *wait, GError **error)
{
	g_auto(tr_fd) fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

	while (fd < 0 || flock(fd, LOCK_EX | LOCK_NB) < 0) {
		if (fd < 0 || errno != EWOULDBLOCK) {
			tr_fail_errno(error, TR_ERROR_IO, "cannot lock %s", path);
			return -1;
		}
		if (!tr_wait_sleep(wait, 50, error)) {
			g_prefix_error(error, "waiting for the lock %s: ", path);
			return -1;
		}
	}
	return g_steal_fd(&fd);
}

char *tr_home_path_new(enum tr_home home, const char *name)
{
	const char *base = home == TR_HOME_CONFIG ? g_get_user_config_dir() :
			   home == TR_HOME_CACHE  ? g_get_user_cache_dir() :
						    g_get_user_state_dir();

	return g_build_filename(base, "tracerec", name, NULL);
}
