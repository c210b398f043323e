/* How to reach a board: options, JSON-RPC parameters and the keys of an inventory's entry. */
#include "board/options.h"

#include "base/json.h"
#include "board/inventory.h"
#include "board/provider.h"

#define SECOND_NS G_GINT64_CONSTANT(1000000000)

/* In the order of enum tr_sudo. */
static const char *const sudo_choices[] = { "auto", "always", "never", NULL };

const struct tr_param tr_board_params[] = {
	{ "user", TR_TYPE_STRING, TR_PARAM_OWNER, "the account on the board", .metavar = "NAME",
	  .group = TR_GROUP_CONNECTION },
	{ "key", TR_TYPE_STRING, TR_PARAM_OWNER | TR_PARAM_READS, "the private key to log in with",
	  .metavar = "FILE", .group = TR_GROUP_CONNECTION },
	{ "password_env", TR_TYPE_STRING, TR_PARAM_OWNER,
	  "the environment variable that holds the password (default TRACEREC_PASSWORD)",
	  .metavar = "NAME", .group = TR_GROUP_CONNECTION },
	{ "jump", TR_TYPE_STRING, TR_PARAM_OWNER,
	  "connect through these hosts: [user@]host[:port], with commas between them",
	  .metavar = "HOSTS", .group = TR_GROUP_CONNECTION },
	{ "ssh_config", TR_TYPE_STRING, TR_PARAM_OWNER | TR_PARAM_READS,
	  "the ssh_config to use in place of the user's, or none", .metavar = "FILE",
	  .group = TR_GROUP_CONNECTION },
	{ "accept_host_key", TR_TYPE_BOOL, TR_PARAM_OWNER,
	  .help = "trust and remember the key of a host that has none yet",
	  .group = TR_GROUP_CONNECTION },
	{ "ignore_host_key", TR_TYPE_BOOL, TR_PARAM_OWNER,
	  .help = "do not check the key of a board that makes a new one at each boot",
	  .group = TR_GROUP_CONNECTION },
	{ "allow_ssh_rsa", TR_TYPE_BOOL, TR_PARAM_OWNER,
	  .help = "accept ssh-rsa and the other SHA-1 algorithms of an old board",
	  .group = TR_GROUP_CONNECTION },
	{ "connect_timeout", TR_TYPE_DURATION, 0,
	  "how long each step of connecting may take (default 30s)", .min = SECOND_NS / 10,
	  .max = 3600 * SECOND_NS, .group = TR_GROUP_CONNECTION },
	{ "reserve_timeout", TR_TYPE_DURATION, 0,
	  "how long to wait for a free labgrid place (default 30m)", .min = SECOND_NS / 10,
	  .max = SECOND_NS * 86400 * 31, .group = TR_GROUP_CONNECTION },
	{ "sudo", TR_TYPE_CHOICE, TR_PARAM_OWNER,
	  "whether an account other than root uses sudo -n (default auto)", .choices = sudo_choices,
	  .group = TR_GROUP_CONNECTION },
	{ "scratch", TR_TYPE_STRING, TR_PARAM_OWNER, "a folder on the board for temporary files",
	  .metavar = "DIR", .group = TR_GROUP_CONNECTION },
	{ 0 },
};

static enum tr_sudo get_sudo(json_object *options)
{
	const char *choice = tr_json_get_string(options, "sudo", "");

	for (size_t i = 0; sudo_choices[i]; i++) {
		if (g_str_equal(choice, sudo_choices[i]))
			return (enum tr_sudo)i;
	}
	return TR_SUDO_AUTO;
}

static void copy_options(json_object *to, json_object *from)
{
	for (const struct tr_param *param = tr_board_params; param->name; param++) {
		json_object *value = tr_json_get(from, param->name);

		if (value)
			tr_json_set(to, param->name, tr_json_copy(value));
	}
}

bool tr_board_options_read(struct tr_board_options *options, const char *name, json_object *given,
			   GError **error)
{
	/* Read for a built-in board too, whose programs must not inherit the others' passwords. */
	bool built_in = tr_provider_find(name);
	g_autoptr(json_object) entries = tr_inventory_read(built_in ? NULL : error);
	json_object *entry = built_in ? NULL : tr_inventory_find(entries, name);
	g_autoptr(json_object) all = json_object_new_object();

	if (!entries && !built_in)
		return false;

	copy_options(all, entry);
	copy_options(all, given);
	*options = (struct tr_board_options){
		.address = g_strdup(tr_json_get_string(entry, "address", name)),
		.user = g_strdup(tr_json_get_string(all, "user", NULL)),
		.key = g_strdup(tr_json_get_string(all, "key", NULL)),
		.password_env = g_strdup(tr_json_get_string(all, "password_env", NULL)),
		.jump = g_strdup(tr_json_get_string(all, "jump", NULL)),
		.ssh_config = g_strdup(tr_json_get_string(all, "ssh_config", NULL)),
		.scratch = g_strdup(tr_json_get_string(all, "scratch", NULL)),
		.accept_host_key = tr_json_get_bool(all, "accept_host_key", false),
		.ignore_host_key = tr_json_get_bool(all, "ignore_host_key", false),
		.allow_ssh_rsa = tr_json_get_bool(all, "allow_ssh_rsa", false),
		.connect_timeout_ns = tr_params_get_ns(all, "connect_timeout", 0),
		.reserve_timeout_ns = tr_params_get_ns(all, "reserve_timeout", 0),
		.sudo = get_sudo(all),
	};
	return true;
}

void tr_board_options_clear(struct tr_board_options *options)
{
	g_free(options->address);
	g_free(options->user);
	g_free(options->key);
	g_free(options->password_env);
	g_free(options->jump);
	g_free(options->ssh_config);
	g_free(options->scratch);
}
