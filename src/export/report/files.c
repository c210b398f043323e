/* SPDX-License-Identifier: MIT */
/* The hashes that tie a timing record to the very bytes that it was made from. */
#include "base/digest.h"
#include "base/file.h"
#include "base/text.h"
#include "export/report/formats.h"
#include "trace/machines.h"

#define MAX_DEPTH 16

struct walk {
	const struct tr_trace *trace;
	GPtrArray *files;
	const struct tr_wait *wait;
	const char *board; /* NULL if there is only one */
};

static const char *compare_with_manifest(const tr_manifest *manifest, const char *name,
					 const char *hex)
{
	const struct tr_manifest_file *listed =
		manifest ? tr_manifest_find_file(manifest, name) : NULL;

	if (listed)
		return g_str_equal(listed->sha256, hex) ? "same" : "differs";
	return manifest ? "unlisted" : NULL;
}

static bool add_file(const struct walk *walk, const char *path, const char *name, GError **error)
{
	g_autofree char *shown =
		walk->board ? g_strdup_printf("%s: %s", walk->board, name) : g_strdup(name);
	struct tr_digest digest;
	struct tr_report_file *file;
	uint64_t bytes;

	if (!tr_digest_of_file(path, &digest, &bytes, walk->wait, error))
		return false;

	file = g_new0(struct tr_report_file, 1);
	file->path = tr_text_valid_new(shown);
	file->bytes = (int64_t)bytes;
	file->sha256 = g_strdup(digest.hex);
	file->manifest =
		compare_with_manifest(tr_trace_get_info(walk->trace)->manifest, name, digest.hex);
	if (file->manifest && !g_str_equal(file->manifest, "same"))
		file->note = g_strdup_printf(
			"%s is not as it was recorded: the manifest has no such hash for it.",
			file->path);
	g_ptr_array_add(walk->files, file);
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

static void file_free(void *data)
{
	struct tr_report_file *file = data;

	g_free(file->note);
	g_free((char *)file->sha256);
	g_free((char *)file->path);
	g_free(file);
}

static bool add_machine(const struct walk *walk, GError **error)
{
	const struct tr_trace_info *info = tr_trace_get_info(walk->trace);

	for (size_t i = 0; i <= info->parts->len; i++) {
		const struct tr_trace_info *part = i ? info->parts->pdata[i - 1] : info;
		g_autofree char *name = g_path_get_basename(part->path);

		if (!add_tree(walk, part->path, name, 0, error))
			return false;
	}
	return true;
}

GPtrArray *tr_report_files_new(struct tr_trace *trace, const struct tr_wait *wait, GError **error)
{
	g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(file_free);

	for (unsigned int i = 0; i < tr_trace_count_machines(trace); i++) {
		const struct walk walk = { tr_trace_get_machine(trace, i), files, wait,
					   tr_trace_get_board(trace, i) };

		if (!add_machine(&walk, error))
			return NULL;
	}
	return g_steal_pointer(&files);
}

GPtrArray *tr_report_notes_new(const tr_report *report, const GPtrArray *files)
{
	GPtrArray *notes = g_ptr_array_copy(report->notes, NULL, NULL);

	for (unsigned int i = 0; files && i < files->len; i++) {
		const struct tr_report_file *file = files->pdata[i];

		if (file->note)
			g_ptr_array_add(notes, file->note);
	}
	return notes;
}
