/* SPDX-License-Identifier: MIT */
#include "lab/folder.h"

#include "base/json-file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>

#define MAX_FILE_BYTES ((size_t)256 << 20)
#define MAX_STATE_BYTES ((size_t)16 << 20) /* the most tasks, with the longest names, take 6 MB */
/* Tomorrow's run must not finish today's: the boards may have new software by then. */
#define RECENT_US (6 * G_TIME_SPAN_HOUR)

char *tr_lab_slug_new(const char *name)
{
	char *slug = g_strcanon(g_strdup(name), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS ".-", '_');

	if (*slug == '.')
		*slug = '_';
	return slug;
}

char *tr_lab_path_new(const tr_lab_folder *folder, enum tr_lab_part part, const char *place)
{
	static const char *const folders[] = { "jobs", "results", "reports" };
	static const char *const endings[] = { "", ".json", ".html" };

	return g_strconcat(folder ? folder->path : "", folder ? "/" : "", folders[part], "/", place,
			   endings[part], NULL);
}

bool tr_lab_make_parent(const char *path, GError **error)
{
	g_autofree char *parent = g_path_get_dirname(path);

	return tr_make_dirs(parent, 0777, error);
}

json_object *tr_lab_read_json(const char *path, const char *schema, GError **error)
{
	g_autoptr(GBytes) bytes = tr_file_read(path, MAX_FILE_BYTES, error);
	g_autoptr(json_object) document =
		bytes ? json_tokener_parse(g_bytes_get_data(bytes, NULL)) : NULL;

	if (bytes && !tr_json_get_string(document, "schema", NULL)) {
		tr_fail(error, TR_ERROR_DAMAGED, "%s is damaged, or was not written by tracerec",
			path);
		return NULL;
	}
	return document && tr_json_check_schema(document, schema, error) ?
		       g_steal_pointer(&document) :
		       NULL;
}

static tr_lab_folder *folder_new(const char *path, GError **error)
{
	g_autofree char *real = realpath(path, NULL);
	tr_lab_folder *folder;

	if (!real) {
		tr_fail_errno(error, TR_ERROR_NOT_FOUND, "cannot find the run %s", path);
		return NULL;
	}
	folder = g_new0(tr_lab_folder, 1);
	folder->name = g_path_get_basename(real);
	folder->path = g_steal_pointer(&real);
	folder->lock = -1;
	return folder;
}

/* A baseline comes from elsewhere, perhaps through git or an editor. */
static json_object *read_state(const char *file, GError **error)
{
	static const char *const needed[] = { "schema", "plan", "digest", "tasks", NULL };
	g_autoptr(GError) cause = NULL;
	g_autofree char *text = tr_file_read_text(file, MAX_STATE_BYTES, &cause);
	g_autoptr(json_object) state = text ? tr_json_file_parse(file, text, &cause) : NULL;

	if (!state) {
		tr_fail(error, TR_ERROR_DAMAGED, "%s", cause->message);
		return NULL;
	}
	if (!tr_json_check_schema(state, "lab-run/1", error))
		return NULL;

	/* Later releases may add keys, so a misspelt one shows only by what is missing. */
	for (const char *const *key = needed; *key; key++) {
		if (!tr_json_get(state, *key)) {
			tr_fail(error, TR_ERROR_DAMAGED,
				"%s is damaged, or was not written by tracerec: it has no '%s'",
				file, *key);
			return NULL;
		}
	}
	return g_steal_pointer(&state);
}

tr_lab_folder *tr_lab_folder_open(const char *path, GError **error)
{
	g_autoptr(tr_lab_folder) folder = folder_new(path, error);
	g_autofree char *file = g_build_filename(path, "run.json", NULL);
	json_object *tasks;

	if (!folder)
		return NULL;
	if (!g_file_test(file, G_FILE_TEST_IS_REGULAR)) {
		tr_fail(error, TR_ERROR_NOT_FOUND, "%s is not a lab run: it has no run.json", path);
		tr_remedy(error, "name one run, such as %s/" TR_LAB_LATEST, path);
		return NULL;
	}
	folder->state = read_state(file, error);
	if (!folder->state)
		return NULL;

	tasks = tr_json_get(folder->state, "tasks");
	for (size_t i = 0; i < tr_json_length(tasks); i++) {
		if (!tr_path_is_contained(tr_json_get_string(tr_json_at(tasks, i), "place", ""))) {
			tr_fail(error, TR_ERROR_DAMAGED, "%s names a place outside the run", file);
			return NULL;
		}
	}
	return g_steal_pointer(&folder);
}

