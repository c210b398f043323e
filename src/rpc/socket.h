/* A Unix socket that only its owner can use. */
#pragma once

#include "base/error.h"

/* Replaces the socket of a service that has died. Call it before any thread is started. */
int tr_socket_listen(const char *path, GError **error) TR_MUST_CHECK;
/* The next client, or -1 if there is none, or it is another user's. */
int tr_socket_accept(int listener);
