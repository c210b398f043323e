/* SPDX-License-Identifier: MIT */
/* Only files that a manifest lists are removed, and none through a symbolic link. */
#include "lab/run/retention.h"

#include "lab/output/output.h"
#include "store/recording.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

struct pruning {
	const tr_lab_folder *run;
	bool removed;
};

/* Also removes the folders that this leaves empty. */
static bool remove_file(struct pruning *pruning, const char *path, GError **error)
{
	g_autofree char *real = realpath(path, NULL);

	if (!real || !g_str_equal(real, path))
		return true;
	if (unlink(real) < 0)
		return tr_fail_errno(error, TR_ERROR_IO, "cannot prune %s", path);

	pruning->removed = true;
	do
		*strrchr(real, '/') = '\0';
	while (strlen(real) > strlen(pruning->run->path) && rmdir(real) == 0);
	return true;
}

static bool remove_member(struct pruning *pruning, const char *recording, const char *name,
			  GError **error)
{
	g_autofree char *path = g_build_filename(recording, name, NULL);

	return !tr_path_is_contained(name) || remove_file(pruning, path, error);
}

static bool prune_task(struct pruning *pruning, const struct tr_lab_listed_task *task,
		       GError **error)
{
	g_autofree char *recording = tr_lab_path_new(pruning->run, TR_LAB_RECORDING, task->place);
	g_autofree char *report = tr_lab_path_new(pruning->run, TR_LAB_REPORT, task->place);
	g_autoptr(tr_manifest) manifest = tr_recording_read_manifest(recording, NULL);

	if (!manifest)
		return true;

	for (size_t i = 0; i < tr_manifest_count_files(manifest); i++)
		if (!remove_member(pruning, recording, tr_manifest_get_file(manifest, i)->path,
				   error))
			return false;
	return remove_file(pruning, report, error) &&
	       remove_member(pruning, recording, "SHA256SUMS", error) &&
	       remove_member(pruning, recording, "manifest.json", error);
}

static bool has_recordings(const tr_lab_folder *run)
{
	const GPtrArray *tasks = run->state->tasks;

	for (unsigned int i = 0; i < tasks->len; i++) {
		const struct tr_lab_listed_task *task = tasks->pdata[i];
		g_autofree char *path = tr_lab_path_new(run, TR_LAB_RECORDING, task->place);

		if (g_file_test(path, G_FILE_TEST_IS_DIR))
			return true;
	}
	return false;
}

static bool is_kept(const tr_lab_folder *run, unsigned int newer_runs,
		    const struct tr_lab_keep *rule)
{
	g_autofree char *mark = g_build_filename(run->path, TR_LAB_KEEP_FILE, NULL);
	g_autoptr(GDateTime) now = g_date_time_new_now_utc();
	g_autoptr(GDateTime) started =
		g_date_time_new_from_iso8601(run->state->started ?: "", NULL);

	return !started || g_file_test(mark, G_FILE_TEST_EXISTS) || newer_runs < rule->runs ||
	       g_date_time_difference(now, started) < rule->days * G_TIME_SPAN_DAY;
}

static bool prune_run(tr_lab_folder *run, GPtrArray *pruned, GError **error)
{
	const GPtrArray *tasks = run->state->tasks;
	g_autofree char *path = g_build_filename(run->path, "summary.json", NULL);
	g_autoptr(tr_lab_summary) summary = NULL;
	struct pruning pruning = { run, false };

	for (unsigned int i = 0; i < tasks->len; i++)
		if (!prune_task(&pruning, tasks->pdata[i], error))
			return false;
	if (!pruning.removed)
		return true;

	/* The run's outputs are written again, so that its page links to no removed file. */
	g_ptr_array_add(pruned, g_strdup(run->name));
	summary = tr_lab_summary_read(path, NULL);
	return !summary || tr_lab_write_outputs(run, summary, error);
}

bool tr_lab_prune(const tr_lab_folder *current, GPtrArray *pruned, GError **error)
{
	const struct tr_lab_keep *rule = current->state->keep;
	g_autofree char *root = g_path_get_dirname(current->path);
	g_autoptr(GPtrArray) runs = NULL;
	unsigned int newer = 0;

	if (!rule || (!rule->runs && !rule->days))
		return true;

	runs = tr_lab_folder_list(root, current->state);
	for (unsigned int i = 0; i < runs->len; i++) {
		g_autoptr(tr_lab_folder) run = g_steal_pointer(&runs->pdata[i]);

		/* A run that recorded nothing takes no other's place. One in use is locked. */
		if (has_recordings(run) && !is_kept(run, newer++, rule) &&
		    g_strcmp0(run->path, current->state->baseline) != 0 &&
		    tr_lab_folder_lock(run, NULL) && !prune_run(run, pruned, error))
			return false;
	}
	return true;
}
