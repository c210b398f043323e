#include "base/log.h"
#include "base/secrets.h"
#include "base/text.h"

#include <string.h>

/* What tr_log_text() logs, without the times. */
static char *logged_new(const char *bytes, size_t size)
{
	g_autoptr(GString) log = g_string_new(NULL);
	g_autoptr(GRegex) times =
		g_regex_new("^\\[ +\\d+\\.\\d{3}\\] ", G_REGEX_MULTILINE, 0, NULL);

	tr_log_capture(log);
	tr_log_text("answer", bytes, size);
	tr_log_capture(NULL);
	return g_regex_replace_literal(times, log->str, -1, 0, "", 0, NULL);
}

static void assert_shown(const char *text, const char *expected)
{
	g_autofree char *log = logged_new(text, strlen(text));

	g_assert_cmpstr(strchr(log, '\n') + 1, ==, expected);
}

static void test_text_cannot_move_the_cursor(void)
{
	assert_shown("a\033[2J\rb\xc2\x9b\n\ncaf\xe9",
		     "| a\\x1b[2J\\x0db\\xc2\\x9b\n| \n| caf\\xe9\n");
}

static void test_binary_data_is_only_counted(void)
{
	g_autofree char *with_nul = logged_new("ab\0cd", 5);
	g_autofree char *noise = logged_new("\x89\xff\xfe\x81\x90z", 6);

	g_assert_cmpstr(with_nul, ==, "answer, 5 bytes of binary data\n");
	g_assert_cmpstr(noise, ==, "answer, 6 bytes of binary data\n");
}

static void test_secrets_are_hidden_however_quoted(void)
{
	g_autofree char *once = tr_shell_join_new((const char *[]){ "it's $me", NULL });
	g_autofree char *twice = tr_shell_join_new((const char *[]){ once, NULL });

	tr_secrets_add("it's $me");
	tr_secrets_add("$meadow");
	tr_secrets_add("first\nsecond");
	assert_shown(once, "| '[secret]'\n");
	assert_shown(twice, "| ''\\''[secret]'\\'''\n");
	assert_shown("<it's $meadow> second", "| <[secret]> [secret]\n");
	assert_shown("-----BEGIN EC PRIVATE KEY-----\nMHcC\n-----END EC PRIVATE KEY-----\nok",
		     "| -----BEGIN EC PRIVATE KEY-----[secret]\n| ok\n");
}

static void test_long_text_is_cut_but_not_through_a_secret(void)
{
	g_autoptr(GString) text = g_string_new(NULL);
	g_autofree char *log = NULL;

	tr_secrets_add("XYZXYZW");
	for (int i = 0; i < 100000; i++)
		g_string_append(text, "XYZXYZW ");
	log = logged_new(text->str, text->len);
	g_assert_cmpuint(strlen(log), <, 4200);
	g_assert_nonnull(strstr(log, " bytes left out]"));
	g_assert_null(strpbrk(log, "XYZW"));
}

static void *log_elsewhere(void *data)
{
	g_assert_false(tr_log_is_on());
	tr_log_set_board("other");
	tr_log("not mine");
	return NULL;
}

static void test_capture_and_board_belong_to_a_thread(void)
{
	g_autoptr(GString) log = g_string_new(NULL);

	tr_log_set_board("bench");
	tr_log_capture(log);
	g_thread_join(g_thread_new(NULL, log_elsewhere, NULL));
	tr_log("mine");
	tr_log_capture(NULL);
	tr_log_set_board(NULL);
	g_assert_cmpstr(strchr(log->str, ']'), ==, "] bench: mine\n");
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/log/text-cannot-move-the-cursor", test_text_cannot_move_the_cursor);
	g_test_add_func("/log/binary-data-is-only-counted", test_binary_data_is_only_counted);
	g_test_add_func("/log/secrets-are-hidden-however-quoted",
			test_secrets_are_hidden_however_quoted);
	g_test_add_func("/log/long-text-is-cut-but-not-through-a-secret",
			test_long_text_is_cut_but_not_through_a_secret);
	g_test_add_func("/log/capture-and-board-belong-to-a-thread",
			test_capture_and_board_belong_to_a_thread);
	return g_test_run();
}
