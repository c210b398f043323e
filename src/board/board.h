/* A board that has been found by name, brought up or reserved if need be, and logged in to. */
#pragma once

#include "base/observer.h"
#include "board/options.h"
#include "link/link.h"

typedef struct tr_board tr_board;

/* options holds checked values of tr_board_params, among any others; it may be NULL. */
tr_board *tr_board_open(const char *name, json_object *options, const struct tr_observer *observer,
			const struct tr_wait *wait, GError **error) TR_MUST_CHECK;

/* Whether an address, or a built-in kind of name, is well formed. Nothing is contacted. */
bool tr_board_check_address(const char *address, GError **error) TR_MUST_CHECK;

/* Whether an address stands for any free one of several boards, which is reserved before use. */
bool tr_board_is_pooled(const char *address);
/* Disconnects, and gives back what opening took: stops a board it booted, releases a place. */
void tr_board_free(tr_board *board);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_board, tr_board_free)

/* Replaces a dead link, with the same credentials and no prompt. Free its channels first. */
bool tr_board_reconnect(tr_board *board, const struct tr_wait *wait, GError **error) TR_MUST_CHECK;

/* Asks the provider for an add-on, such as "lttng". True also when it has none to give. */
bool tr_board_provide(tr_board *board, const char *addon, const struct tr_observer *observer,
		      const struct tr_wait *wait, GError **error) TR_MUST_CHECK;

tr_link *tr_board_get_link(tr_board *board);
/* As the user gave it. */
const char *tr_board_get_name(const tr_board *board);
/* Where that led, for people: "root@127.0.0.1:40022". Never holds a secret. */
const char *tr_board_get_address(const tr_board *board);
/* NULL when none was chosen. */
const char *tr_board_get_scratch(const tr_board *board);
enum tr_sudo tr_board_get_sudo(const tr_board *board);

/*
 * Makes the board's host key unknown; *count is how many keys were known. With accept_host_key it
 * then fetches and trusts the present one, without logging in.
 */
bool tr_board_forget(const char *name, json_object *options, unsigned int *count,
		     const struct tr_observer *observer, const struct tr_wait *wait,
		     GError **error) TR_MUST_CHECK;
