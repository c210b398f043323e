/* SPDX-License-Identifier: MIT */
#include "board/dump.h"
#include "board/library.h"
#include "board/script.h"

#include <inttypes.h>
#include <string.h>

static void test_numbers_of_every_size_keep_their_value(void)
{
	g_autofree char *script = tr_script_new("%d %u %zu %" PRId64 " %.1f %03x %s 5%%", -1,
						4000000000u, (size_t)7, INT64_MIN, 0.5, 255, "end");

	g_assert_cmpstr(script, ==, "-1 4000000000 7 -9223372036854775808 0.5 0ff end 5%");
}

static void test_text_is_quoted_whatever_its_conversion(void)
{
	g_autofree char *script = tr_script_new("%s %.*s %c %s", "a b", 3, "c;def", '*', "");

	g_assert_cmpstr(script, ==, "'a b' 'c;d' '*' ''");
}

static void test_a_dump_has_lines_and_then_files_under_headings(void)
{
	g_autoptr(GHashTable) files = tr_dump_parse("\nkey:==> x <==\n==> a <==\n1\n\nb:2\n\n"
						    "==> empty <==\n\n==> c d <==\n3\n\n==> cut");

	g_assert_cmpuint(g_hash_table_size(files), ==, 3);
	g_assert_cmpstr(tr_dump_get(files, "key"), ==, "==> x <==\n");
	g_assert_cmpstr(tr_dump_get(files, "a"), ==, "1\n\nb:2\n");
	g_assert_cmpstr(tr_dump_get(files, "c d"), ==, "3\n");
}

static void test_a_shell_gets_each_function_that_it_needs_once(void)
{
	g_autoptr(GString) text = g_string_new(NULL);
	tr_library *library = tr_library_new();
	size_t length;

	tr_library_add(library, "src/board/mounts.sh");
	tr_library_append_named(library, "x=$(tr_release_tracefs)", text);
	g_assert_nonnull(strstr(text->str, "tr_find_mount() {\n"));
	g_assert_null(strstr(text->str, "tr_hold_tracefs"));
	length = text->len;

	tr_library_append_named(library, "tr_find_mount; tr_hold", text);
	g_assert_cmpuint(text->len, ==, length);
	tr_library_reset(library);
	tr_library_append_named(library, "tr_release_tracefs", text);
	g_assert_cmpuint(text->len, ==, 2 * length);
	tr_library_free(library);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/script/numbers-of-every-size-keep-their-value",
			test_numbers_of_every_size_keep_their_value);
	g_test_add_func("/script/text-is-quoted-whatever-its-conversion",
			test_text_is_quoted_whatever_its_conversion);
	g_test_add_func("/script/a-dump-has-lines-and-then-files-under-headings",
			test_a_dump_has_lines_and_then_files_under_headings);
	g_test_add_func("/script/a-shell-gets-each-function-that-it-needs-once",
			test_a_shell_gets_each_function_that_it_needs_once);
	return g_test_run();
}
