/* SPDX-License-Identifier: MIT */
/*
 * An HTTP server on loopback with two resources: GET / is a page, and POST /rpc takes a message.
 * Only a request with the token, a loopback Host and no foreign Origin gets anything.
 */
#pragma once

#include "base/wait.h"

#define TR_HTTP_MAX_BODY_BYTES (1 << 20)

struct tr_http_setup {
	uint16_t port; /* 0 for any free one */
	const char *page;
	/* Gives JSON text. It runs on many threads, and is cancelled if its client leaves. */
	char *(*answer)(void *data, const char *body, size_t size, const struct tr_wait *wait);
	void *data;
};

typedef struct tr_http tr_http;

/* The setup is borrowed. */
tr_http *tr_http_start(const struct tr_http_setup *setup, GError **error) TR_MUST_CHECK;
/* Cancels the answers that are under way, and waits for them. */
void tr_http_stop(tr_http *http);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_http, tr_http_stop)

uint16_t tr_http_get_port(const tr_http *http);
/* With the token. */
char *tr_http_address_new(const tr_http *http);
/* One that leads to that, once. It is for a command line, which other users can read. */
char *tr_http_invitation_new(tr_http *http);

/* Cancels the answers that nobody waits for any more. To be called now and then. */
void tr_http_cancel_abandoned(tr_http *http);
