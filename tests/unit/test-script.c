/* SPDX-License-Identifier: MIT */
#include "board/script.h"

#include <inttypes.h>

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

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/script/numbers-of-every-size-keep-their-value",
			test_numbers_of_every_size_keep_their_value);
	g_test_add_func("/script/text-is-quoted-whatever-its-conversion",
			test_text_is_quoted_whatever_its_conversion);
	return g_test_run();
}
