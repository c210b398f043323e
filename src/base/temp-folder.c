#include "base/temp-folder.h"

#include "base/child.h"
#include "base/file.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>

struct tr_temp_folder {
	char *path;
	bool made;
	/* A shell that removes the folder once the pipe closes, as it does when we die. */
	pid_t cleaner;
	int pipe;
};

const char *tr_temp_get_parent(void)
{
	const char *given = g_getenv("TMPDIR");

	return given && *given ? given : "/var/tmp";
}

int tr_temp_file_open(void)
{
	g_autofree char *path = g_build_filename(tr_temp_get_parent(), "tracerec-XXXXXX", NULL);
	int fd = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);

	if (fd >= 0)
		unlink(path);
	return fd;
}

static bool start_cleaner(tr_temp_folder *folder, GError **error)
{
	static const char script[] = "trap '' HUP INT TERM; read -r _; command -p rm -rf \"$1\"";
	g_auto(tr_fd) input = -1;
	int ends[2];

	if (pipe2(ends, O_CLOEXEC))
		return tr_fail_errno(error, TR_ERROR_FAILED, "cannot make a temporary folder");
	input = ends[0];
	folder->pipe = ends[1];
	folder->cleaner = tr_child_start(
		&(struct tr_child){ .argv = (const char *const[]){ "/bin/sh", "-c", script,
								   "tracerec-cleaner", folder->path,
								   NULL },
				    .fds = (const int[]){ input, TR_CHILD_NULL, TR_CHILD_NULL },
				    .n_fds = 3 },
		TR_ERROR_FAILED, error);
	return folder->cleaner > 0;
}

tr_temp_folder *tr_temp_folder_new(GError **error)
{
	g_autoptr(tr_temp_folder) folder = g_new0(tr_temp_folder, 1);
	g_autofree char *parent = g_canonicalize_filename(tr_temp_get_parent(), NULL);
	g_autofree char *id = g_uuid_string_random();

	folder->pipe = -1;
	folder->path = g_strdup_printf("%s/tracerec-%s", parent, id);
	/* The cleaner comes first, so that the folder is never without one. */
	if (!start_cleaner(folder, error))
		return NULL;

	folder->made = mkdir(folder->path, 0700) == 0;
	if (folder->made)
		return g_steal_pointer(&folder);
	tr_fail_errno(error, TR_ERROR_IO, "cannot make a temporary folder in %s", parent);
	tr_remedy(error, "set TMPDIR to a folder that you can write to");
	return NULL;
}

void tr_temp_folder_free(tr_temp_folder *folder)
{
	if (!folder)
		return;

	if (folder->made)
		tr_remove_tree(folder->path, NULL);
	if (folder->cleaner > 0) {
		kill(folder->cleaner, SIGKILL);
		tr_child_wait(folder->cleaner);
	}
	if (folder->pipe >= 0)
		close(folder->pipe);
	g_free(folder->path);
	g_free(folder);
}

const char *tr_temp_folder_get_path(const tr_temp_folder *folder)
{
	return folder->path;
}
