#include "base/digest.h"
#include "base/file.h"
#include "base/json-file.h"
#include "base/params.h"
#include "base/suggest.h"
#include "base/text.h"
#include "base/units.h"
#include "trace/ftrace/stats.h"
#include "trace/loss.h"

#include <string.h>

static const struct tr_param table[] = {
	{ .name = "buffer_size", .type = TR_TYPE_SIZE },
	{ .name = "events", .flags = TR_PARAM_COMMAS },
	{ .name = "count", .type = TR_TYPE_INT, .min = 1, .max = 9 },
	{ .name = "mode", .type = TR_TYPE_CHOICE, .choices = (const char *[]){ "a-b", NULL } },
	{ 0 },
};

/* The checked document as text, or the error's message. */
static char *check(const char *text)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(json_object) given = tr_json_file_parse("f", text, &error);
	g_autoptr(json_object) checked = given ? tr_params_check(table, given, &error) : NULL;

	return g_strdup(checked ? tr_json_get_text(checked, false) : error->message);
}

static void test_files_as_people_write_them(void)
{
	static const char *const cases[][2] = {
		{ "# a\n{ /* b */ \"Buffer-Size\": \"4M\", // c\n \"events\": \"a, b#\", }",
		  "{\"buffer_size\":\"4M\",\"events\":[\"a\",\"b#\"]}" },
		{ "{\"count\": \"3\", \"MODE\": \"A_B\"}", "{\"count\":3,\"mode\":\"a-b\"}" },
		{ "{\n\n\"evnts\": []}", "f:3: unknown key 'evnts'; did you mean events?" },
		{ "{\"count\": 1,\n\"count\": 2}", "f:2: the key \"count\" is given twice" },
		{ "{\"count\": 1,\n\"Count\": 2}", "f:2: Count: the key is given twice" },
		{ "{\n\"count\": 10}", "f:2: count: '10' is not between 1 and 9" },
		{ "{\"count\": 1\n\"mode\": 2}", "f:2: object value separator ',' expected" },
		{ "{} {}", "f:1: unexpected character" },
		{ "[]", "f:1: the file must hold one JSON object, between { and }" },
		{ "[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[", "f:1: nested deeper than 32 levels" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *got = check(cases[i][0]);

		g_assert_cmpstr(got, ==, cases[i][1]);
	}
}

static void test_encodings(void)
{
	g_autofree char *bom = tr_text_decode("\xef\xbb\xbfx\r\ny\r", 8);
	g_autofree char *wide = tr_text_decode("\xff\xfex\0\r\0\n\0", 8);
	g_autofree char *latin = tr_text_decode("x\xb5", 2);

	g_assert_cmpstr(bom, ==, "x\ny\n");
	g_assert_cmpstr(wide, ==, "x\n");
	g_assert_cmpstr(latin, ==, "xµ");
	g_assert_null(tr_text_decode("ab\0c", 4));
}

static int64_t duration(const char *text)
{
	int64_t ns;

	return tr_duration_parse(text, &ns, NULL) ? ns : -1;
}

static void test_units(void)
{
	uint64_t bytes = 0;

	g_assert_cmpint(duration("5 Sec"), ==, 5000000000);
	g_assert_cmpint(duration("1m30s"), ==, 90000000000);
	g_assert_cmpint(duration("1.5µs"), ==, 1500);
	g_assert_cmpint(duration("1766657906.123456789"), ==, 1766657906123456789);
	g_assert_cmpint(duration("1m30"), ==, -1);
	g_assert_cmpint(duration("-1s"), ==, -1);
	g_assert_cmpint(duration("1,5s"), ==, -1);
	g_assert_cmpint(duration("99999999999d"), ==, -1);
	g_assert_true(tr_size_parse("4096k", &bytes, NULL));
	g_assert_cmpuint(bytes, ==, 4 << 20);
	g_assert_false(tr_size_parse("4096", &bytes, NULL));
	g_assert_true(g_str_equal(tr_duration_text(999600).s, "1.00 ms"));
}

static void test_text_stays_text(void)
{
	g_autofree char *shown = tr_text_printable_new("a\033[2J\xff\xc2\x9bé");
	g_autofree char *line =
		tr_shell_join_new((const char *[]){ "a", "$(b)", "it's", "", NULL });

	g_assert_cmpstr(shown, ==, "a\\x1b[2J\\xff\\xc2\\x9bé");
	g_assert_cmpstr(line, ==, "a '$(b)' 'it'\\''s' ''");
	g_assert_true(tr_path_is_contained("ctf/kernel/metadata"));
	g_assert_false(tr_path_is_contained("ctf/../../x"));
	g_assert_false(tr_path_is_contained("/etc/passwd"));
}

static void test_near_names(void)
{
	const char *names[] = { "irq:softirq_entry", "sched:sched_switch" };
	g_autofree char *near = tr_suggest_new("sched_swich", names, 2);
	g_autofree char *none = tr_suggest_new("zebra", names, 2);

	g_assert_cmpstr(near, ==, "; did you mean sched:sched_switch?");
	g_assert_cmpstr(none, ==, "");
}

static void test_sha256(void)
{
	struct tr_digest digest = tr_digest_of("abc", 3);

	g_assert_cmpstr(digest.hex, ==,
			"ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

static void test_loss_is_never_a_guessed_zero(void)
{
	g_auto(tr_loss) loss = { 0 };
	g_autoptr(json_object) unknown = tr_loss_to_json(&loss);

	g_assert_cmpstr(tr_json_get_string(unknown, "status", NULL), ==, "unknown");
	g_assert_null(tr_json_get(unknown, "events"));
	g_assert_true(tr_loss_add_ftrace_stats(
		&loss, 1, "entries: 1\noverrun: 20\ncommit overrun: 300\ndropped events: 0\n"));
	g_assert_cmpint(tr_loss_events(&loss), ==, 321);
	g_assert_cmpuint(tr_loss_count_details(&loss), ==, 3);
}

static void test_cancel_ends_a_wait(void)
{
	g_autoptr(tr_cancel) cancel = tr_cancel_new();
	g_autoptr(GError) error = NULL;

	tr_cancel_set(cancel);
	g_assert_false(tr_wait_sleep(&(struct tr_wait){ .cancel = cancel }, 1000000, &error));
	g_assert_error(error, TR_ERROR, TR_ERROR_CANCELLED);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/base/files-as-people-write-them", test_files_as_people_write_them);
	g_test_add_func("/base/encodings", test_encodings);
	g_test_add_func("/base/units", test_units);
	g_test_add_func("/base/text-stays-text", test_text_stays_text);
	g_test_add_func("/base/near-names", test_near_names);
	g_test_add_func("/base/sha256", test_sha256);
	g_test_add_func("/base/loss-is-never-a-guessed-zero", test_loss_is_never_a_guessed_zero);
	g_test_add_func("/base/cancel-ends-a-wait", test_cancel_ends_a_wait);
	return g_test_run();
}