void tr_lab_folder_free(tr_lab_folder *folder)
{
	if (!folder)
		return;
	if (folder->lock >= 0)
		close(folder->lock);
	json_object_put(folder->state);
	g_free(folder->path);
	g_free(folder->name);
	g_free(folder);
}

bool tr_lab_folder_lock(tr_lab_folder *folder, GError **error)
{
	g_autofree char *path = g_build_filename(folder->path, ".lock", NULL);

	folder->lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
	if (folder->lock >= 0 && flock(folder->lock, LOCK_EX | LOCK_NB) == 0)
		return true;
	if (errno != EWOULDBLOCK)
		return tr_fail_errno(error, TR_ERROR_IO, "cannot lock %s", path);

	tr_fail(error, TR_ERROR_BUSY, "the run %s is still going on", folder->path);
	return tr_remedy(error, "wait for it to end");
}

static bool same(json_object *a, json_object *b, const char *key)
{
	return json_object_equal(tr_json_get(a, key), tr_json_get(b, key));
}

static int newest_first(const void *left, const void *right)
{
	const tr_lab_folder *a = *(void *const *)left, *b = *(void *const *)right;

	return strcmp(tr_json_get_string(b->state, "started", ""),
		      tr_json_get_string(a->state, "started", ""));
}

GPtrArray *tr_lab_folder_list(const char *root, json_object *state)
{
	GPtrArray *runs = g_ptr_array_new_with_free_func((GDestroyNotify)tr_lab_folder_free);
	g_autoptr(GPtrArray) names = tr_dir_list(root, NULL);

	for (unsigned int i = 0; names && i < names->len; i++) {
		g_autofree char *path = g_build_filename(root, names->pdata[i], NULL);
		g_autoptr(tr_lab_folder) run = NULL;

		if (!g_file_test(path, G_FILE_TEST_IS_SYMLINK))
			run = tr_lab_folder_open(path, NULL);
		if (run && same(run->state, state, "plan") && same(run->state, state, "shard"))
			g_ptr_array_add(runs, g_steal_pointer(&run));
	}
	g_ptr_array_sort(runs, newest_first);
	return runs;
}

bool tr_lab_folder_has_task(const tr_lab_folder *folder, json_object *task)
{
	json_object *shard = tr_json_get(folder->state, "shard");

	return !shard || tr_json_get_int(shard, "index", 0) == tr_json_get_int(task, "shard", 0);
}

static char *now_new(const char *format)
{
	g_autoptr(GDateTime) now = g_date_time_new_now_utc();

	return g_date_time_format(now, format);
}

static void set_now(json_object *state, const char *key)
{
	g_autofree char *now = now_new("%Y-%m-%dT%H:%M:%S.%fZ");

	tr_json_set_string(state, key, now);
}

bool tr_lab_folder_set_finished(tr_lab_folder *folder, bool finished, GError **error)
{
	g_autofree char *file = g_build_filename(folder->path, "run.json", NULL);

	tr_json_set(folder->state, "finished", NULL);
	if (finished)
		set_now(folder->state, "finished");
	return tr_json_file_write(file, folder->state, 0666, error);
}

static tr_lab_folder *create(const char *path, json_object *state, GError **error)
{
	g_autoptr(tr_lab_folder) folder =
		tr_make_dirs(path, 0777, error) ? folder_new(path, error) : NULL;

	if (!folder)
		return NULL;
	folder->state = tr_json_copy(state);
	set_now(folder->state, "started");
	return g_steal_pointer(&folder);
}

static bool is_recent(const tr_lab_folder *folder)
{
	g_autoptr(GDateTime) now = g_date_time_new_now_utc();
	g_autoptr(GDateTime) started = g_date_time_new_from_iso8601(
		tr_json_get_string(folder->state, "started", ""), NULL);

	return started && g_date_time_difference(now, started) < RECENT_US;
}

/* A run that is not asked for by name must be the plan's last, and unfinished. */
static bool may_resume(const tr_lab_folder *run, bool named, enum tr_lab_resume resume,
		       json_object *state)
{
	if (resume == TR_LAB_RESUME_NEVER || !same(run->state, state, "digest") ||
	    !same(run->state, state, "shard"))
		return false;
	return named || (!tr_json_get(run->state, "finished") &&
			 (resume == TR_LAB_RESUME_ANY || is_recent(run)));
}

