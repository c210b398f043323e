#include "base/embedded.h"

#include <glib.h>

const struct tr_embedded *tr_embedded_find(const char *path)
{
	for (const struct tr_embedded *file = tr_embedded_files; file->path; file++) {
		if (g_str_equal(file->path, path))
			return file;
	}
	return NULL;
}

const char *tr_embedded_get(const char *path)
{
	const struct tr_embedded *file = tr_embedded_find(path);

	if (!file)
		g_error("%s is not embedded", path);
	return file->text;
}
