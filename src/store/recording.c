#include "store/recording.h"

#include "base/digest.h"
#include "base/json-file.h"
#include "base/staged.h"
#include "base/sync.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#define MAX_DEPTH 16

/* A mount point cannot be renamed over, and a shell would lose sight of its working folder. */
static bool is_replaceable(const char *path, const struct stat *status)
{
	g_autofree char *parent = g_build_filename(path, "..", NULL);
	struct stat above, here;

	return stat(parent, &above) == 0 && above.st_dev == status->st_dev &&
	       !(stat(".", &here) == 0 && here.st_dev == status->st_dev &&
		 here.st_ino == status->st_ino);
}

bool tr_recording_check_free(const char *path, GError **error)
{
	g_autoptr(GPtrArray) names = NULL;
	struct stat status;

	if (g_str_equal(path, "-")) {
		tr_fail(error, TR_ERROR_USAGE,
			"a recording is a folder, and cannot go to the standard output");
		return tr_remedy(error, "name a new folder, or leave -o out; ./- is one named '-'");
	}
	if (lstat(path, &status) < 0)
		return true;
	if (S_ISDIR(status.st_mode) && (names = tr_dir_list(path, NULL)) && !names->len &&
	    is_replaceable(path, &status))
		return true;

	tr_fail(error, TR_ERROR_USAGE, "%s already exists", path);
	return tr_remedy(
		error, "a recording never replaces anything; name a new folder, such as -o %s/NAME",
		path);
}

