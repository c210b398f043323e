/* A provider turns a kind of board name into something to connect to. */
#pragma once

#include "board/board.h"

/* Strings are owned by the target; NULL or 0 leaves the choice to ssh_config and its defaults. */
struct tr_target {
	char *host;
	int port;
	char *user;
	char *identity; /* a private key file */
	char *password;
	char *jump; /* [user@]host[:port], or several with commas between them */
	char *known_hosts;
	bool own_config; /* the provider knows everything: read no ssh_config */
	/* Instead of SSH: a program on the host that takes the command as its last argument. */
	GStrv argv;
	GStrv terminal_argv; /* like argv, for a command that is to have a terminal; optional */
};

/* A board that is listed beside the inventory's. */
struct tr_built_in {
	const char *name;
	const char *description;
};

struct tr_provider {
	const char *name;
	const struct tr_built_in *boards; /* optional: all that it has; a NULL name ends them */
	bool pooled;			  /* see tr_board_is_pooled() */
	bool (*matches)(const char *board_name);
	/* Optional; whether a name that matches is well formed. */
	bool (*check)(const char *board_name, GError **error);
	/* Boots or reserves the board and fills target. *lease is passed to the two below. */
	bool (*acquire)(const char *board_name, const struct tr_board_options *options,
			struct tr_target *target, void **lease, const struct tr_observer *observer,
			const struct tr_wait *wait, GError **error);
	/* Optional; bounded in time, and called on every path after a successful acquire. */
	void (*release)(void *lease);
	/* Optional; see tr_board_provide(). */
	bool (*provide)(void *lease, tr_link *link, const char *addon,
			const struct tr_observer *observer, const struct tr_wait *wait,
			GError **error);
	/* Optional; called before a dead link is replaced. */
	bool (*revive)(void *lease, const struct tr_wait *wait, GError **error);
};

/* The provider of a built-in kind of name, or NULL for an inventory name or an SSH address. */
const struct tr_provider *tr_provider_find(const char *board_name);
/* The boards of all providers, as const struct tr_built_in pointers. */
GPtrArray *tr_boards_built_in(void);
