/* SPDX-License-Identifier: MIT */
#include "base/json.h"
#include "base/staged.h"
#include "lab/judge/baseline.h"
#include "lab/run/summary.h"
#include "store/copy.h"

/* The result comes last, so that a task is there whole or not at all. */
static bool copy_task(const tr_lab_folder *shard, const tr_lab_folder *whole, const char *place,
		      const struct tr_wait *wait, GError **error)
{
	static const enum tr_lab_part parts[] = { TR_LAB_RECORDING, TR_LAB_REPORT, TR_LAB_RESULT };

	for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
		g_autofree char *from = tr_lab_path_new(shard, parts[i], place);
		g_autofree char *to = tr_lab_path_new(whole, parts[i], place);

		if (g_file_test(from, G_FILE_TEST_EXISTS) &&
		    !(parts[i] == TR_LAB_RECORDING ? tr_copy_recording : tr_copy_file)(from, to,
										       wait, error))
			return false;
	}
	return true;
}

static bool copy_shard(const tr_lab_folder *shard, const tr_lab_folder *whole,
		       const struct tr_wait *wait, GError **error)
{
	for (unsigned int i = 0; i < shard->state->tasks->len; i++) {
		const struct tr_lab_listed_task *task = shard->state->tasks->pdata[i];

		if (tr_lab_folder_has_task(shard, task) &&
		    !copy_task(shard, whole, task->place, wait, error))
			return false;
	}
	return true;
}

static bool add_shard(GPtrArray *shards, const char *path, GError **error)
{
	g_autoptr(tr_lab_folder) shard = tr_lab_folder_open(path, error);

	if (!shard)
		return false;
	if (!shard->state->shard)
		return tr_fail(error, TR_ERROR_USAGE,
			       "%s is a whole run, not one made with --shard", path);

	for (unsigned int i = 0; i < shards->len; i++) {
		const tr_lab_folder *other = shards->pdata[i];

		if (!g_str_equal(shard->state->digest, other->state->digest) ||
		    shard->state->shard->count != other->state->shard->count)
			return tr_fail(
				error, TR_ERROR_USAGE,
				"%s and %s differ in their plan, their boards or their number of shards",
				other->path, path);
		if (shard->state->shard->index == other->state->shard->index)
			return tr_fail(error, TR_ERROR_USAGE, "%s and %s are the same shard",
				       other->path, path);
	}
	g_ptr_array_add(shards, g_steal_pointer(&shard));
	return true;
}

static tr_lab_summary *merge(const char *const *paths, const struct tr_lab_options *options,
			     GError **error)
{
	g_autoptr(GPtrArray) shards =
		g_ptr_array_new_with_free_func((GDestroyNotify)tr_lab_folder_free);
	g_autoptr(tr_lab_folder) whole = NULL;
	g_autoptr(tr_lab_state) state = NULL;
	const tr_lab_folder *first;

	for (; *paths; paths++)
		if (!add_shard(shards, *paths, error))
			return NULL;
	if (!shards->len) {
		tr_fail(error, TR_ERROR_USAGE, "there are no shards to merge");
		return NULL;
	}

	first = shards->pdata[0];
	state = tr_lab_state_copy(first->state);
	tr_lab_state_set_shard(state, 0, 0);
	if (!tr_lab_baseline_set(state, options->baseline ?: first->state->baseline, options,
				 error))
		return NULL;

	whole = tr_lab_folder_take(options->root, options->name, options->resume, state, error);
	if (!whole)
		return NULL;
	tr_lab_baseline_protect(whole, options->observer);
	for (unsigned int i = 0; i < shards->len; i++)
		if (!copy_shard(shards->pdata[i], whole, options->wait, error))
			return NULL;
	return tr_lab_finish(whole, options, error);
}

tr_lab_summary *tr_lab_merge(const char *const *paths, const struct tr_lab_options *options,
			     GError **error)
{
	struct tr_lab_options anew = *options;

	anew.resume = TR_LAB_RESUME_NEVER;
	return merge(paths, &anew, error);
}
