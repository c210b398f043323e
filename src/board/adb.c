/* "adb:SERIAL": a device that the host's adb program reaches, by USB or as HOST:PORT. */
#include "base/text.h"
#include "board/provider.h"

#include <string.h>

#define PREFIX "adb:"

static bool matches(const char *board_name)
{
	return g_str_has_prefix(board_name, PREFIX);
}

/* The old shell protocol mixes stderr into stdout, changes bytes and loses the exit status. */
static bool check_device(char *serial, const struct tr_wait *wait, GError **error)
{
	const char *const argv[] = { "adb", "-s", serial, "features", NULL };
	g_auto(tr_output) output = { 0 };

	if (!tr_process_run(argv, &output, wait, error))
		return false;
	if (!tr_output_check(&output, TR_ERROR_UNREACHABLE, "adb", error))
		return tr_remedy(error, "adb devices shows the devices and their state");
	if (!strstr(output.out->str, "shell_v2"))
		return tr_fail(error, TR_ERROR_UNREACHABLE,
			       "the adbd of %s lacks shell_v2, which came with Android 7", serial);
	return true;
}

static bool reach(void *serial, const struct tr_wait *wait, GError **error)
{
	const char *const argv[] = { "adb", "connect", serial, NULL };
	g_auto(tr_output) output = { 0 };
	g_autofree char *said = NULL;

	if (!strchr(serial, ':'))
		return check_device(serial, wait, error);
	if (check_device(serial, wait, NULL))
		return true;
	if (!tr_process_run(argv, &output, wait, error) ||
	    !tr_output_check(&output, TR_ERROR_UNREACHABLE, "adb connect", error))
		return false;
	/* adb connect exits with 0 whatever happens. */
	if (strstr(output.out->str, "connected to"))
		return check_device(serial, wait, error);

	said = tr_text_printable_new(g_strstrip(output.out->str));
	return tr_fail(error, TR_ERROR_UNREACHABLE, "adb: %s", said);
}

static bool acquire(const char *board_name, const struct tr_board_options *options,
		    struct tr_target *target, void **lease, const struct tr_observer *observer,
		    const struct tr_wait *wait, GError **error)
{
	g_autofree char *serial = g_strdup(board_name + strlen(PREFIX));
	g_autofree char *program = g_find_program_in_path("adb");

	if (!*serial || *serial == '-') {
		tr_fail(error, TR_ERROR_USAGE, "'%s' names no device", board_name);
		return tr_remedy(error, "write adb:SERIAL, with a serial that adb devices shows");
	}
	if (!program) {
		tr_fail(error, TR_ERROR_UNREACHABLE, "%s needs the adb program", board_name);
		return tr_remedy(error, "install adb, or Android's platform tools");
	}
	if (!reach(serial, wait, error))
		return false;

	target->argv = g_strdupv((char *[]){ "adb", "-s", serial, "shell", "-T", "--", NULL });
	target->terminal_argv =
		g_strdupv((char *[]){ "adb", "-s", serial, "shell", "-t", "--", NULL });
	*lease = g_steal_pointer(&serial);
	return true;
}

const struct tr_provider tr_provider_adb = {
	.name = "adb",
	.matches = matches,
	.acquire = acquire,
	.release = g_free,
	.revive = reach,
};
