/* SPDX-License-Identifier: MIT */
#include "base/child.h"
#include "base/file.h"

#include <signal.h>
#include <sys/mman.h>

/* What the script writes to descriptor 3. */
static char *output_new(const char *script)
{
	g_auto(tr_fd) out = memfd_create("out", MFD_CLOEXEC);
	const struct tr_child child = {
		.argv = (const char *const[]){ "sh", "-c", script, NULL },
		.variables = (const char *const[]){ "WORD=a=b", NULL },
		.dir = "/dev",
		.fds = (const int[]){ TR_CHILD_NULL, TR_CHILD_NULL, TR_CHILD_NULL, out },
		.n_fds = 4,
	};
	pid_t pid = tr_child_start(&child, TR_ERROR_FAILED, NULL);
	char text[256] = "";

	g_assert_cmpint(pid, >, 0);
	tr_child_wait(pid);
	g_assert_cmpint(pread(out, text, sizeof(text) - 1, 0), >=, 0);
	return g_strdup(text);
}

static void test_it_gets_its_folder_variables_and_descriptors(void)
{
	g_autofree char *said = output_new("echo $PWD $WORD $(readlink /proc/$$/fd/0) >&3");

	g_assert_cmpstr(said, ==, "/dev a=b /dev/null\n");
}

static void test_it_inherits_no_descriptor_or_ignored_signal(void)
{
	g_auto(tr_fd) ours = dup2(STDIN_FILENO, 9);
	g_autofree char *said = NULL;

	g_assert_cmpint(ours, ==, 9);
	(void)signal(SIGUSR1, SIG_IGN);
	said = output_new("[ -e /proc/$$/fd/9 ] || echo closed >&3; kill -USR1 $$; echo alive >&3");
	g_assert_cmpstr(said, ==, "closed\n");
}

static void test_a_missing_program_is_an_error(void)
{
	const struct tr_child child = { .argv = (const char *const[]){ "/no/such/program", NULL } };
	g_autoptr(GError) error = NULL;

	g_assert_cmpint(tr_child_start(&child, TR_ERROR_IO, &error), ==, -1);
	g_assert_error(error, TR_ERROR, TR_ERROR_IO);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/child/gets-its-folder-variables-and-descriptors",
			test_it_gets_its_folder_variables_and_descriptors);
	g_test_add_func("/child/inherits-no-descriptor-or-ignored-signal",
			test_it_inherits_no_descriptor_or_ignored_signal);
	g_test_add_func("/child/missing-program-is-an-error", test_a_missing_program_is_an_error);
	return g_test_run();
}
