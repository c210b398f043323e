/* Finding the recordings below a folder. */
#include "base/file.h"
#include "base/json.h"
#include "store/recording.h"

#include <string.h>

#define MAX_DEPTH 6

static void add_recording(json_object *result, const char *path)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(tr_manifest) manifest = tr_recording_read_manifest(path, &error);
	json_object *row =
		tr_json_push_object(tr_json_get(result, manifest ? "recordings" : "unreadable"));
	json_object *companions;

	tr_json_set_string(row, "folder", path);
	if (!manifest) {
		tr_json_set_string(row, "message", error->message);
		return;
	}

	tr_json_set_string(row, "started", manifest->started ?: "");
	tr_json_set_string(row, "board",
			   manifest->board && manifest->board->name ? manifest->board->name : "");
	tr_json_set_string(row, "tool", manifest->tool ?: "");
	companions = tr_json_set_array(row, "companions");
	for (size_t i = 0; manifest->companions && i < manifest->companions->len; i++)
		tr_json_push_string(
			companions,
			((struct tr_manifest_companion *)manifest->companions->pdata[i])->tool);
	tr_json_set_string(row, "status", manifest->status ?: "");
	tr_json_set_int(row, "bytes", tr_manifest_count_bytes(manifest));
	tr_json_set_string(row, "loss", tr_manifest_get_loss_status(manifest));
}

static bool walk(json_object *result, const char *dir, int depth, const struct tr_wait *wait,
		 GError **error)
{
	g_autofree char *manifest = g_build_filename(dir, "manifest.json", NULL);
	g_autofree char *sums = g_build_filename(dir, "SHA256SUMS", NULL);
	g_autoptr(GPtrArray) names = NULL;

	if (g_file_test(manifest, G_FILE_TEST_EXISTS) && g_file_test(sums, G_FILE_TEST_EXISTS)) {
		add_recording(result, dir);
		return true;
	}

	names = tr_dir_list(dir, depth ? NULL : error);
	for (size_t i = 0; names && i < names->len && depth < MAX_DEPTH; i++) {
		const char *name = names->pdata[i];
		g_autofree char *path = g_build_filename(dir, name, NULL);

		/* Unfinished recordings are hidden folders. */
		if (name[0] == '.' || g_file_test(path, G_FILE_TEST_IS_SYMLINK) ||
		    !g_file_test(path, G_FILE_TEST_IS_DIR))
			continue;
		if (!tr_wait_check(wait, error) || !walk(result, path, depth + 1, wait, error))
			return false;
	}
	return names || depth;
}

static int by_start(const void *a, const void *b)
{
	return strcmp(tr_json_get_string(*(json_object *const *)a, "started", ""),
		      tr_json_get_string(*(json_object *const *)b, "started", ""));
}

json_object *tr_recording_list(const char *dir, const struct tr_wait *wait, GError **error)
{
	g_autoptr(json_object) result = tr_json_document_new("recordings/1");
	json_object *recordings = tr_json_set_array(result, "recordings");
	bool none_yet =
		g_str_equal(dir, TR_RECORDINGS_DIR) && !g_file_test(dir, G_FILE_TEST_EXISTS);

	tr_json_set_array(result, "unreadable");
	if (!none_yet && !walk(result, dir, 0, wait, error))
		return NULL;
	json_object_array_sort(recordings, by_start);
	return g_steal_pointer(&result);
}
