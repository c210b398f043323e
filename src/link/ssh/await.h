/* Waiting for libssh without letting it block. Private to link/ssh. */
#pragma once

#include "base/wait.h"

#include <libssh/libssh.h>

struct pollfd tr_ssh_watch(ssh_session session);

/* Between two tries of a call that said "again". False once the wait is over. */
bool tr_ssh_await(ssh_session session, const struct tr_wait *wait);

/* libssh's last error, which may quote the server, made printable. */
char *tr_ssh_error_new(ssh_session session);

/* For a step whose own time limit has passed, unless it is the caller's wait that is over. */
bool tr_ssh_fail_silent(const char *label, int timeout_ms, enum tr_error_code code,
			const struct tr_wait *wait, GError **error);
