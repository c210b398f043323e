/* SPDX-License-Identifier: MIT */
#include "store/copy.h"

#include "base/staged.h"
#include "store/recording.h"

#include <errno.h>

#define MAX_DEPTH 12

bool tr_copy_file(const char *from, const char *to, const struct tr_wait *wait, GError **error)
{
	g_autofree char *parent = g_path_get_dirname(to);
	g_auto(tr_fd) in = tr_file_open_regular(from, error);
	g_autoptr(tr_staged) out = NULL;
	char block[1 << 16];
	ssize_t size;

	if (in < 0 || !tr_make_dirs(parent, 0777, error))
		return false;
	out = tr_staged_new(to, 0666, error);
	if (!out)
		return false;

	while ((size = read(in, block, sizeof(block))) != 0) {
		if (size < 0 && errno != EINTR)
			return tr_fail_errno(error, TR_ERROR_IO, "cannot read %s", from);
		if (!tr_wait_check(wait, error))
			return false;
		fwrite(block, 1, MAX(size, 0), tr_staged_get_stream(out));
	}
	return tr_staged_publish(out, error);
}

static bool copy_tree(const char *from, const char *to, int depth, const struct tr_wait *wait,
		      GError **error)
{
	g_autoptr(GPtrArray) names = NULL;

	if (!g_file_test(from, G_FILE_TEST_IS_DIR))
		return !g_file_test(from, G_FILE_TEST_IS_REGULAR) ||
		       tr_copy_file(from, to, wait, error);
	if (depth > MAX_DEPTH)
		return tr_fail(error, TR_ERROR_UNSUPPORTED, "%s lies more than %d folders deep",
			       from, MAX_DEPTH);

	names = tr_dir_list(from, error);
	for (size_t i = 0; names && i < names->len; i++) {
		const char *name = names->pdata[i];
		g_autofree char *source = g_build_filename(from, name, NULL);
		g_autofree char *target = g_build_filename(to, name, NULL);

		/* The copy itself may be on its way below `from`. */
		if (!g_str_has_prefix(name, ".tracerec-") &&
		    !copy_tree(source, target, depth + 1, wait, error))
			return false;
	}
	return names;
}

bool tr_copy_folder(const char *from, const char *to, const struct tr_wait *wait, GError **error)
{
	return copy_tree(from, to, 0, wait, error);
}

static bool copy_member(const char *from, const char *to, const char *name,
			const struct tr_wait *wait, GError **error)
{
	g_autofree char *source = g_build_filename(from, name, NULL);
	g_autofree char *target = g_build_filename(to, name, NULL);

	if (!tr_path_is_contained(name))
		return tr_fail(error, TR_ERROR_DAMAGED,
			       "the manifest of %s names a file outside it", from);
	return tr_copy_file(source, target, wait, error);
}

bool tr_copy_recording(const char *from, const char *to, const struct tr_wait *wait, GError **error)
{
	g_autoptr(tr_manifest) manifest = tr_recording_read_manifest(from, error);

	if (!manifest)
		return false;
	for (size_t i = 0; i < tr_manifest_count_files(manifest); i++)
		if (!copy_member(from, to, tr_manifest_get_file(manifest, i)->path, wait, error))
			return false;
	if (!copy_member(from, to, "SHA256SUMS", wait, error) ||
	    !copy_member(from, to, "manifest.json", wait, error))
		return false;

	if (tr_recording_check_intact(to, wait, error))
		return true;
	if (!g_error_matches(*error, TR_ERROR, TR_ERROR_CHECKSUM))
		return false;
	g_clear_error(error);
	return tr_fail(error, TR_ERROR_CHECKSUM, "%s does not match its manifest", from);
}
