/* board up, down and ssh-config: the emulated boards. */
#include "api/op.h"

#include "board/inventory.h"
#include "board/qemu/machine.h"
#include "board/qemu/monitor.h"
#include "service/context.h"

#include <string.h>

/* The 32-bit kernel cuts its command line at 1024 bytes, and boot.sh needs some of them. */
#define MAX_KERNEL_ARGS_BYTES 800

#define BOARD_PARAM                                                                \
	{                                                                          \
		.name = "board", .type = TR_TYPE_STRING,                           \
		.flags = TR_PARAM_REQUIRED | TR_PARAM_POSITIONAL | TR_PARAM_BOARD, \
		.metavar = "BOARD", .help = "qemu-arm64, qemu-armhf or qemu-rt"    \
	}

static const struct tr_qemu_kind *get_kind(const struct tr_call *call, GError **error)
{
	return tr_qemu_kind_find(tr_json_get_string(call->params, "board", ""), error);
}

/* In ssh_config's quoting, where % would start a token. */
static void append_path(GString *text, const char *keyword, const tr_machine *machine,
			const char *name)
{
	g_autofree char *path = tr_machine_path_new(machine, name);

	g_string_append_printf(text, "\t%s \"", keyword);
	for (const char *c = path; *c; c++) {
		if (*c == '"' || *c == '\\')
			g_string_append_c(text, '\\');
		else if (*c == '%')
			g_string_append_c(text, '%');
		g_string_append_c(text, *c);
	}
	g_string_append(text, "\"\n");
}

static void append_host(GString *text, const tr_machine *machine, const char *suffix,
			int guest_port)
{
	g_string_append_printf(text, "Host %s%s\n", tr_machine_get_kind(machine)->name, suffix);
	g_string_append(text, "\tHostName " TR_MACHINE_HOST "\n\tUser " TR_MACHINE_USER "\n");
	g_string_append_printf(text, "\tPort %d\n", tr_machine_get_port(machine, guest_port));
	append_path(text, "IdentityFile", machine, TR_MACHINE_KEY);
	append_path(text, "UserKnownHostsFile", machine, TR_MACHINE_KNOWN_HOSTS);
	/* The post-quantum key exchanges are slow on an emulated CPU. */
	g_string_append(text, "\tIdentitiesOnly yes\n\tKexAlgorithms curve25519-sha256\n");
}

static void set_path(json_object *result, const char *key, const tr_machine *machine,
		     const char *name)
{
	g_autofree char *path = tr_machine_path_new(machine, name);

	tr_json_set_string(result, key, path);
}

static json_object *result_new(const struct tr_qemu_kind *kind, const char *state)
{
	json_object *result = tr_json_document_new("emulated-board/1");

	tr_json_set_string(result, "board", kind->name);
	tr_json_set_string(result, "state", state);
	return result;
}

static json_object *describe(const tr_machine *machine)
{
	const struct tr_qemu_kind *kind = tr_machine_get_kind(machine);
	json_object *result = result_new(kind, "up");
	g_autoptr(GString) config = g_string_new(NULL);

	tr_json_set_int(result, "pid", tr_machine_get_pid(machine));
	tr_json_set_string(result, "host", TR_MACHINE_HOST);
	tr_json_set_int(result, "port", tr_machine_get_port(machine, TR_QEMU_PORT_DROPBEAR));
	tr_json_set_string(result, "user", TR_MACHINE_USER);
	set_path(result, "key", machine, TR_MACHINE_KEY);
	set_path(result, "known_hosts", machine, TR_MACHINE_KNOWN_HOSTS);
	set_path(result, "monitor", machine, TR_QEMU_MONITOR);
	set_path(result, "console", machine, TR_MACHINE_CONSOLE);

	json_object *ports = tr_json_set_array(result, "ports");

	for (size_t i = 0; i < TR_QEMU_PORT_COUNT; i++) {
		json_object *port = tr_json_push_object(ports);

		tr_json_set_int(port, "guest", tr_qemu_guest_ports[i]);
		tr_json_set_int(port, "host", tr_machine_get_port(machine, tr_qemu_guest_ports[i]));
	}

	append_host(config, machine, "", TR_QEMU_PORT_DROPBEAR);
	if (kind->openssh)
		append_host(config, machine, "-openssh", TR_QEMU_PORT_OPENSSH);
	tr_json_set_string(result, "ssh_config", config->str);
	return result;
}

static bool add_all(struct tr_call *call, const char *name, GStrv addons, GError **error)
{
	g_autoptr(tr_board) board = tr_board_open(name, NULL, call->observer, &call->wait, error);

	for (; board && *addons; addons++) {
		if (!tr_board_provide(board, *addons, call->observer, &call->wait, error))
			return false;
	}
	return board;
}

