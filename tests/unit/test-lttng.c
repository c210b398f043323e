#include "record/lttng/filter.h"
#include "record/lttng/mi.h"

#include <string.h>

static const char metadata[] =
	"event {\n\tname = \"sched_switch\";\n\tid = 9;\n\tfields := struct {\n"
	"\t\tinteger { size = 8; encoding = UTF8; base = 10; } _next_comm[16];\n"
	"\t\tinteger { size = 32; encoding = none; base = 10; } _next_tid;\n"
	"\t\tenum : integer { size = 32; } {\n\t\t\t\"a\" = 0,\n\t\t} _state;\n"
	"\t\tinteger { size = 32; } __data_length;\n"
	"\t\tinteger { size = 8; encoding = none; } _data[ __data_length ];\n"
	"\t\tstring _path;\n"
	"\t};\n};\n\n"
	"event {\n\tname = \"other\";\n\tfields := struct {\n\t\tstring _elsewhere;\n\t};\n};\n";

static char *translate(const char *expression, GError **error)
{
	g_autoptr(GHashTable) fields = tr_lttng_fields_from_metadata(metadata, "sched_switch");

	return tr_lttng_filter_new(expression, fields, true, error);
}

static void test_filters_are_put_in_lttng_s_words(void)
{
	static const char *const cases[][2] = {
		{ "next_pid == 1 && state != -2", "next_tid == 1 && state != -2" },
		{ "next_comm ~ 'kworker*'", "next_comm == \"kworker*\"" },
		{ "common_pid>0x10||comm==\"a\"", "$ctx.vtid>0x10||$ctx.procname==\"a\"" },
		{ "path == \"next_pid ~ \\\" )\"", "path == \"next_pid ~ \\\" )\"" },
		{ "(state & ~1) == 0 && data[0] == 1", "(state & ~1) == 0 && data[0] == 1" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(GError) error = NULL;
		g_autofree char *filter = translate(cases[i][0], &error);

		g_assert_no_error(error);
		g_assert_cmpstr(filter, ==, cases[i][1]);
	}
}

static void test_filters_that_would_record_nothing_are_refused(void)
{
	static const char *const cases[][2] = {
		{ "state == 1 && next_tdi == 1", "did you mean next_tid" },
		{ "1 && elsewhere", "\n  1 && elsewhere\n       ^" },
		{ "next_comm == bash", "no field 'bash'" },
		{ "next_comm == -1", "text is compared with a number" },
		{ "\"1\" != next_tid", "text is compared with a number" },
		{ "$ctx.nosuch == 1", "no such context" },
		{ "$ == 1", "no such context" },
		{ "path == \"open", "has no end" },
		{ "path == 'a\" || \"'", "needs a backslash" },
		{ "state) || (1", "closes nothing" },
		{ "next_comm ~ \"cpu[01]\"", "only wildcard is *" },
		{ "(state", "not closed" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(GError) error = NULL;
		g_autofree char *filter = translate(cases[i][0], &error);

		g_assert_null(filter);
		g_assert_error(error, TR_ERROR, TR_ERROR_REFUSED);
		if (!strstr(error->message, cases[i][1]))
			g_error("%s: %s", cases[i][0], error->message);
	}
}

static void test_xml_is_found_among_warnings(void)
{
	g_autoptr(tr_mi) root = tr_mi_parse(
		"Warning: x\n<?xml?><command a='b'><e><name>a&amp;\xff</name></e><f><e/></f></command>\nbye",
		NULL);
	g_autoptr(GPtrArray) found = tr_mi_find_all(root, "e");

	g_assert_cmpuint(found->len, ==, 2);
	g_assert_cmpstr(tr_mi_get_text(found->pdata[0], "name"), ==, "a&\uFFFD");
	g_assert_cmpstr(tr_mi_get_text(found->pdata[1], "name"), ==, "");
}

static void test_bad_xml_is_an_error(void)
{
	g_autoptr(GString) deep = g_string_new("<command>");

	for (int i = 0; i < 200000; i++)
		g_string_append(deep, i < 100000 ? "<a>" : "</a>");
	g_string_append(deep, "</command>");

	const char *const cases[] = { "", "<command><a>", "<command><a></command>", deep->str };

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(GError) error = NULL;
		g_autoptr(tr_mi) root = tr_mi_parse(cases[i], &error);

		g_assert_null(root);
		g_assert_error(error, TR_ERROR, TR_ERROR_RECORD);
	}
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/lttng/filter/translated", test_filters_are_put_in_lttng_s_words);
	g_test_add_func("/lttng/filter/refused",
			test_filters_that_would_record_nothing_are_refused);
	g_test_add_func("/lttng/xml/found", test_xml_is_found_among_warnings);
	g_test_add_func("/lttng/xml/bad", test_bad_xml_is_an_error);
	return g_test_run();
}
