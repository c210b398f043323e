/* The file "tgids" of a recording: which process each thread belongs to, which trace.dat lacks. */
#pragma once

#include "base/staged.h"

#include <string.h>

/* text is the kernel's saved_tgids. */
static inline bool tr_tgids_write(const char *dir, const char *text, GError **error)
{
	g_autofree char *path = g_build_filename(dir, "tgids", NULL);

	return !*text || tr_file_write(path, text, strlen(text), 0666, error);
}
