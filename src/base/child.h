/* The one way to run a program on the host. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

#define TR_CHILD_NULL (-1) /* in fds: /dev/null */

struct tr_child {
	const char *const *argv;
	const char *program;	      /* NULL: argv[0], from PATH */
	const char *const *variables; /* "NAME=VALUE", added to our environment; may be NULL */
	const char *dir;	      /* NULL: ours */
	/*
	 * Its descriptors from 0 on, at least three. It then has a session of its own, so that
	 * Ctrl-C does not reach it. With none, it shares our terminal.
	 */
	const int *fds;
	int n_fds;
};

/* It inherits no password, no other descriptor and no signal settings. Fails with `code` and -1. */
pid_t tr_child_start(const struct tr_child *child, enum tr_error_code code,
		     GError **error) TR_MUST_CHECK;

/* A copy of this process, which must have no threads yet. Returns 0 in the copy, or -1. */
pid_t tr_child_fork(GError **error) TR_MUST_CHECK;

/* Waits for its end, and returns the status as waitpid() gives it. */
int tr_child_wait(pid_t pid);

/* Leaves it to end by itself, and collects it when it does. */
void tr_child_release(pid_t pid);
