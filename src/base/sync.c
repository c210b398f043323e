#include "base/sync.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>

bool tr_sync(const char *path, GError **error)
{
	g_auto(tr_fd) fd = open(path, O_RDONLY | O_CLOEXEC);

	/* A folder may be writable and not readable, and some file systems cannot sync one. */
	return (fd < 0 ? errno == EACCES : fsync(fd) == 0 || errno == EINVAL) ||
	       tr_fail_errno(error, TR_ERROR_IO, "cannot write %s", path);
}

bool tr_sync_parent(const char *path, GError **error)
{
	g_autofree char *parent = g_path_get_dirname(path);

	return tr_sync(parent, error);
}
