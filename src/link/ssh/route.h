/* The way to a board over SSH: its jump hosts and itself, with ssh_config applied to each. */
#pragma once

#include "base/observer.h"
#include "link/link.h"

/* NULL or 0 leaves a choice to ssh_config and its defaults. */
struct tr_ssh_options {
	const char *name; /* what the user calls the board, for remedies */
	const char *host;
	int port;
	const char *user;
	const char *identity;
	const char *password;
	const char *jump;
	const char *known_hosts; /* the only file to consult, in place of ours and the user's */
	const char *config;	 /* an ssh_config file, or "none" */
	int timeout_ms;		 /* for each step of connecting */
	bool accept_host_key;	 /* of a host that has none yet; jump hosts too */
	bool ignore_host_key;	 /* of the board alone */
	bool allow_ssh_rsa;	 /* likewise */
};

typedef struct tr_route tr_route;

tr_route *tr_route_new(const struct tr_ssh_options *options, const struct tr_observer *observer,
		       const struct tr_wait *wait, GError **error) TR_MUST_CHECK;
void tr_route_free(tr_route *route);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_route, tr_route_free)

/* The route remembers what was typed at a prompt, so that it can connect again without one. */
tr_link *tr_route_connect(tr_route *route, const struct tr_observer *observer,
			  const struct tr_wait *wait, GError **error) TR_MUST_CHECK;

/* Whether the last connection failed because the board's own host name was not found. */
bool tr_route_host_is_unknown(const tr_route *route);

/* "root@10.0.0.2:22 via me@build:22". */
char *tr_route_describe_new(const tr_route *route);

/* See tr_board_forget(). */
bool tr_route_forget(tr_route *route, unsigned int *count, const struct tr_observer *observer,
		     const struct tr_wait *wait, GError **error) TR_MUST_CHECK;
