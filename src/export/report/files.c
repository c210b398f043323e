/* SPDX-License-Identifier: MIT */
/* The hashes that tie a timing record to the very bytes that it was made from. */
#include "base/digest.h"
#include "base/file.h"
#include "export/report/formats.h"

#define MAX_DEPTH 16

struct walk {
	json_object *report, *files;
	const struct tr_wait *wait;
};

static const char *compare_with_manifest(json_object *recording, const char *name, const char *hex)
{
	json_object *files = tr_json_get(recording, "files");

	for (size_t i = 0; i < tr_json_length(files); i++) {
		json_object *file = tr_json_at(files, i);

		if (g_str_equal(tr_json_get_string(file, "path", ""), name))
			return g_str_equal(tr_json_get_string(file, "sha256", ""), hex) ? "same" :
											  "differs";
	}
	return recording ? "unlisted" : NULL;
}

static bool add_file(const struct walk *walk, const char *path, const char *name, GError **error)
{
	struct tr_digest digest;
	const char *verdict;
	json_object *row;
	uint64_t bytes;

	if (!tr_digest_of_file(path, &digest, &bytes, walk->wait, error))
		return false;

	verdict = compare_with_manifest(tr_json_get(walk->report, "recording"), name, digest.hex);
	row = tr_json_push_object(walk->files);
	tr_json_set_string(row, "path", name);
	tr_json_set_int(row, "bytes", (int64_t)bytes);
	tr_json_set_string(row, "sha256", digest.hex);
	tr_json_set_string(row, "manifest", verdict);
	if (verdict && !g_str_equal(verdict, "same")) {
		g_autofree char *note = g_strdup_printf(
			"%s is not as it was recorded: the manifest has no such hash for it.",
			name);

		tr_json_push_string(tr_json_get(walk->report, "notes"), note);
	}
	return true;
}

static bool add_tree(const struct walk *walk, const char *path, const char *name, int depth,
		     GError **error)
{
	g_autoptr(GPtrArray) entries = NULL;

	if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
		return add_file(walk, path, name, error);
	if (!g_file_test(path, G_FILE_TEST_IS_DIR) || depth == MAX_DEPTH ||
	    (depth && g_file_test(path, G_FILE_TEST_IS_SYMLINK)))
		return true;

	entries = tr_dir_list(path, error);
	for (unsigned int i = 0; entries && i < entries->len; i++) {
		g_autofree char *inner_path = g_build_filename(path, entries->pdata[i], NULL);
		g_autofree char *inner_name = g_build_filename(name, entries->pdata[i], NULL);

		if (!add_tree(walk, inner_path, inner_name, depth + 1, error))
			return false;
	}
	return entries;
}

bool tr_report_add_files(json_object *report, const struct tr_trace *trace,
			 const struct tr_wait *wait, GError **error)
{
	const char *path = tr_trace_get_info(trace)->path;
	g_autofree char *name = g_path_get_basename(path);
	const struct walk walk = { report, tr_json_set_array(report, "files"), wait };

	return add_tree(&walk, path, name, 0, error);
}
