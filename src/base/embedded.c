#include "base/embedded.h"

#include <glib.h>

static const struct tr_embedded *find(const char *path)
{
	for (const struct tr_embedded *file = tr_embedded_files; file->path; file++) {
		if (g_str_equal(file->path, path))
			return file;
	}
	return NULL;
}

const char *tr_embedded_get(const char *path)
{
	const struct tr_embedded *file = find(path);

	if (!file)
		g_error("%s is not embedded", path);
	return file->text;
}
