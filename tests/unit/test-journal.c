/* SPDX-License-Identifier: MIT */
#include "base/file.h"
#include "record/deliver/journal.h"

/* Returns the path of its lock, which exists once somebody has taken it. */
static char *write_journal(const char *id, const char *board)
{
	g_autofree char *dir = tr_home_path_new(TR_HOME_STATE, "jobs");
	g_autofree char *path = g_strdup_printf("%s/%s.json", dir, id);
	g_autofree char *text = g_strdup_printf(
		"{\"schema\": \"tracerec.journal/1\", \"id\": \"%s\", \"staging\": \"%s/.tracerec-%s\", \"manifest\": {\"board\": {\"name\": \"%s\"}}}",
		id, dir, id, board);

	g_assert_true(tr_make_dirs(dir, 0700, NULL) && g_file_set_contents(path, text, -1, NULL));
	return g_strconcat(path, ".lock", NULL);
}

static void test_a_search_locks_only_the_journals_of_its_board(void)
{
	g_autofree char *own_lock = write_journal("aaaaaaaaaaaa", "first");
	g_autofree char *other_lock = write_journal("bbbbbbbbbbbb", "second");
	g_autoptr(GPtrArray) found = tr_journal_find("first");

	g_assert_cmpuint(found->len, ==, 1);
	g_assert_cmpstr(((tr_journal *)found->pdata[0])->id, ==, "aaaaaaaaaaaa");
	g_assert_true(g_file_test(own_lock, G_FILE_TEST_EXISTS));
	g_assert_false(g_file_test(other_lock, G_FILE_TEST_EXISTS));
}

static void test_a_draft_moves_to_another_file_system(void)
{
	g_free(write_journal("cccccccccccc", "third"));

	g_autoptr(GPtrArray) found = tr_journal_find("third");
	tr_journal *journal = found->pdata[0];
	g_autofree char *before = g_build_filename(journal->staging, "data", NULL);
	g_autofree char *after = NULL, *output = NULL;
	g_autoptr(GError) error = NULL;
	char other[] = "/dev/shm/test-journal-XXXXXX";
	bool moved;

	if (!g_mkdtemp(other)) {
		g_test_skip("/dev/shm cannot be written");
		return;
	}
	g_assert_true(tr_make_dirs(journal->staging, 0700, NULL) &&
		      g_file_set_contents(before, "x", -1, NULL));

	output = g_build_filename(other, "recording", NULL);
	after = g_build_filename(other, ".tracerec-cccccccccccc", "data", NULL);
	moved = tr_journal_redirect(journal, output, &error) &&
		g_file_test(after, G_FILE_TEST_EXISTS);
	tr_remove_tree(other, NULL);
	g_assert_no_error(error);
	g_assert_true(moved);
	g_assert_false(g_file_test(before, G_FILE_TEST_EXISTS));
}

int main(int argc, char **argv)
{
	/* G_TEST_OPTION_ISOLATE_DIRS would leak, which fails the test under ASan. */
	g_autofree char *home = g_dir_make_tmp("test-journal-XXXXXX", NULL);
	int status;

	g_assert_nonnull(home);
	g_setenv("XDG_STATE_HOME", home, true);
	g_setenv("XDG_CONFIG_HOME", home, true);
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/journal/a-search-locks-only-the-journals-of-its-board",
			test_a_search_locks_only_the_journals_of_its_board);
	g_test_add_func("/journal/a-draft-moves-to-another-file-system",
			test_a_draft_moves_to_another_file_system);
	status = g_test_run();
	tr_remove_tree(home, NULL);
	return status;
}
