/* "local": the machine that tracerec runs on. */
#include "board/provider.h"

static bool matches(const char *board_name)
{
	return g_str_equal(board_name, "local");
}

static bool acquire(const char *board_name, const struct tr_board_options *options,
		    struct tr_target *target, void **lease, const struct tr_observer *observer,
		    const struct tr_wait *wait, GError **error)
{
	target->argv = g_strdupv((char *[]){ "sh", "-c", NULL });
	return true;
}

const struct tr_provider tr_provider_local = {
	.name = "local",
	.matches = matches,
	.acquire = acquire,
};
