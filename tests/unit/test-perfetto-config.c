#include "record/perfetto/config.h"

#include <string.h>

static void assert_prints(const char *text, const char *expected)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(tr_pfc_node) config = tr_pfc_parse("c", text, strlen(text), &error);
	g_autoptr(GString) printed = NULL;

	g_assert_no_error(error);
	printed = tr_pfc_print(config, NULL);
	g_assert_cmpstr(printed->str, ==, expected);
}

static void assert_refused(const char *text, const char *expected)
{
	g_autoptr(GError) error = NULL;

	g_assert_null(tr_pfc_parse("c", text, strlen(text), &error));
	g_assert_error(error, TR_ERROR, TR_ERROR_USAGE);
	g_assert_cmpstr(error->message, ==, expected);
}

static void test_lenient_forms_become_strict(void)
{
	assert_prints("a: <b: 0x10, c: True>; a{d:E} // f\n# g",
		      "a {\n  b: 16\n  c: true\n}\na {\n  d: E\n}\n");
	assert_prints("a: [1, -2.5] b: [] [x.y] { }", "a: 1\na: -2.5\n[x.y] {\n}\n");
	assert_prints("s: 'a\"' \"#\\x41\\n\\101\"", "s: \"a\\\"#A\\012A\"\n");
	assert_prints("Duration_MS: E [x.Y]: 1", "duration_ms: E\n[x.Y]: 1\n");
	assert_prints("```textproto\n\u00a0a: 1\n```\n", "a: 1\n");
}

static void test_a_here_document_is_unwrapped(void)
{
	assert_prints("cat <<-'END' | adb shell perfetto -c -\n\ta: 1\n\tEND\nls }", "a: 1\n");
	assert_prints("adb shell \"perfetto\" \\\n<<EOF\na: 1", "a: 1\n");
	assert_prints("a: \"<<b\" # <<c\nd: 1", "a: \"<<b\"\nd: 1\n");
}

static void test_errors_name_the_line(void)
{
	assert_refused("x <<EOF\n\na {\n b: 1\nEOF", "c:3: 'a' is never closed");
	assert_refused("a: 1\n}", "c:2: expected the name of a field at '}'");
	assert_refused("\na: \"b\nc\"", "c:2: the string has no closing quote");
	assert_refused("a: [1 2]", "c:1: expected ',' or ']' at '2]'");
	assert_refused("a: \u201cb\u201d",
		       "c:1: expected a value (a string needs straight quotes) at '\u201cb\u201d'");
	assert_refused("\x0a\x03\x08", "c is neither text nor a whole binary TraceConfig");
}

static void test_nesting_is_limited(void)
{
	g_autoptr(GString) text = g_string_new(NULL);

	for (int i = 0; i < 100000; i++)
		g_string_append(text, "a{");
	assert_refused(text->str, "c:1: messages are nested more than 32 deep");
}

static void test_binary_keeps_unknown_fields(void)
{
	assert_prints("\x0a\x05\x08\x80\x08\x28\x01\xb2\x01\x02hi",
		      "\x0a\x05\x08\x80\x08\x28\x01\xb2\x01\x02hi");
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/perfetto-config/lenient", test_lenient_forms_become_strict);
	g_test_add_func("/perfetto-config/here-document", test_a_here_document_is_unwrapped);
	g_test_add_func("/perfetto-config/errors", test_errors_name_the_line);
	g_test_add_func("/perfetto-config/nesting", test_nesting_is_limited);
	g_test_add_func("/perfetto-config/binary", test_binary_keeps_unknown_fields);
	return g_test_run();
}
