#include "api/ops/trace/output.h"

#include "store/recording.h"
#include "trace/packed.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* The part of real below folder (which may be NULL), or NULL. */
static const char *below(const char *folder, const char *real)
{
	g_autofree char *top = folder ? realpath(folder, NULL) : NULL;

	return top && g_str_has_prefix(real, top) && real[strlen(top)] == '/' ?
		       real + strlen(top) + 1 :
		       NULL;
}

static bool is_same_file(const char *a, const char *b)
{
	struct stat of_a, of_b;

	return stat(a, &of_a) == 0 && stat(b, &of_b) == 0 && of_a.st_dev == of_b.st_dev &&
	       of_a.st_ino == of_b.st_ino;
}

/* People keep reports at the top of an LTTng session's folder, beside "kernel" and "ust". */
static bool is_in_trace(const char *trace, const char *real)
{
	g_autofree char *metadata = g_build_filename(trace, "metadata", NULL);
	const char *name = below(trace, real);

	return name && (strchr(name, '/') || g_file_test(metadata, G_FILE_TEST_EXISTS));
}

static bool is_in_recording(const char *folder, const char *real)
{
	const char *name = below(folder, real);
	g_autoptr(tr_manifest) manifest = name ? tr_recording_read_manifest(folder, NULL) : NULL;

	return name && (tr_recording_is_own_file(name) ||
			(manifest && tr_manifest_find_file(manifest, name)));
}

static bool belongs_to(const struct tr_trace_info *info, const char *real)
{
	for (size_t i = 0; i < info->parts->len; i++) {
		if (belongs_to(info->parts->pdata[i], real))
			return true;
	}
	if (info->packed && info->packed->file && is_same_file(real, info->packed->file))
		return true;
	return is_same_file(real, info->path) || is_in_trace(info->path, real) ||
	       is_in_recording(info->recording, real);
}

bool tr_output_path_check(const char *path, const struct tr_trace *trace, GError **error)
{
	const struct tr_trace_info *info = tr_trace_get_info(trace);
	g_autofree char *real = realpath(path, NULL);

	if (!real || !belongs_to(info, real))
		return true;

	tr_fail(error, TR_ERROR_USAGE, "the output %s is the trace itself, or a part of it", path);
	return tr_remedy(error, "give the output another name");
}
