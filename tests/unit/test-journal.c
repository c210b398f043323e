/* SPDX-License-Identifier: MIT */
#include "base/file.h"
#include "base/json-file.h"
#include "record/deliver/journal.h"

/* Returns the path of its lock, which exists once somebody has taken it. */
static char *write_journal(const char *id, const char *board)
{
	g_autofree char *dir = tr_home_path_new(TR_HOME_STATE, "jobs");
	g_autofree char *path = g_strdup_printf("%s/%s.json", dir, id);
	g_autofree char *text = g_strdup_printf(
		"{\"id\": \"%s\", \"scratch\": \"/tmp\", \"boot_id\": \"\", \"staging\": \"%s/.tracerec-%s\", \"manifest\": {\"started\": \"\", \"tool\": \"tracefs\", \"folder\": \"/out\", \"board\": {\"name\": \"%s\"}}}",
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

/* With ' for ", and %s for the recorder and its settings. */
#define JOURNAL                                                                                   \
	"{'schema':'tracerec.journal/1','id':'0123456789ab','scratch':'/tmp','boot_id':'b',"      \
	"'later':[1],'duration_ns':0,'manifest':{'started':'1','board':{'name':'one'},"           \
	"'request':{'link_timeout':'7s','on_lost_link':'discard','later':2},%s,'folder':'/out'}," \
	"'staging':'/.tracerec-0123456789ab','whole':false,'fetched':true}"
static const char tracefs[] =
	"'tool':'tracefs','settings':{'events':['a:b'],'buffer_size_kb':8,'later':3,"
	"'until':{'condition':'wakeup > 1ms','wakeup_ns':1000000},'buffer':'instance',"
	"'page_size':4096,'tracefs':'/t'}";

static tr_journal *parse(const char *text, GError **error)
{
	g_autofree char *quoted = g_strdelimit(g_strdup(text), "'", '"');
	g_autoptr(json_object) document = tr_json_file_parse("j.json", quoted, NULL);

	g_assert_nonnull(document);
	return tr_journal_from_json(document, error);
}

static void test_each_recorders_journal_is_written_as_it_was_read(void)
{
	const char *const recorders[] = {
		tracefs,
		"'tool':'trace-cmd','settings':{'events':[],'tracer':'function','version':'3.1'}",
		"'tool':'lttng','settings':{'mode':'session','expected':{'b':['x*'],'a':[]},'lost_packets':0}",
		"'tool':'perf','settings':{'copy_limit_bytes':0,'cpus':[0,2],'follows':false}",
		"'tool':'perfetto','settings':{'dropped':['x'],'triggered':false,'ftrace':true}",
		"'tool':'later','settings':{'events':1}",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(recorders); i++) {
		g_autofree char *text = g_strdup_printf(JOURNAL, recorders[i]);
		g_autoptr(GError) error = NULL;
		g_autoptr(tr_journal) journal = parse(text, &error);
		g_autoptr(json_object) written = NULL;

		g_assert_no_error(error);
		g_assert_true(journal->fetched && !journal->whole.value);
		g_assert_cmpint(journal->request->link_timeout_ms, ==, 7000);
		g_assert_false(journal->request->keeps_on_lost_link);
		written = tr_journal_to_json(journal);
		g_assert_cmpstr(tr_json_get_text(written, false), ==, g_strdelimit(text, "'", '"'));
	}
}

static void test_a_wrong_key_is_named(void)
{
	static const char *const cases[][3] = {
		{ "'fetched':true", "'fetched':1", "j.json:1: fetched must be true or false" },
		{ "'boot_id':'b',", "", "j.json:1: boot_id is missing" },
		{ "'id':'0", "'id':'/", "j.json:1: id must be 12 hex digits" },
		{ "/.tracerec-", "/home", "j.json:1: staging must end in*" },
		{ ",'folder':'/out'", "", "j.json:1: manifest.folder is missing" },
		{ "4096", "'4096'",
		  "j.json:1: manifest.settings.page_size must be a whole number" },
		{ "'7s'", "'soon'", "j.json:1: *link_timeout*" },
		{ "journal/1", "journal/2", "j.json:1: *a newer tracerec*" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(GString) text = g_string_new(NULL);
		g_autoptr(GError) error = NULL;

		g_string_printf(text, JOURNAL, tracefs);
		g_assert_cmpuint(g_string_replace(text, cases[i][0], cases[i][1], 1), ==, 1);
		g_assert_null(parse(text->str, &error));
		if (!g_pattern_match_simple(cases[i][2], error->message))
			g_assert_cmpstr(error->message, ==, cases[i][2]);
	}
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
	g_test_add_func("/journal/each-recorders-journal-is-written-as-it-was-read",
			test_each_recorders_journal_is_written_as_it_was_read);
	g_test_add_func("/journal/a-wrong-key-is-named", test_a_wrong_key_is_named);
	status = g_test_run();
	tr_remove_tree(home, NULL);
	return status;
}
