/* How to reach a board: options, JSON-RPC parameters and the keys of an inventory's entry. */
#include "board/board.h"

#define SECOND_NS G_GINT64_CONSTANT(1000000000)

/* In the order of enum tr_sudo. */
static const char *const sudo_choices[] = { "auto", "always", "never", NULL };

const struct tr_param tr_board_params[] = {
	{ "user", TR_TYPE_STRING, TR_PARAM_OWNER, "the account on the board", .metavar = "NAME" },
	{ "key", TR_TYPE_STRING, TR_PARAM_OWNER | TR_PARAM_READS, "the private key to log in with",
	  .metavar = "FILE" },
	{ "password_env", TR_TYPE_STRING, TR_PARAM_OWNER,
	  "the environment variable that holds the password (default TRACEREC_PASSWORD)",
	  .metavar = "NAME" },
	{ "jump", TR_TYPE_STRING, TR_PARAM_OWNER,
	  "connect through these hosts: [user@]host[:port], with commas between them",
	  .metavar = "HOSTS" },
	{ "ssh_config", TR_TYPE_STRING, TR_PARAM_OWNER | TR_PARAM_READS,
	  "the ssh_config to use in place of the user's, or none", .metavar = "FILE" },
	{ "accept_host_key", TR_TYPE_BOOL, TR_PARAM_OWNER,
	  .help = "trust and remember the key of a host that has none yet" },
	{ "ignore_host_key", TR_TYPE_BOOL, TR_PARAM_OWNER,
	  .help = "do not check the key of a board that makes a new one at each boot" },
	{ "allow_ssh_rsa", TR_TYPE_BOOL, TR_PARAM_OWNER,
	  .help = "accept ssh-rsa and the other SHA-1 algorithms of an old board" },
	{ "connect_timeout", TR_TYPE_DURATION, 0,
	  "how long each step of connecting may take (default 30s)", .min = SECOND_NS / 10,
	  .max = 3600 * SECOND_NS },
	{ "reserve_timeout", TR_TYPE_DURATION, 0,
	  "how long to wait for a free labgrid place (default 30m)", .min = SECOND_NS / 10,
	  .max = SECOND_NS * 86400 * 31 },
	{ "sudo", TR_TYPE_CHOICE, TR_PARAM_OWNER,
	  "whether an account other than root uses sudo -n (default auto)",
	  .choices = sudo_choices },
	{ "scratch", TR_TYPE_STRING, TR_PARAM_OWNER, "a folder on the board for temporary files",
	  .metavar = "DIR" },
	{ 0 },
};

enum tr_sudo tr_board_options_get_sudo(json_object *options)
{
	const char *choice = tr_json_get_string(options, "sudo", "");

	for (size_t i = 0; sudo_choices[i]; i++) {
		if (g_str_equal(choice, sudo_choices[i]))
			return (enum tr_sudo)i;
	}
	return TR_SUDO_AUTO;
}
