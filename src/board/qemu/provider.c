/* The provider of the emulated boards. Its lease is a tr_machine. */
#include "board/provider.h"

#include "base/embedded.h"
#include "base/file.h"
#include "base/text.h"
#include "board/qemu/cache.h"
#include "board/qemu/machine.h"

#define MAX_ADDON_BYTES (256 << 20)

static const struct tr_built_in boards[] = {
	{ "qemu-arm64", "emulated; every recorder" },
	{ "qemu-armhf", "emulated; 32-bit, busybox alone" },
	{ "qemu-rt", "emulated; PREEMPT_RT, with the timerlat and osnoise tracers" },
	{ 0 },
};

static bool matches(const char *board_name)
{
	return tr_qemu_kind_find(board_name, NULL);
}

static bool acquire(const char *board_name, const struct tr_board_options *options,
		    struct tr_target *target, void **lease, const struct tr_observer *observer,
		    const struct tr_wait *wait, GError **error)
{
	const struct tr_qemu_kind *kind = tr_qemu_kind_find(board_name, error);
	tr_machine *machine = kind ? tr_machine_open(kind, NULL, observer, wait, error) : NULL;

	if (!machine)
		return false;

	target->host = g_strdup(TR_MACHINE_HOST);
	target->port = tr_machine_get_port(machine, TR_QEMU_PORT_DROPBEAR);
	target->user = g_strdup(TR_MACHINE_USER);
	target->identity = tr_machine_path_new(machine, TR_MACHINE_KEY);
	target->known_hosts = tr_machine_path_new(machine, TR_MACHINE_KNOWN_HOSTS);
	target->own_config = true;
	*lease = machine;
	return true;
}

static void release(void *lease)
{
	tr_machine_free(lease);
}

/* Runs install.sh on the board. What it prints last is its verdict. */
static bool run_installer(tr_link *link, const char *action, const char *addon, GBytes *input,
			  struct tr_output *output, const struct tr_wait *wait, GError **error)
{
	const char *script = tr_embedded_get("src/board/qemu/install.sh");
	const char *argv[] = { "sh", "-c", script, "install.sh", action, addon, NULL };
	g_autofree char *command = tr_shell_join_new(argv);

	return tr_link_run(link, command, input, output, wait, error);
}

static bool is_installed(const struct tr_output *output)
{
	return g_str_has_suffix(output->out->str, "installed\n");
}

static bool install(const tr_machine *machine, tr_link *link, const char *addon,
		    const struct tr_observer *observer, const struct tr_wait *wait, GError **error)
{
	const struct tr_qemu_kind *kind = tr_machine_get_kind(machine);
	g_autofree char *image_link = tr_machine_path_new(machine, TR_MACHINE_IMAGE);
	g_autofree char *image = g_file_read_link(image_link, error);
	g_autofree char *folder =
		image ? tr_qemu_cache_addon_new(kind, image, addon, observer, wait, error) : NULL;

	if (!folder)
		return false;

	g_autofree char *path = g_build_filename(folder, "files.tar", NULL);
	g_autoptr(GBytes) archive = tr_file_read(path, MAX_ADDON_BYTES, error);
	g_auto(tr_output) output = { 0 };

	tr_notify(observer, TR_NOTICE_INFO, "adding %s to %s", addon, kind->name);
	if (!archive || !run_installer(link, "install", addon, archive, &output, wait, error))
		return false;
	if (is_installed(&output))
		return true;

	g_autofree char *reason = tr_text_printable_new(g_strstrip(output.err->str));

	tr_fail(error, TR_ERROR_FAILED, "%s does not work on %s: %s", addon, kind->name, reason);
	return tr_remedy(error, "delete %s to build it again", folder);
}

/* Only the board knows what it has: a reboot takes the add-ons away. */
static bool provide(void *lease, tr_link *link, const char *addon,
		    const struct tr_observer *observer, const struct tr_wait *wait, GError **error)
{
	const tr_machine *machine = lease;

	if (!tr_machine_get_kind(machine)->addons || !g_strv_contains(tr_qemu_addons, addon))
		return true;

	g_autofree char *lock_name = g_strconcat("adding-", addon, NULL);
	g_autofree char *lock_path = tr_machine_path_new(machine, lock_name);
	g_auto(tr_fd) lock = tr_file_lock(lock_path, wait, error);
	g_auto(tr_output) output = { 0 };

	if (lock < 0 || !run_installer(link, "ask", addon, NULL, &output, wait, error))
		return false;
	return is_installed(&output) || install(machine, link, addon, observer, wait, error);
}

const struct tr_provider tr_provider_qemu = {
	.name = "qemu",
	.boards = boards,
	.matches = matches,
	.acquire = acquire,
	.release = release,
	.provide = provide,
};
