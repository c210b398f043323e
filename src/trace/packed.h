/*
 * A trace that has to be put into a temporary folder before a reader can open it: a compressed
 * file, an archive, UTF-16, a pipe, or "-" for standard input. ARCHIVE/NAME is one trace of an
 * archive.
 */
#pragma once

#include "base/temp-folder.h"
#include "base/wait.h"

typedef struct tr_packed {
	char *name;		 /* as it was given */
	char *path;		 /* of the trace, in the temporary folder */
	char *file;		 /* the packed file; NULL for a pipe */
	const char *compression; /* or NULL */
	GError *damage;		 /* why only a part could be unpacked, or NULL */
	char *warning;		 /* or NULL */

	tr_temp_folder *folder;
	char *root;  /* what the packed file became */
	char *label; /* what messages call that */
} tr_packed;

/* ARCHIVE for ARCHIVE/NAME, where that is a regular file; else all of the path. */
char *tr_packed_file_new(const char *path);

/* Standard input counts as one. */
bool tr_packed_is_pipe(const char *path);
/* Whether it is packed in any of those ways. A file in a format of ours never is. */
bool tr_packed_recognise(const char *path);

/* Fails if an archive has several traces and `path` names none. */
tr_packed *tr_packed_open(const char *path, const struct tr_wait *wait,
			  GError **error) TR_MUST_CHECK;
void tr_packed_free(tr_packed *packed);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_packed, tr_packed_free)

/* Whether a path lies in the temporary folder. `packed` may be NULL, here and below. */
bool tr_packed_holds(const tr_packed *packed, const char *path);

/* Replaces the temporary paths in a message, which may be NULL, by the names that the user knows.
 */
void tr_packed_rename(const tr_packed *packed, char **message);
