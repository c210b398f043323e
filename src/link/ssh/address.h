/* [ssh://][user@]host[:port], where an IPv6 host with a port stands in brackets. */
#pragma once

#include "base/error.h"

struct tr_address {
	char *user; /* or NULL */
	char *host;
	int port; /* or 0 */
};

bool tr_address_parse(const char *text, struct tr_address *address, GError **error) TR_MUST_CHECK;
void tr_address_clear(struct tr_address *address);
typedef struct tr_address tr_address;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(tr_address, tr_address_clear)

/* Hosts and accounts reach ssh's arguments and a ProxyCommand, so their characters are limited. */
bool tr_address_check_word(const char *word, const char *what, GError **error) TR_MUST_CHECK;
/* Likewise for an account name, and refuses user:password without repeating it. */
bool tr_address_check_user(const char *user, GError **error) TR_MUST_CHECK;
