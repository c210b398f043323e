/* Programs on the host that carry a link. */
#pragma once

#include "link/link.h"

#include <sys/types.h>

/*
 * Starts a program from PATH on the three descriptors, in a session of its own so that Ctrl-C
 * does not reach it; with NULL fds it shares our terminal instead. It inherits no password.
 */
pid_t tr_child_start(const char *const *argv, const int fds[3], GError **error) TR_MUST_CHECK;

/* Whether it has ended, and how. Once true, pid is no longer ours. */
bool tr_child_poll(pid_t pid, struct tr_exit *exit);

/* Leaves it to end by itself, and collects it when it does. */
void tr_child_release(pid_t pid);
