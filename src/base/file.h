/* Files and folders on the host. */
#pragma once

#include "base/wait.h"

#include <stdio.h>
#include <unistd.h>

/* g_auto(tr_fd) fd = open(...); closes at the end of the scope. */
typedef int tr_fd;
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(tr_fd, close, -1)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

/* Opens for reading; refuses folders, devices and pipes, which could block or never end. */
int tr_file_open_regular(const char *path, GError **error) TR_MUST_CHECK;
int tr_file_open_sized(const char *path, uint64_t *size, GError **error) TR_MUST_CHECK;

/*
 * A whole file or pipe of at most max_bytes, followed by a NUL that the size does not count.
 * A pipe that stays silent is an error.
 */
GBytes *tr_file_read(const char *path, size_t max_bytes, GError **error) TR_MUST_CHECK;

/* A text file as people save it (BOM, UTF-16, Windows-1252, CRLF), as UTF-8 with plain newlines. */
char *tr_file_read_text(const char *path, size_t max_bytes, GError **error) TR_MUST_CHECK;

/* name is only for the message. */
bool tr_write_all(int fd, const void *data, size_t size, const char *name,
		  GError **error) TR_MUST_CHECK;

bool tr_make_dirs(const char *path, int mode, GError **error) TR_MUST_CHECK;

/* Never follows a symbolic link. A path that does not exist is no error. */
bool tr_remove_tree(const char *path, GError **error);

/* The names in a folder, sorted. */
GPtrArray *tr_dir_list(const char *path, GError **error) TR_MUST_CHECK;

/*
 * Describes a file, or all that a folder holds, so that any change gives another text. Returns
 * false if it is missing, or too large or deep to be described in full.
 */
bool tr_path_append_identity(GString *text, const char *path);

/* Whether a path from outside stays below the folder it is joined to, and prints harmlessly. */
bool tr_path_is_contained(const char *relative);

/* Locks path, creating it, until the descriptor is closed or the process dies. */
int tr_file_lock(const char *path, const struct tr_wait *wait, GError **error) TR_MUST_CHECK;

enum tr_home { TR_HOME_CONFIG, TR_HOME_CACHE, TR_HOME_STATE };

/* $XDG_..._HOME/tracerec/name. Creates nothing. */
char *tr_home_path_new(enum tr_home home, const char *name);
