/* What carries a session that has no TCP socket of its own. Private to link/ssh. */
#pragma once

#include "link/link.h"

typedef struct tr_tunnel tr_tunnel;

/* Takes a link and a channel on it, and serves them on a thread. *fd is the session's end. */
tr_tunnel *tr_tunnel_new(tr_link *link, tr_channel *channel, int *fd, GError **error) TR_MUST_CHECK;
void tr_tunnel_free(tr_tunnel *tunnel);

/* Why the tunnel has closed, if it has and knows. */
char *tr_tunnel_cause_new(tr_tunnel *tunnel);
