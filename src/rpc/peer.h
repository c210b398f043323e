/* One client's connection: reads its requests, runs each on a thread, and sends the replies. */
#pragma once

#include "api/op.h"
#include "rpc/message.h"

typedef struct tr_peer tr_peer;

/* A request while it is being answered. */
struct tr_exchange {
	tr_peer *peer;
	const char *id; /* JSON text; NULL for a notification */
	const char *method;
	json_object *params; /* an object, an array or NULL */
	struct tr_wait wait;
};

/* What differs between plain JSON-RPC and MCP. */
struct tr_protocol {
	/* The result, or NULL with *fault set. Runs on many threads at once. */
	json_object *(*answer)(void *data, const struct tr_exchange *exchange, json_object **fault);
	/* Optional. A method that must take effect before the next is read, and never blocks. */
	const char *opening_method;
	const char *cancel_method;
	const char *cancel_key; /* its parameter that holds the request's id */
	bool answers_cancelled;
};

struct tr_peer_setup {
	const struct tr_protocol *protocol;
	void *data;
	int64_t patience_ms; /* for a client that has stopped reading */
	tr_cancel *shutdown; /* cancels all requests and ends the connection */
	/* Optional: the peer sets the first, and stays to send notifications until the second. */
	tr_cancel *input_ended;
	tr_cancel *all_said;
};

/* Borrows the descriptors, which may be the same, and setup. NULL when out of descriptors. */
tr_peer *tr_peer_new(int in_fd, int out_fd, const struct tr_peer_setup *setup);
void tr_peer_free(tr_peer *peer);

/* Returns once the client has gone and none of its requests is running. */
void tr_peer_serve(tr_peer *peer);

/* Sends notifications; valid until the peer is freed. */
const struct tr_client *tr_peer_get_client(const tr_peer *peer);

/* Whether the client has closed its end or was dropped. Set before its requests are cancelled. */
bool tr_peer_has_left(tr_peer *peer);

/* Sends a request to the client, and waits for its result. */
json_object *tr_peer_ask(tr_peer *peer, const char *method, json_object *params,
			 const struct tr_wait *wait, GError **error) TR_MUST_CHECK;
