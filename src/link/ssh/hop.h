/* One SSH server on a route, and the steps of connecting to it. Private to link/ssh. */
#pragma once

#include "base/observer.h"
#include "link/link.h"
#include "link/ssh/address.h"

#include <libssh/libssh.h>

struct tr_hop {
	char *name;  /* for "tracerec board forget NAME" */
	char *label; /* for messages: "root@10.0.0.2:22" */
	struct tr_address address;
	char *jump; /* as configured; the route has already expanded it */
	char *proxy_command;
	char *agent;		/* its socket, or NULL */
	GPtrArray *identities;	/* private key files */
	bool identity_given;	/* the first was asked for by name, and must be usable */
	bool identities_only;	/* the agent serves only for keys with a passphrase */
	char *key_name;		/* the host as known_hosts files write it */
	char *known_hosts;	/* the file that we write */
	GPtrArray *other_hosts; /* those that we only read */
	int timeout_ms;
	bool is_jump, accept_host_key, ignore_host_key, allow_ssh_rsa;
	bool signs_ssh_rsa; /* ssh_config lets an RSA user key sign with SHA-1 */
	bool key_only;	    /* stop once the host key is trusted */
	bool not_found;	    /* the last dial could not find its host by name */

	char *password;
	ssh_key unlocked; /* the key whose passphrase was typed */
};

/* config.c: where address leads. config is a file, "none", or NULL for the user's. */
struct tr_hop *tr_hop_new(const struct tr_address *address, const char *config,
			  const struct tr_observer *observer, const struct tr_wait *wait,
			  GError **error) TR_MUST_CHECK;
void tr_hop_free(struct tr_hop *hop);
void tr_secret_free(char *secret);

/* dial.c: a connected TCP socket, or -1. */
int tr_hop_dial(struct tr_hop *hop, const struct tr_wait *wait, GError **error) TR_MUST_CHECK;

/* host-keys.c. The algorithms are ordered so that the server shows a key that we know. */
char *tr_hop_key_algorithms_new(const struct tr_hop *hop);
bool tr_hop_check_key(const struct tr_hop *hop, ssh_session session,
		      const struct tr_observer *observer, const struct tr_wait *wait,
		      GError **error) TR_MUST_CHECK;
bool tr_hop_forget_key(const struct tr_hop *hop, unsigned int *count, const struct tr_wait *wait,
		       GError **error) TR_MUST_CHECK;

/* login.c */
bool tr_hop_log_in(struct tr_hop *hop, ssh_session session, const struct tr_observer *observer,
		   const struct tr_wait *wait, GError **error) TR_MUST_CHECK;