char *tr_recording_default_path_new(const char *board, const char *id)
{
	g_autoptr(GDateTime) now = g_date_time_new_now_local();
	g_autofree char *stamp = g_date_time_format(now, "%Y%m%d-%H%M%S");
	g_autofree char *name = g_strndup(board, 60);

	g_strcanon(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-", '_');
	return g_strdup_printf(TR_RECORDINGS_DIR "/%s-%s-%.4s", name, stamp, id);
}

/* Adds the paths of the files below root/relative, apart from the folder's own. */
static bool find_files(const char *root, const char *relative, int depth, GPtrArray *paths,
		       GError **error)
{
	g_autofree char *dir = g_build_filename(root, relative, NULL);
	g_autoptr(GPtrArray) names = tr_dir_list(dir, error);

	for (size_t i = 0; names && i < names->len; i++) {
		g_autofree char *path = g_build_filename(relative, names->pdata[i], NULL);
		g_autofree char *full = g_build_filename(root, path, NULL);
		struct stat status;

		/* Among several boards, one may still wait for 'recover' in its hidden folder. */
		if (tr_recording_is_own_file(path) || g_str_equal(path, "work") ||
		    g_str_has_prefix(path, ".tracerec-"))
			continue;
		if (lstat(full, &status) < 0 || !S_ISDIR(status.st_mode) || depth >= MAX_DEPTH)
			g_ptr_array_add(paths, g_steal_pointer(&path));
		else if (!find_files(root, path, depth + 1, paths, error))
			return false;
	}
	return names;
}

bool tr_recording_is_own_file(const char *relative)
{
	return g_str_equal(relative, "manifest.json") || g_str_equal(relative, "SHA256SUMS");
}

static char *sums_new(const tr_manifest *manifest)
{
	GString *sums = g_string_new(NULL);

	for (size_t i = 0; i < tr_manifest_count_files(manifest); i++) {
		const struct tr_manifest_file *file = tr_manifest_get_file(manifest, i);

		g_string_append_printf(sums, "%s  %s\n", file->sha256, file->path);
	}
	return g_string_free(sums, false);
}

static bool add_file(GPtrArray *files, const char *root, const char *path,
		     const struct tr_wait *wait, GError **error)
{
	g_autofree char *full = g_build_filename(root, path, NULL);
	struct tr_digest digest;
	struct tr_manifest_file *file;
	uint64_t bytes;

	if (!tr_sync(full, error) || !tr_digest_of_file(full, &digest, &bytes, wait, error))
		return false;

	file = g_new0(struct tr_manifest_file, 1);
	file->path = g_strdup(path);
	file->bytes = TR_KNOWN_INT((int64_t)bytes);
	file->sha256 = g_strdup(digest.hex);
	g_ptr_array_add(files, file);
	return true;
}

bool tr_recording_publish(const char *staging, const char *path, tr_manifest *manifest,
			  const struct tr_wait *wait, GError **error)
{
	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *manifest_path = g_build_filename(staging, "manifest.json", NULL);
	g_autofree char *sums_path = g_build_filename(staging, "SHA256SUMS", NULL);
	g_autoptr(json_object) document = NULL;
	GPtrArray *files = tr_manifest_reset_files(manifest);
	g_autofree char *sums = NULL;

	if (!find_files(staging, "", 0, paths, error))
		return false;
	for (size_t i = 0; i < paths->len; i++) {
		if (!add_file(files, staging, paths->pdata[i], wait, error))
			return false;
	}

	sums = sums_new(manifest);
	document = tr_manifest_to_json(manifest);
	if (!tr_file_write(sums_path, sums, strlen(sums), 0666, error) ||
	    !tr_json_file_write(manifest_path, document, 0666, error) || !tr_sync(staging, error))
		return false;
	if (!g_str_equal(staging, path) && rename(staging, path) < 0) {
		tr_fail_errno(error, TR_ERROR_IO, "cannot create %s", path);
		unlink(manifest_path);
		return false;
	}
	return tr_recording_complete(path, error);
}

bool tr_recording_complete(const char *path, GError **error)
{
	g_autofree char *work = g_build_filename(path, "work", NULL);

	if (!tr_sync_parent(path, error))
		return false;
	tr_remove_tree(work, NULL);
	return true;
}

tr_manifest *tr_recording_read_manifest(const char *path, GError **error)
{
	g_autofree char *file = g_build_filename(path, "manifest.json", NULL);
	g_autoptr(json_object) document = NULL;
	g_autoptr(GError) cause = NULL;

	if (!g_file_test(file, G_FILE_TEST_IS_REGULAR)) {
		tr_fail(error,
			g_file_test(path, G_FILE_TEST_IS_DIR) ? TR_ERROR_DAMAGED :
								TR_ERROR_NOT_FOUND,
			"%s is not a recording folder: it has no manifest.json", path);
		return NULL;
	}

	document = tr_json_file_read(file, &cause);
	if (document && !tr_json_get(document, "schema"))
		tr_fail(&cause, TR_ERROR_DAMAGED, "%s is not the manifest of a recording", file);
	if (cause || !tr_json_check_schema(document, "recording/1", &cause)) {
		tr_fail(error, TR_ERROR_DAMAGED, "%s", cause->message);
		return NULL;
	}
	return tr_manifest_from_json(document, error);
}

/* "ok", or what is wrong with one of the manifest's files; NULL if the wait is over. */
static const char *check_file(const char *root, const struct tr_manifest_file *file,
			      const struct tr_wait *wait, GError **error)
{
	g_autofree char *full = g_build_filename(root, file->path, NULL);
	struct tr_digest digest;
	uint64_t bytes;

	if (!tr_path_is_contained(file->path) || !g_file_test(full, G_FILE_TEST_EXISTS))
		return "missing";
	if (!tr_digest_of_file(full, &digest, &bytes, wait, NULL))
		return tr_wait_check(wait, error) ? "unreadable" : NULL;
	if (!file->bytes.known || (int64_t)bytes != file->bytes.value ||
	    g_ascii_strcasecmp(digest.hex, file->sha256) != 0)
		return "changed";
	return "ok";
}

static const char *check_sums(const char *root, const tr_manifest *manifest)
{
	g_autofree char *path = g_build_filename(root, "SHA256SUMS", NULL);
	g_autofree char *expected = sums_new(manifest);
	g_autofree char *sums = NULL;

	if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
		return "missing";
	sums = tr_file_read_text(path, TR_JSON_MAX_BYTES, NULL);
	return tr_manifest_count_files(manifest) && g_strcmp0(sums, expected) == 0 ? "ok" :
										     "changed";
}

static void add_verdict(json_object *result, const char *path, const char *status)
{
	json_object *row = tr_json_push_object(tr_json_get(result, "files"));

	tr_json_set_string(row, "path", path);
	tr_json_set_string(row, "status", status);
	if (!g_str_equal(status, "ok") && !g_str_equal(status, "added"))
		tr_json_set_bool(result, "ok", false);
}

/* In a joined recording, each trace has a folder of its own. */
static bool is_in_ctf(const tr_manifest *manifest, const char *name)
{
	for (size_t i = 0; i < tr_manifest_count_files(manifest); i++) {
		const char *path = tr_manifest_get_file(manifest, i)->path;
		const char *ctf = strstr(path, "/ctf/");

		if (ctf && strncmp(name, path, ctf - path + strlen("/ctf/")) == 0)
			return true;
	}
	return g_str_has_prefix(name, "ctf/");
}

json_object *tr_recording_verify(const char *path, const struct tr_wait *wait, GError **error)
{
	g_autoptr(tr_manifest) manifest = tr_recording_read_manifest(path, error);
	g_autoptr(json_object) result = tr_json_document_new("verify/1");
	g_autoptr(GPtrArray) present = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GHashTable) listed = g_hash_table_new(g_str_hash, g_str_equal);

	if (!manifest || !find_files(path, "", 0, present, error))
		return NULL;

	tr_json_set_string(result, "folder", path);
	tr_json_set_bool(result, "ok", true);
	tr_json_set_array(result, "files");
	for (size_t i = 0; i < tr_manifest_count_files(manifest); i++) {
		const struct tr_manifest_file *file = tr_manifest_get_file(manifest, i);
		const char *status = check_file(path, file, wait, error);

		if (!status)
			return NULL;
		g_hash_table_add(listed, file->path);
		add_verdict(result, file->path, status);
	}
	add_verdict(result, "SHA256SUMS", check_sums(path, manifest));

	/* People keep reports beside a trace; but a new file inside a CTF folder alters the trace.
	 */
	for (size_t i = 0; i < present->len; i++) {
		const char *name = present->pdata[i];

		if (!g_hash_table_contains(listed, name))
			add_verdict(result, name, is_in_ctf(manifest, name) ? "foreign" : "added");
	}
	return g_steal_pointer(&result);
}

bool tr_recording_check_intact(const char *path, const struct tr_wait *wait, GError **error)
{
	g_autoptr(json_object) verdict = tr_recording_verify(path, wait, error);

	return verdict &&
	       (tr_json_get_bool(verdict, "ok", false) ||
		tr_fail(error, TR_ERROR_CHECKSUM, "%s does not match its manifest", path));
}
