/* A file that appears under its name only once it is whole. Freeing it unpublished removes it. */
#pragma once

#include "base/file.h"

typedef struct tr_staged tr_staged;

/* A device or pipe that is already at path, such as /dev/stdout, is written directly. */
tr_staged *tr_staged_new(const char *path, int mode, GError **error) TR_MUST_CHECK;
void tr_staged_free(tr_staged *staged);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_staged, tr_staged_free)

/* Write errors on the stream need no check: publishing reports them. */
FILE *tr_staged_get_stream(tr_staged *staged);
/* The temporary name, for a library that wants to open the file itself. */
const char *tr_staged_get_path(const tr_staged *staged);
bool tr_staged_publish(tr_staged *staged, GError **error) TR_MUST_CHECK;

/* All of the above in one call. */
bool tr_file_write(const char *path, const void *data, size_t size, int mode,
		   GError **error) TR_MUST_CHECK;
