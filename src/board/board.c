#include "base/log.h"
#include "base/secrets.h"
#include "base/suggest.h"
#include "board/inventory.h"
#include "board/provider.h"
#include "link/ssh/address.h"
#include "link/ssh/route.h"

#include <string.h>

struct tr_board {
	char *name;
	char *address;
	struct tr_board_options options;
	struct tr_target target;
	const struct tr_provider *provider; /* once it has acquired */
	void *lease;
	tr_route *route; /* NULL for a link through a program */
	tr_link *link;
};

static void target_clear(struct tr_target *target)
{
	g_free(target->host);
	g_free(target->user);
	g_free(target->identity);
	g_free(target->password);
	g_free(target->jump);
	g_free(target->known_hosts);
	g_strfreev(target->argv);
	g_strfreev(target->terminal_argv);
}

void tr_board_free(tr_board *board)
{
	if (!board)
		return;

	tr_link_free(board->link);
	tr_route_free(board->route);
	if (board->provider && board->provider->release)
		board->provider->release(board->lease);
	target_clear(&board->target);
	tr_board_options_clear(&board->options);
	g_free(board->address);
	g_free(board->name);
	g_free(board);
	tr_log_set_board(NULL);
}

/* A board whose address is still as the user or the inventory wrote it. */
static tr_board *look_up(const char *name, json_object *given, GError **error)
{
	struct tr_board_options options;
	tr_board *board;

	if (!tr_board_options_read(&options, name, given, error))
		return NULL;

	tr_secrets_withhold(options.password_env);
	tr_log_set_board(name);
	board = g_new0(tr_board, 1);
	board->name = g_strdup(name);
	board->address = g_strdup(options.address);
	board->options = options;
	return board;
}

static bool acquire(tr_board *board, const struct tr_observer *observer, const struct tr_wait *wait,
		    GError **error)
{
	const struct tr_provider *provider = tr_provider_find(board->address);
	struct tr_address address;

	if (provider) {
		if (!provider->acquire(board->address, &board->options, &board->target,
				       &board->lease, observer, wait, error))
			return false;
		board->provider = provider;
		return true;
	}
	if (!tr_address_parse(board->address, &address, error))
		return false;

	board->target.user = address.user;
	board->target.host = address.host;
	board->target.port = address.port;
	return true;
}

static char *home_expand_new(const char *path)
{
	return path && g_str_has_prefix(path, "~/") ?
		       g_build_filename(g_get_home_dir(), path + 2, NULL) :
		       g_strdup(path);
}

static bool resolve_route(tr_board *board, const struct tr_observer *observer,
			  const struct tr_wait *wait, GError **error)
{
	const struct tr_target *target = &board->target;
	const struct tr_board_options *given = &board->options;
	const char *variable = given->password_env;
	g_autofree char *key = home_expand_new(given->key ?: target->identity);
	g_autofree char *config = home_expand_new(given->ssh_config);
	struct tr_ssh_options options = {
		.name = board->name,
		.host = target->host,
		.port = target->port,
		.user = given->user ?: target->user,
		.identity = key,
		.password = variable ? g_getenv(variable) : target->password,
		.jump = given->jump ?: target->jump,
		.known_hosts = target->known_hosts,
		.config = target->own_config ? "none" : config,
		.timeout_ms = (int)(given->connect_timeout_ns / 1000000),
		.accept_host_key = given->accept_host_key,
		.ignore_host_key = given->ignore_host_key,
		.allow_ssh_rsa = given->allow_ssh_rsa,
	};

	/* The name is not repeated, in case it is the password itself. */
	if (variable && !options.password)
		tr_notify(observer, TR_NOTICE_WARNING,
			  "the variable that password_env names for %s is not set", board->name);
	board->route = tr_route_new(&options, observer, wait, error);
	if (!board->route)
		return false;

	g_free(board->address);
	board->address = tr_route_describe_new(board->route);
	return true;
}

static bool attach(tr_board *board, const struct tr_observer *observer, const struct tr_wait *wait,
		   GError **error)
{
	tr_link *link =
		board->route ?
			tr_route_connect(board->route, observer, wait, error) :
			tr_link_new_process((const char *const *)board->target.argv,
					    (const char *const *)board->target.terminal_argv);

	if (!link)
		return false;

	tr_link_free(board->link);
	board->link = link;
	return true;
}

/* A misspelt board name looks like a host that does not exist. */
static void suggest_boards(const char *name, GError **error)
{
	g_autoptr(GPtrArray) names = NULL;
	g_autofree char *near = NULL;

	if (tr_board_is_listed(name))
		return;

	names = tr_board_names_new();
	near = tr_suggest_new(name, (const char *const *)names->pdata, names->len);
	tr_remedy(error, "tracerec board list shows the boards that have names%s", near);
}

tr_board *tr_board_open(const char *name, json_object *options, const struct tr_observer *observer,
			const struct tr_wait *wait, GError **error)
{
	g_autoptr(tr_board) board = look_up(name, options, error);

	if (!board || !acquire(board, observer, wait, error))
		return NULL;
	if (!board->target.argv && !resolve_route(board, observer, wait, error))
		return NULL;
	if (!attach(board, observer, wait, error)) {
		if (board->route && tr_route_host_is_unknown(board->route))
			suggest_boards(name, error);
		return NULL;
	}
	return g_steal_pointer(&board);
}

bool tr_board_reconnect(tr_board *board, const struct tr_wait *wait, GError **error)
{
	if (board->provider && board->provider->revive &&
	    !board->provider->revive(board->lease, wait, error))
		return false;
	return attach(board, NULL, wait, error);
}

bool tr_board_forget(const char *name, json_object *options, unsigned int *count,
		     const struct tr_observer *observer, const struct tr_wait *wait, GError **error)
{
	g_autoptr(tr_board) board = look_up(name, options, error);

	if (!board || !acquire(board, observer, wait, error))
		return false;
	if (board->target.argv || board->target.known_hosts)
		return tr_fail(error, TR_ERROR_USAGE, "%s has no host key that could be forgotten",
			       name);
	return resolve_route(board, observer, wait, error) &&
	       tr_route_forget(board->route, count, observer, wait, error);
}

bool tr_board_provide(tr_board *board, const char *addon, const struct tr_observer *observer,
		      const struct tr_wait *wait, GError **error)
{
	return !board->provider || !board->provider->provide ||
	       board->provider->provide(board->lease, board->link, addon, observer, wait, error);
}

tr_link *tr_board_get_link(tr_board *board)
{
	return board->link;
}

const char *tr_board_get_name(const tr_board *board)
{
	return board->name;
}

const char *tr_board_get_address(const tr_board *board)
{
	return board->address;
}

const char *tr_board_get_scratch(const tr_board *board)
{
	return board->options.scratch;
}

enum tr_sudo tr_board_get_sudo(const tr_board *board)
{
	return board->options.sudo;
}