static json_object *run_up(struct tr_call *call, GError **error)
{
	const struct tr_qemu_kind *kind = get_kind(call, error);
	g_auto(GStrv) addons = tr_json_get_strv_new(call->params, "with");
	const char *args = tr_json_get_string(call->params, "kernel_args", NULL);

	if (!kind)
		return NULL;
	if (args && strlen(args) > MAX_KERNEL_ARGS_BYTES) {
		tr_fail(error, TR_ERROR_USAGE, "--kernel-args is longer than the limit of %d bytes",
			MAX_KERNEL_ARGS_BYTES);
		return NULL;
	}
	if (*addons && !kind->addons) {
		tr_fail(error, TR_ERROR_USAGE, "%s is a bare board and takes no add-ons",
			kind->name);
		tr_remedy(error, "use qemu-arm64 for %s", *addons);
		return NULL;
	}

	tr_inventory_withhold_passwords();

	g_autoptr(tr_machine) machine =
		tr_machine_open(kind, args, call->observer, &call->wait, error);

	if (!machine || (*addons && !add_all(call, kind->name, addons, error)) ||
	    !tr_machine_keep(machine, error))
		return NULL;
	return describe(machine);
}

static void print_up(const struct tr_call *call, json_object *result)
{
	const char *name = tr_json_get_string(result, "board", "");

	fprintf(call->out, "%s is up at " TR_MACHINE_USER "@" TR_MACHINE_HOST ":%d\n", name,
		(int)tr_json_get_int(result, "port", 0));
	fprintf(call->out, "Stop it with: tracerec board down %s\n", name);
}

static const struct tr_param up_params[] = {
	BOARD_PARAM,
	{ .name = "with",
	  .type = TR_TYPE_CHOICE,
	  .flags = TR_PARAM_LIST | TR_PARAM_COMMAS,
	  .choices = tr_qemu_addons,
	  .metavar = "ADDON",
	  .help = "Add this to qemu-arm64 now, and not at its first use" },
	{ .name = "kernel_args",
	  .type = TR_TYPE_STRING,
	  .metavar = "'ARG...'",
	  .help = "Add these to the kernel's command line" },
	{ 0 },
};

const struct tr_op tr_op_board_up = {
	.name = "board.up",
	.command = "board up",
	.summary = "boot an emulated board and keep it running",
	.description =
		"The first use builds the board from Debian packages. Other commands boot a "
		"board that is down and stop it afterwards; this one keeps it until 'board down'.",
	.examples = "tracerec board up qemu-arm64\n"
		    "tracerec board up qemu-arm64 --with lttng,perfetto\n"
		    "tracerec board up qemu-arm64 --kernel-args 'trace_event=initcall:*'",
	.params = up_params,
	.result_schema = "emulated-board",
	.flags = TR_OP_CHANGES,
	.run = run_up,
	.print = print_up,
};

static json_object *run_down(struct tr_call *call, GError **error)
{
	const struct tr_qemu_kind *kind = get_kind(call, error);
	bool force = tr_json_get_bool(call->params, "force", false);
	bool was_up;

	if (!kind)
		return NULL;
	tr_call_release_board(call, kind->name);
	if (!tr_machine_stop(kind, force, &was_up, &call->wait, error))
		return NULL;

	json_object *result = result_new(kind, "down");

	tr_json_set_bool(result, "was_up", was_up);
	return result;
}

static void print_down(const struct tr_call *call, json_object *result)
{
	fprintf(call->out, "%s %s down\n", tr_json_get_string(result, "board", ""),
		tr_json_get_bool(result, "was_up", false) ? "is" : "was already");
}

static const struct tr_param down_params[] = {
	BOARD_PARAM,
	{ .name = "force", .type = TR_TYPE_BOOL, .help = "Stop it even while it is in use" },
	{ 0 },
};

const struct tr_op tr_op_board_down = {
	.name = "board.down",
	.command = "board down",
	.summary = "stop an emulated board",
	.description = "The board has no disk, so all its files are lost.",
	.examples = "tracerec board down qemu-arm64",
	.params = down_params,
	.result_schema = "emulated-board",
	.flags = TR_OP_CHANGES,
	.run = run_down,
	.print = print_down,
};

static json_object *run_ssh_config(struct tr_call *call, GError **error)
{
	const struct tr_qemu_kind *kind = get_kind(call, error);
	g_autoptr(tr_machine) machine =
		kind ? tr_machine_open_running(kind, &call->wait, error) : NULL;

	return machine ? describe(machine) : NULL;
}

static void print_ssh_config(const struct tr_call *call, json_object *result)
{
	fputs(tr_json_get_string(result, "ssh_config", ""), call->out);
}

static const struct tr_param ssh_config_params[] = { BOARD_PARAM, { 0 } };

const struct tr_op tr_op_board_ssh_config = {
	.name = "board.ssh_config",
	.command = "board ssh-config",
	.summary = "print an ssh_config for an emulated board that is up",
	.description =
		"The board's name leads to its dropbear, and qemu-arm64-openssh to its OpenSSH. "
		"The ports change with each 'board up'.",
	.examples = "tracerec board ssh-config qemu-arm64 >config && ssh -F config qemu-arm64",
	.params = ssh_config_params,
	.result_schema = "emulated-board",
	.run = run_ssh_config,
	.print = print_ssh_config,
};
