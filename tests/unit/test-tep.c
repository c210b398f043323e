/* SPDX-License-Identifier: MIT */
#include "trace/ftrace/tep.h"

#include <event-parse.h>
#include <glib.h>

#define HEAD                                                                   \
	"name: 9p_demo\nID: 7\nformat:\n"                                      \
	"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n" \
	"\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n" \
	"\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"

typedef struct tep_handle tep_handle;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tep_handle, tep_free)

static void test_fields_keep_their_names_and_kinds(void)
{
	g_autoptr(tep_handle) tep = tep_alloc();
	struct tep_event *event = ftrace_tep_add_fields(
		tep, HEAD "\tfield:char comm[TASK_COMM_LEN];\toffset:8;\tsize:16;\tsigned:0;\n"
			  "\tfield:__data_loc char[] path;\toffset:24;\tsize:4;\tsigned:0;\n"
			  "\tfield:pid_t pid;\toffset:28;\tsize:4;\tsigned:1;\n"
			  "\nprint fmt: \"%s\", ((((\n");

	g_assert_nonnull(event);
	g_assert_cmpstr(event->name, ==, "9p_demo");
	g_assert_true(tep_find_field(event, "comm")->flags & TEP_FIELD_IS_STRING);
	g_assert_true(tep_find_field(event, "path")->flags & TEP_FIELD_IS_STRING);
	g_assert_false(tep_find_field(event, "pid")->flags & TEP_FIELD_IS_STRING);
}

static void test_an_event_may_have_no_fields_of_its_own(void)
{
	g_autoptr(tep_handle) tep = tep_alloc();

	g_assert_nonnull(ftrace_tep_add_fields(tep, HEAD "\nprint fmt: \"\"\n"));
}

static void test_a_garbled_format_is_refused(void)
{
	static const char *const texts[] = {
		"",
		HEAD "\tfield:char name[",
		HEAD "\tfield:;\toffset:8;\tsize:4;\n",
		HEAD "\tfield:int far;\toffset:4000000000;\tsize:4;\tsigned:0;\n",
	};
	g_autoptr(tep_handle) tep = tep_alloc();

	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
		g_assert_null(ftrace_tep_add_fields(tep, texts[i]));
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/tep/fields-keep-their-names-and-kinds",
			test_fields_keep_their_names_and_kinds);
	g_test_add_func("/tep/an-event-may-have-no-fields-of-its-own",
			test_an_event_may_have_no_fields_of_its_own);
	g_test_add_func("/tep/a-garbled-format-is-refused", test_a_garbled_format_is_refused);
	return g_test_run();
}
