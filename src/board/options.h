/* SPDX-License-Identifier: MIT */
/* How to reach a board, beside its name: key, jump host, host key policy, sudo, scratch, ... */
#pragma once

#include "base/params.h"

extern const struct tr_param tr_board_params[];

enum tr_sudo { TR_SUDO_AUTO, TR_SUDO_ALWAYS, TR_SUDO_NEVER };

/* The values of tr_board_params. What was not given is NULL or zero. */
struct tr_board_options {
	char *address; /* the inventory's, or else the board's name */
	char *user, *key, *password_env, *jump, *ssh_config, *scratch;
	bool accept_host_key, ignore_host_key, allow_ssh_rsa;
	int64_t connect_timeout_ns, reserve_timeout_ns;
	enum tr_sudo sudo;
};

/* The inventory's options for that name, with the given ones over them. given may be NULL. */
bool tr_board_options_read(struct tr_board_options *options, const char *name, json_object *given,
			   GError **error) TR_MUST_CHECK;
void tr_board_options_clear(struct tr_board_options *options);
