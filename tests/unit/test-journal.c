/* SPDX-License-Identifier: MIT */
#include "base/file.h"
#include "record/deliver/journal.h"

/* Returns the path of its lock, which exists once somebody has taken it. */
static char *write_journal(const char *id, const char *board)
{
	g_autofree char *dir = tr_home_path_new(TR_HOME_STATE, "jobs");
	g_autofree char *path = g_strdup_printf("%s/%s.json", dir, id);
	g_autofree char *text = g_strdup_printf(
		"{\"schema\": \"tracerec.journal/1\", \"id\": \"%s\", \"staging\": \"/none/.tracerec-%s\", \"manifest\": {\"board\": {\"name\": \"%s\"}}}",
		id, id, board);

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

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, G_TEST_OPTION_ISOLATE_DIRS, NULL);
	g_test_add_func("/journal/a-search-locks-only-the-journals-of-its-board",
			test_a_search_locks_only_the_journals_of_its_board);
	return g_test_run();
}