bool tr_lab_folder_would_resume(const tr_lab_folder *run, const char *root, const char *name,
				enum tr_lab_resume resume, json_object *state)
{
	g_autoptr(GPtrArray) runs = tr_lab_folder_list(root, state);

	for (unsigned int i = 0; i < runs->len && (name || !i); i++) {
		const tr_lab_folder *other = runs->pdata[i];

		if (g_str_equal(other->path, run->path))
			return (!name || g_str_equal(name, run->name)) &&
			       may_resume(run, name, resume, state);
	}
	return false;
}

static tr_lab_folder *find_named(const char *root, const char *name, enum tr_lab_resume resume,
				 json_object *state, GError **error)
{
	g_autofree char *path = g_build_filename(root, name, NULL), *slug = tr_lab_slug_new(name);
	g_autoptr(tr_lab_folder) folder = NULL;

	if (!*name || !g_str_equal(name, slug) || g_str_equal(name, TR_LAB_LATEST)) {
		tr_fail(error, TR_ERROR_USAGE, "'%.100s' cannot name a run", name);
		tr_remedy(
			error,
			"use letters, digits, dots, dashes and underscores, but not '" TR_LAB_LATEST
			"'");
		return NULL;
	}
	if (rmdir(path) == 0 || errno == ENOENT)
		return create(path, state, error);

	folder = tr_lab_folder_open(path, NULL);
	if (folder && may_resume(folder, true, resume, state))
		return g_steal_pointer(&folder);

	tr_fail(error, TR_ERROR_USAGE, "%s exists already%s", path,
		resume == TR_LAB_RESUME_NEVER ? "" :
						", and is not a run of this very plan and shard");
	tr_remedy(error, "choose another name with --run");
	return NULL;
}

static tr_lab_folder *find_unnamed(const char *root, enum tr_lab_resume resume, json_object *state,
				   GError **error)
{
	g_autoptr(GPtrArray) runs = tr_lab_folder_list(root, state);
	tr_lab_folder *last = runs->len ? runs->pdata[0] : NULL;
	g_autofree char *stamp = now_new("%Y%m%d-%H%M%S");
	g_autofree char *path = g_build_filename(root, stamp, NULL);

	if (last && !tr_json_get(last->state, "finished")) {
		if (!tr_lab_folder_lock(last, error))
			return NULL;
		if (may_resume(last, false, resume, state))
			return g_ptr_array_steal_index(runs, 0);
	}
	if (resume == TR_LAB_RESUME_ANY) {
		tr_fail(error, TR_ERROR_NOT_FOUND,
			"nothing to resume in %s: the last run of this plan has finished, or the plan has changed",
			root);
		return NULL;
	}

	for (unsigned int n = 2; g_file_test(path, G_FILE_TEST_EXISTS); n++) {
		g_free(path);
		path = g_strdup_printf("%s/%s-%u", root, stamp, n);
	}
	return create(path, state, error);
}

/* Something else of that name is the user's, and stays. */
static void point_latest(const char *root, const tr_lab_folder *folder)
{
	g_autofree char *link = g_build_filename(root, TR_LAB_LATEST, NULL);

	if (g_file_test(link, G_FILE_TEST_IS_SYMLINK))
		unlink(link);
	if (symlink(folder->name, link) < 0)
		g_debug("cannot make %s: %s", link, g_strerror(errno));
}

tr_lab_folder *tr_lab_folder_take(const char *root, const char *name, enum tr_lab_resume resume,
				  json_object *state, GError **error)
{
	g_autofree char *root_lock = g_build_filename(root, ".lock", NULL);
	struct tr_wait wait = tr_wait_within(NULL, 60000);
	g_auto(tr_fd) lock =
		tr_make_dirs(root, 0777, error) ? tr_file_lock(root_lock, &wait, error) : -1;
	g_autoptr(tr_lab_folder) folder = NULL;

	if (lock < 0)
		return NULL;

	folder = name ? find_named(root, name, resume, state, error) :
			find_unnamed(root, resume, state, error);
	if (!folder || (folder->lock < 0 && !tr_lab_folder_lock(folder, error)) ||
	    !tr_lab_folder_set_finished(folder, false, error))
		return NULL;

	point_latest(root, folder);
	return g_steal_pointer(&folder);
}
