/*
 * ssh_config, as "ssh -G" evaluates it. libssh's own parser fails on newer Match keywords, passes
 * over IdentitiesOnly and HostKeyAlias, and turns ProxyJump into a command whose errors it drops.
 */
#include "base/file.h"
#include "link/ssh/hop.h"

#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SSH_PORT 22

void tr_secret_free(char *secret)
{
	if (secret)
		explicit_bzero(secret, strlen(secret));
	g_free(secret);
}

void tr_hop_free(struct tr_hop *hop)
{
	if (!hop)
		return;

	g_free(hop->name);
	g_free(hop->label);
	tr_address_clear(&hop->address);
	g_free(hop->jump);
	g_free(hop->proxy_command);
	g_free(hop->agent);
	g_ptr_array_unref(hop->identities);
	g_free(hop->key_name);
	g_free(hop->known_hosts);
	g_ptr_array_unref(hop->other_hosts);
	tr_secret_free(hop->password);
	ssh_key_free(hop->unlocked);
	g_free(hop);
}

/* The account's own .ssh, if $HOME leads elsewhere: ssh would use it, and we follow $HOME. */
static char *bypassed_dir_new(void)
{
	struct passwd entry, *found = NULL;
	char buffer[4096];

	getpwuid_r(getuid(), &entry, buffer, sizeof(buffer), &found);
	if (!found || g_str_equal(found->pw_dir, g_get_home_dir()))
		return NULL;
	return g_build_filename(found->pw_dir, ".ssh/", NULL);
}

static char *expand_new(const struct tr_hop *hop, const char *text)
{
	g_autofree char *bypassed = bypassed_dir_new();
	const char *local = g_get_host_name();
	GString *out = g_string_new(NULL);

	if (bypassed && g_str_has_prefix(text, bypassed)) {
		g_string_printf(out, "%s/.ssh/", g_get_home_dir());
		text += strlen(bypassed);
	} else if (g_str_has_prefix(text, "~/")) {
		g_string_assign(out, g_get_home_dir());
		text++;
	}

	for (; *text; text++) {
		if (*text != '%' || !text[1]) {
			g_string_append_c(out, *text);
			continue;
		}
		if (*++text == 'p')
			g_string_append_printf(out, "%d", hop->address.port);
		else if (*text == 'h' || *text == 'r')
			g_string_append(out, *text == 'h' ? hop->address.host : hop->address.user);
		else if (*text == 'd' || *text == 'u')
			g_string_append(out, *text == 'd' ? g_get_home_dir() : g_get_user_name());
		else if (*text == 'n')
			g_string_append(out, hop->name);
		else if (*text == 'i')
			g_string_append_printf(out, "%u", getuid());
		else if (*text == 'l' || *text == 'L')
			g_string_append_len(out, local,
					    (gssize)strcspn(local, *text == 'L' ? "." : ""));
		else
			g_string_append_c(out, *text);
	}
	return g_string_free(out, FALSE);
}

static gboolean append_variable(const GMatchInfo *match, GString *out, void *unused)
{
	g_autofree char *name = g_match_info_fetch(match, 1);

	g_string_append(out, g_getenv(name) ?: "");
	return false;
}

/* Such a path may also hold ${NAME}. */
static char *expand_identity_new(const struct tr_hop *hop, const char *text)
{
	g_autoptr(GRegex) variable = g_regex_new("\\$\\{(\\w+)\\}", G_REGEX_RAW, 0, NULL);
	g_autofree char *path = expand_new(hop, text);

	return g_regex_replace_eval(variable, path, -1, 0, 0, append_variable, NULL, NULL);
}

static void replace(char **member, char *value)
{
	g_free(*member);
	*member = value;
}

static void apply_address(struct tr_hop *hop, const char *key, const char *value)
{
	if (g_str_equal(key, "hostname"))
		replace(&hop->address.host, g_strdup(value));
	else if (g_str_equal(key, "user"))
		replace(&hop->address.user, g_strdup(value));
	else if (g_str_equal(key, "port"))
		hop->address.port = (int)g_ascii_strtoll(value, NULL, 10);
}

static void apply_agent(struct tr_hop *hop, const char *value)
{
	if (g_str_equal(value, "none"))
		replace(&hop->agent, NULL);
	else if (*value == '$')
		replace(&hop->agent, g_strdup(g_getenv(value + 1)));
	else if (!g_str_equal(value, "SSH_AUTH_SOCK"))
		replace(&hop->agent, expand_new(hop, value));
}

static bool lists(const char *list, const char *name)
{
	g_auto(GStrv) names = g_strsplit(list, ",", -1);

	return g_strv_contains((const char *const *)names, name);
}

