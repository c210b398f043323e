#include "base/staged.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

struct tr_staged {
	char *path;
	char *temporary; /* NULL when writing directly, and once published */
	FILE *stream;
};

static int open_temporary(tr_staged *staged, int mode)
{
	g_autofree char *dir = g_path_get_dirname(staged->path);
	g_autofree char *name = g_build_filename(dir, ".tracerec-XXXXXX", NULL);
	int fd = g_mkstemp_full(name, O_RDWR | O_CLOEXEC, mode);

	if (fd >= 0)
		staged->temporary = g_steal_pointer(&name);
	return fd;
}

tr_staged *tr_staged_new(const char *path, int mode, GError **error)
{
	g_autoptr(tr_staged) staged = g_new0(tr_staged, 1);
	struct stat status;
	bool direct = stat(path, &status) == 0 && !S_ISREG(status.st_mode);
	/* Replace what a symbolic link points to, and keep the link. */
	g_autofree char *real = direct ? NULL : realpath(path, NULL);
	g_auto(tr_fd) fd = -1;

	staged->path = g_strdup(real ? real : path);
	fd = direct ? open(path, O_WRONLY | O_CLOEXEC) : open_temporary(staged, mode);
	if (fd < 0 || !(staged->stream = fdopen(fd, "w"))) {
		tr_fail_errno(error, TR_ERROR_IO, "cannot create %s", path);
		return NULL;
	}
	g_steal_fd(&fd);
	return g_steal_pointer(&staged);
}

void tr_staged_free(tr_staged *staged)
{
	if (!staged)
		return;

	if (staged->stream)
		fclose(staged->stream);
	if (staged->temporary)
		unlink(staged->temporary);
	g_free(staged->temporary);
	g_free(staged->path);
	g_free(staged);
}

FILE *tr_staged_get_stream(tr_staged *staged)
{
	return staged->stream;
}

const char *tr_staged_get_path(const tr_staged *staged)
{
	return staged->temporary ? staged->temporary : staged->path;
}

bool tr_staged_publish(tr_staged *staged, GError **error)
{
	if (fflush(staged->stream) != 0 || ferror(staged->stream))
		return tr_fail_errno(error, TR_ERROR_IO, "cannot write %s", staged->path);
	if (!staged->temporary)
		return true;

	if (fsync(fileno(staged->stream)) < 0 || rename(staged->temporary, staged->path) < 0)
		return tr_fail_errno(error, TR_ERROR_IO, "cannot write %s", staged->path);
	g_clear_pointer(&staged->temporary, g_free);
	return true;
}

bool tr_file_write(const char *path, const void *data, size_t size, int mode, GError **error)
{
	g_autoptr(tr_staged) staged = tr_staged_new(path, mode, error);

	return staged && tr_write_all(fileno(staged->stream), data, size, path, error) &&
	       tr_staged_publish(staged, error);
}
