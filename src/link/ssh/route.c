#include "link/ssh/route.h"

#include "base/log.h"
#include "base/secrets.h"
#include "link/ssh/session.h"

#include <string.h>

#define MAX_HOPS 8
#define DEFAULT_TIMEOUT_MS 30000

struct tr_route {
	GPtrArray *hops; /* the board first, then each hop that the one before is reached through */
};

struct resolver {
	tr_route *route;
	const struct tr_ssh_options *options;
	const struct tr_observer *observer;
	const struct tr_wait *wait;
};

void tr_route_free(tr_route *route)
{
	if (route)
		g_ptr_array_unref(route->hops);
	g_free(route);
}

static struct tr_hop *add_hop(const struct resolver *resolver, const struct tr_address *address,
			      const char *name, GError **error)
{
	const struct tr_ssh_options *options = resolver->options;
	struct tr_hop *hop;

	if (resolver->route->hops->len > MAX_HOPS) {
		tr_fail(error, TR_ERROR_USAGE, "the way to %s has more than %d jump hosts",
			options->name, MAX_HOPS);
		tr_remedy(error, "look for a ProxyJump in ssh_config that applies to itself");
		return NULL;
	}
	hop = tr_hop_new(address, options->config, resolver->observer, resolver->wait, error);
	if (!hop)
		return NULL;

	g_ptr_array_add(resolver->route->hops, hop);
	g_free(hop->name);
	hop->name = g_strdup(name);
	hop->accept_host_key = options->accept_host_key;
	if (options->timeout_ms || !hop->timeout_ms)
		hop->timeout_ms = options->timeout_ms ? options->timeout_ms : DEFAULT_TIMEOUT_MS;
	if (options->known_hosts) {
		g_free(hop->known_hosts);
		hop->known_hosts = g_strdup(options->known_hosts);
		g_ptr_array_set_size(hop->other_hosts, 0);
	}
	return hop;
}

/* As with ssh -J, only the first host of a list may have jump hosts of its own. */
static bool add_jumps(const struct resolver *resolver, const char *list, GError **error)
{
	while (list && *list && !g_str_equal(list, "none")) {
		g_auto(GStrv) names = g_strsplit(list, ",", -1);

		for (size_t i = g_strv_length(names); i--;) {
			g_auto(tr_address) address = { 0 };
			struct tr_hop *hop = NULL;

			if (tr_address_parse(names[i], &address, error))
				hop = add_hop(resolver, &address, g_strstrip(names[i]), error);
			if (!hop)
				return false;

			hop->is_jump = true;
			hop->password = g_strdup(g_getenv(TR_JUMP_PASSWORD_VARIABLE));
			/* After the rest: a board's key often opens its build host too. */
			if (resolver->options->identity)
				g_ptr_array_add(hop->identities,
						g_strdup(resolver->options->identity));
			list = hop->jump;
		}
	}
	return true;
}

tr_route *tr_route_new(const struct tr_ssh_options *options, const struct tr_observer *observer,
		       const struct tr_wait *wait, GError **error)
{
	g_autoptr(tr_route) route = g_new0(tr_route, 1);
	struct resolver resolver = { route, options, observer, wait };
	struct tr_address address = { (char *)options->user, (char *)options->host, options->port };
	struct tr_hop *board;

	tr_secrets_add(options->password);
	route->hops = g_ptr_array_new_with_free_func((GDestroyNotify)tr_hop_free);
	if (!tr_address_check_word(options->host, "host name", error) ||
	    (options->user && !tr_address_check_user(options->user, error)))
		return NULL;
	board = add_hop(&resolver, &address, options->name, error);
	if (!board)
		return NULL;

	board->ignore_host_key = options->ignore_host_key;
	board->allow_ssh_rsa = options->allow_ssh_rsa;
	board->password =
		g_strdup(options->password ? options->password : g_getenv(TR_PASSWORD_VARIABLE));
	if (options->identity) {
		g_ptr_array_set_size(board->identities, 0);
		g_ptr_array_add(board->identities, g_strdup(options->identity));
		board->identity_given = board->identities_only = true;
	}
	if (!add_jumps(&resolver, options->jump ? options->jump : board->jump, error))
		return NULL;
	return g_steal_pointer(&route);
}

/* Takes through, the link to the hop before, which is NULL for the first. */
static tr_link *connect_hop(struct tr_hop *hop, tr_link *through,
			    const struct tr_observer *observer, const struct tr_wait *wait,
			    GError **error)
{
	static const char *const shell[] = { "/bin/sh", "-c", NULL };
	g_autoptr(tr_link) carrier = through;
	tr_channel *channel;
	tr_tunnel *tunnel;
	int fd = -1;

	if (!carrier && !hop->proxy_command) {
		fd = tr_hop_dial(hop, wait, error);
		return fd < 0 ? NULL : tr_ssh_open(hop, fd, NULL, observer, wait, error);
	}

	if (carrier) {
		tr_log("connecting to %s through its jump host", hop->label);
		channel = tr_ssh_forward(carrier, hop, wait, error);
	} else {
		tr_log("connecting to %s through a ProxyCommand", hop->label);
		/* It may have a password among its arguments. */
		if (strchr(hop->proxy_command, ' '))
			tr_secrets_add(hop->proxy_command);
		carrier = tr_link_new_helper(shell);
		channel = tr_link_spawn(carrier, hop->proxy_command, wait, error);
	}
	tunnel = channel ? tr_tunnel_new(g_steal_pointer(&carrier), channel, &fd, error) : NULL;
	return tunnel ? tr_ssh_open(hop, fd, tunnel, observer, wait, error) : NULL;
}

tr_link *tr_route_connect(tr_route *route, const struct tr_observer *observer,
			  const struct tr_wait *wait, GError **error)
{
	tr_link *link = NULL;

	for (size_t i = route->hops->len; i--;) {
		link = connect_hop(route->hops->pdata[i], link, observer, wait, error);
		if (!link) {
			g_prefix_error(error, "%s", i ? "jump host: " : "");
			break;
		}
	}
	return link;
}

bool tr_route_host_is_unknown(const tr_route *route)
{
	return ((const struct tr_hop *)route->hops->pdata[0])->not_found;
}

char *tr_route_describe_new(const tr_route *route)
{
	GString *text = g_string_new(NULL);

	for (size_t i = 0; i < route->hops->len; i++) {
		const struct tr_hop *hop = route->hops->pdata[i];

		g_string_append_printf(text, "%s%s", i ? " via " : "", hop->label);
	}
	return g_string_free(text, FALSE);
}

bool tr_route_forget(tr_route *route, unsigned int *count, const struct tr_observer *observer,
		     const struct tr_wait *wait, GError **error)
{
	struct tr_hop *board = route->hops->pdata[0];
	g_autoptr(tr_link) link = NULL;

	if (!tr_hop_forget_key(board, count, wait, error))
		return false;
	if (!board->accept_host_key)
		return true;

	board->key_only = true;
	link = tr_route_connect(route, observer, wait, error);
	board->key_only = false;
	return link != NULL;
}