static void apply_setting(struct tr_hop *hop, const char *key, const char *value)
{
	if (g_str_equal(key, "identityagent"))
		apply_agent(hop, value);
	else if (g_str_equal(value, "none"))
		return;

	if (g_str_equal(key, "identityfile"))
		g_ptr_array_add(hop->identities, expand_identity_new(hop, value));
	else if (g_str_equal(key, "identitiesonly"))
		hop->identities_only = g_str_equal(value, "yes");
	else if (g_str_equal(key, "proxyjump"))
		replace(&hop->jump, g_strdup(value));
	else if (g_str_equal(key, "proxycommand"))
		replace(&hop->proxy_command, expand_new(hop, value));
	else if (g_str_equal(key, "hostkeyalias"))
		replace(&hop->key_name, g_strdup(value));
	else if (g_str_equal(key, "connecttimeout"))
		hop->timeout_ms = (int)MIN(g_ascii_strtoull(value, NULL, 10), 3600) * 1000;
	else if (lists("pubkeyacceptedalgorithms,pubkeyacceptedkeytypes", key))
		hop->signs_ssh_rsa = lists(value, "ssh-rsa");

	if (g_str_has_suffix(key, "knownhostsfile")) {
		g_auto(GStrv) paths = g_strsplit(value, " ", -1);

		for (char **path = paths; *path; path++)
			g_ptr_array_add(hop->other_hosts, expand_new(hop, *path));
	}
}

static void apply_lines(struct tr_hop *hop, const char *text,
			void (*apply)(struct tr_hop *hop, const char *key, const char *value))
{
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);

	for (char **line = lines; *line; line++) {
		char *space = strchr(*line, ' ');

		if (space) {
			*space = '\0';
			apply(hop, *line, space + 1);
		}
	}
}

static bool ask_ssh(struct tr_hop *hop, const struct tr_address *given, const char *config,
		    const struct tr_wait *wait, GError **error)
{
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	g_autofree char *port = g_strdup_printf("%d", given->port);
	g_auto(tr_output) output = { 0 };
	g_auto(GStrv) argv = NULL;

	g_strv_builder_add_many(builder, "ssh", "-G", "-T", NULL);
	if (config)
		g_strv_builder_add_many(builder, "-F", config, NULL);
	if (given->user)
		g_strv_builder_add_many(builder, "-l", given->user, NULL);
	if (given->port)
		g_strv_builder_add_many(builder, "-p", port, NULL);
	g_strv_builder_add_many(builder, "--", given->host, NULL);
	argv = g_strv_builder_end(builder);

	if (!tr_process_run((const char *const *)argv, &output, wait, error))
		return false;
	if (!tr_output_check(&output, TR_ERROR_USAGE, "reading ssh_config with ssh -G", error))
		return tr_remedy(error, "mend the file, or pass --ssh-config none");

	apply_lines(hop, output.out->str, apply_address);
	apply_lines(hop, output.out->str, apply_setting);
	return true;
}

static bool configure(struct tr_hop *hop, const struct tr_address *given, const char *config,
		      const struct tr_observer *observer, const struct tr_wait *wait,
		      GError **error)
{
	static const char defaults[] = "identityfile ~/.ssh/id_ed25519\n"
				       "identityfile ~/.ssh/id_ecdsa\n"
				       "identityfile ~/.ssh/id_rsa\n"
				       "userknownhostsfile ~/.ssh/known_hosts\n"
				       "globalknownhostsfile /etc/ssh/ssh_known_hosts\n";
	g_autofree char *usual = g_build_filename(g_get_home_dir(), ".ssh", "config", NULL);
	g_autofree char *bypassed = bypassed_dir_new();
	g_autofree char *program = g_find_program_in_path("ssh");
	bool has_usual = g_file_test(usual, G_FILE_TEST_EXISTS);
	bool wanted;

	if (!config && bypassed)
		config = has_usual ? usual : "none";
	wanted = g_strcmp0(config, "none") != 0;
	if (wanted && program)
		return ask_ssh(hop, given, config, wait, error);

	if (wanted && (config || has_usual))
		tr_notify(observer, TR_NOTICE_WARNING,
			  "%s is not used: reading it needs the ssh program (openssh-client)",
			  config ? config : usual);
	apply_lines(hop, defaults, apply_setting);
	return true;
}

struct tr_hop *tr_hop_new(const struct tr_address *address, const char *config,
			  const struct tr_observer *observer, const struct tr_wait *wait,
			  GError **error)
{
	struct tr_hop *hop = g_new0(struct tr_hop, 1);
	struct tr_address *own = &hop->address;
	bool brackets;

	hop->name = g_strdup(address->host);
	own->host = g_strdup(address->host);
	own->user = g_strdup(address->user ? address->user : g_get_user_name());
	own->port = address->port ? address->port : SSH_PORT;
	hop->agent = g_strdup(g_getenv("SSH_AUTH_SOCK"));
	hop->identities = g_ptr_array_new_with_free_func(g_free);
	hop->other_hosts = g_ptr_array_new_with_free_func(g_free);
	hop->known_hosts = tr_home_path_new(TR_HOME_CONFIG, "known_hosts");
	if (!configure(hop, address, config, observer, wait, error)) {
		tr_hop_free(hop);
		return NULL;
	}

	brackets = strchr(own->host, ':');
	hop->label = g_strdup_printf(brackets ? "%s@[%s]:%d" : "%s@%s:%d", own->user, own->host,
				     own->port);
	if (!hop->key_name)
		hop->key_name = own->port == SSH_PORT ?
					g_strdup(own->host) :
					g_strdup_printf("[%s]:%d", own->host, own->port);
	replace(&hop->key_name, g_ascii_strdown(hop->key_name, -1));
	return hop;
}
