/* SPDX-License-Identifier: MIT */
#include "lab/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#define TIME_FORMAT "%Y-%m-%dT%H:%M:%S.%fZ"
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

tr_lab_folder *tr_lab_folder_open(const char *path, GError **error)
{
	g_autoptr(tr_lab_folder) folder = folder_new(path, error);
	g_autofree char *file = g_build_filename(path, "run.json", NULL);

	if (!folder)
		return NULL;
	if (!g_file_test(file, G_FILE_TEST_IS_REGULAR)) {
		tr_fail(error, TR_ERROR_NOT_FOUND, "%s is not a lab run: it has no run.json", path);
		tr_remedy(error, "name one run, such as %s/" TR_LAB_LATEST, path);
		return NULL;
	}
	folder->state = tr_lab_state_read(file, error);
	return folder->state ? g_steal_pointer(&folder) : NULL;
}

void tr_lab_folder_free(tr_lab_folder *folder)
{
	if (!folder)
		return;
	if (folder->lock >= 0)
		close(folder->lock);
	tr_lab_state_free(folder->state);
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

static bool is_same_shard(const struct tr_lab_shard *a, const struct tr_lab_shard *b)
{
	return a && b ? a->index == b->index && a->count == b->count : a == b;
}

static int newest_first(const void *left, const void *right)
{
	const tr_lab_folder *a = *(void *const *)left, *b = *(void *const *)right;

	return g_strcmp0(b->state->started, a->state->started);
}

GPtrArray *tr_lab_folder_list(const char *root, const tr_lab_state *state)
{
	GPtrArray *runs = g_ptr_array_new_with_free_func((GDestroyNotify)tr_lab_folder_free);
	g_autoptr(GPtrArray) names = tr_dir_list(root, NULL);

	for (unsigned int i = 0; names && i < names->len; i++) {
		g_autofree char *path = g_build_filename(root, names->pdata[i], NULL);
		g_autoptr(tr_lab_folder) run = NULL;

		if (!g_file_test(path, G_FILE_TEST_IS_SYMLINK))
			run = tr_lab_folder_open(path, NULL);
		if (run && g_str_equal(run->state->plan, state->plan) &&
		    is_same_shard(run->state->shard, state->shard))
			g_ptr_array_add(runs, g_steal_pointer(&run));
	}
	g_ptr_array_sort(runs, newest_first);
	return runs;
}

bool tr_lab_folder_has_task(const tr_lab_folder *folder, const struct tr_lab_listed_task *task)
{
	return !folder->state->shard || folder->state->shard->index == task->shard;
}

static char *now_new(const char *format)
{
	g_autoptr(GDateTime) now = g_date_time_new_now_utc();

	return g_date_time_format(now, format);
}

bool tr_lab_folder_set_finished(tr_lab_folder *folder, bool finished, GError **error)
{
	g_autofree char *file = g_build_filename(folder->path, "run.json", NULL);

	g_free(folder->state->finished);
	folder->state->finished = finished ? now_new(TIME_FORMAT) : NULL;
	return tr_lab_state_write(folder->state, file, error);
}

static tr_lab_folder *create(const char *path, const tr_lab_state *state, GError **error)
{
	g_autoptr(tr_lab_folder) folder =
		tr_make_dirs(path, 0777, error) ? folder_new(path, error) : NULL;

	if (!folder)
		return NULL;
	folder->state = tr_lab_state_copy(state);
	g_free(folder->state->started);
	folder->state->started = now_new(TIME_FORMAT);
	return g_steal_pointer(&folder);
}

static bool is_recent(const tr_lab_folder *folder)
{
	g_autoptr(GDateTime) now = g_date_time_new_now_utc();
	g_autoptr(GDateTime) started =
		g_date_time_new_from_iso8601(folder->state->started ?: "", NULL);

	return started && g_date_time_difference(now, started) < RECENT_US;
}

/* A run that is not asked for by name must be the plan's last, and unfinished. */
static bool may_resume(const tr_lab_folder *run, bool named, enum tr_lab_resume resume,
		       const tr_lab_state *state)
{
	if (resume == TR_LAB_RESUME_NEVER || !g_str_equal(run->state->digest, state->digest) ||
	    !is_same_shard(run->state->shard, state->shard))
		return false;
	return named || (!run->state->finished && (resume == TR_LAB_RESUME_ANY || is_recent(run)));
}

bool tr_lab_folder_would_resume(const tr_lab_folder *run, const char *root, const char *name,
				enum tr_lab_resume resume, const tr_lab_state *state)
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

/* A run that failed before it wrote run.json leaves only these. */
static bool is_unused(const char *path)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(GPtrArray) names = tr_dir_list(path, &error);

	for (size_t i = 0; names && i < names->len; i++) {
		if (!g_str_equal(names->pdata[i], ".lock") &&
		    !g_str_has_prefix(names->pdata[i], ".tracerec-"))
			return false;
	}
	return names || g_error_matches(error, TR_ERROR, TR_ERROR_NOT_FOUND);
}

static tr_lab_folder *find_named(const char *root, const char *name, enum tr_lab_resume resume,
				 const tr_lab_state *state, GError **error)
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
	if (is_unused(path))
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

static tr_lab_folder *find_unnamed(const char *root, enum tr_lab_resume resume,
				   const tr_lab_state *state, GError **error)
{
	g_autoptr(GPtrArray) runs = tr_lab_folder_list(root, state);
	tr_lab_folder *last = runs->len ? runs->pdata[0] : NULL;
	g_autofree char *stamp = now_new("%Y%m%d-%H%M%S");
	g_autofree char *path = g_build_filename(root, stamp, NULL);

	if (last && !last->state->finished) {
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
				  const tr_lab_state *state, GError **error)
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
