/* JSON-RPC 2.0 messages: reading them strictly, and writing replies. */
#pragma once

#include "base/json.h"
#include "rpc/framing.h"

#define TR_RPC_MAX_DEPTH 32
#define TR_RPC_MAX_BATCH 256

enum tr_rpc_code {
	TR_RPC_PARSE_ERROR = -32700,
	TR_RPC_INVALID_REQUEST = -32600,
	TR_RPC_NO_METHOD = -32601,
	TR_RPC_INVALID_PARAMS = -32602,
};

/* A fault is the "error" of a reply. Its "data" is what tr_json_error_new() makes. */
json_object *tr_rpc_fault_new(const GError *error);
json_object *tr_rpc_fault_printf(int code, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* The number of each of our errors, by name. */
json_object *tr_rpc_codes_new(void);

enum tr_message_kind {
	TR_MESSAGE_REQUEST,
	TR_MESSAGE_NOTIFICATION,
	TR_MESSAGE_RESPONSE,
	TR_MESSAGE_INVALID,
};

/* Shares nothing with the other messages of its batch, so it may move to another thread. */
struct tr_message {
	enum tr_message_kind kind;
	char *id;	    /* as JSON text; "null" when there is none */
	const char *method; /* of a request or notification */
	json_object *body;  /* the whole message; for an invalid one, the fault to answer with */
};

void tr_message_free(struct tr_message *message);
/* The one or more messages of a frame. */
GPtrArray *tr_messages_parse(const struct tr_rpc_frame *frame, bool *is_batch);
/* An id in the form that tr_message has it; NULL if value cannot be one. */
char *tr_rpc_id_new(json_object *value);

/* These give JSON text on one line. A reply has result, unless there is a fault. */
char *tr_rpc_reply_new(const char *id, json_object *result, json_object *fault);
/* A notification when id is NULL. */
char *tr_rpc_request_new(const char *id, const char *method, json_object *params);
