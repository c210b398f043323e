/* A link over one libssh session, which is never in blocking mode. Private to link/ssh. */
#pragma once

#include "link/ssh/hop.h"
#include "link/ssh/tunnel.h"

/* Takes fd, and the tunnel that carries it, if any. Checks the host key and logs in. */
tr_link *tr_ssh_open(struct tr_hop *hop, int fd, tr_tunnel *tunnel,
		     const struct tr_observer *observer, const struct tr_wait *wait,
		     GError **error) TR_MUST_CHECK;

/* A channel to the SSH port of the next hop, as the server sees it. */
tr_channel *tr_ssh_forward(tr_link *link, const struct tr_hop *next, const struct tr_wait *wait,
			   GError **error) TR_MUST_CHECK;
