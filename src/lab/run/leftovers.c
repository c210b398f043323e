/* SPDX-License-Identifier: MIT */
#include "lab/run/leftovers.h"

#include "lab/folder.h"
#include "record/deliver/journal.h"

#include <string.h>

static const char *folder_of(const tr_journal *journal)
{
	return journal->manifest->folder;
}

void tr_lab_drop_attempts(const char *board, const char *output)
{
	g_autofree char *parent = g_path_get_dirname(output);
	g_autoptr(GPtrArray) names = tr_dir_list(parent, NULL), journals = NULL;

	if (!names || !names->len || *(char *)names->pdata[0] != '.')
		return;

	journals = tr_journal_find(board);
	for (unsigned int i = 0; i < journals->len; i++)
		if (g_str_equal(folder_of(journals->pdata[i]), output))
			tr_journal_remove(journals->pdata[i]);
}

/* RUN, if the path is RUN/jobs/BOARD/JOB/N. */
static char *run_of_new(const char *path, const char *board)
{
	g_autofree char *slug = tr_lab_slug_new(board);
	g_autofree char *pattern = g_strconcat("/jobs/\\Q", slug, "\\E/[^/]+/[0-9]+$", NULL);
	g_auto(GStrv) parts = g_regex_split_simple(pattern, path, G_REGEX_RAW, 0);

	return g_strv_length(parts) == 2 ? g_strdup(parts[0]) : NULL;
}

static bool is_outdated(const tr_journal *journal, const char *board, const char *plan_name)
{
	g_autofree char *path = run_of_new(folder_of(journal), board);
	g_autoptr(tr_lab_folder) run = path ? tr_lab_folder_open(path, NULL) : NULL;

	if (run)
		return g_str_equal(run->state->plan, plan_name);
	return path && !g_file_test(path, G_FILE_TEST_EXISTS);
}

void tr_lab_drop_leftovers(const tr_lab_plan *plan)
{
	const char *board = "";

	for (unsigned int i = 0; i < plan->tasks->len; i++) {
		const struct tr_lab_task *task = plan->tasks->pdata[i];
		g_autoptr(GPtrArray) journals =
			g_str_equal(board, task->board) ? NULL : tr_journal_find(task->board);

		board = task->board;
		for (unsigned int j = 0; journals && j < journals->len; j++)
			if (is_outdated(journals->pdata[j], board, plan->name))
				tr_journal_remove(journals->pdata[j]);
	}
}
