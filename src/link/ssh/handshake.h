/* From a connected socket to an encrypted one: algorithms and key exchange. Private to link/ssh. */
#pragma once

#include "link/ssh/hop.h"
#include "link/ssh/tunnel.h"

bool tr_ssh_set_options(ssh_session ssh, const struct tr_hop *hop, int fd) TR_MUST_CHECK;
bool tr_ssh_shake_hands(ssh_session ssh, tr_tunnel *tunnel, const struct tr_hop *hop,
			const struct tr_wait *wait, GError **error) TR_MUST_CHECK;
/* Why a session has ended. Its tunnel, which may be NULL, knows better than libssh. */
char *tr_ssh_cause_new(ssh_session ssh, tr_tunnel *tunnel);
