/*
 * An operation, defined once. The command line, JSON-RPC, MCP and their schemas all come from
 * these definitions; "const struct tr_op tr_op_NAME = {" in any source adds one (base/registry.h).
 */
#pragma once

#include "service/call.h"

enum tr_op_flag {
	TR_OP_CHANGES = 1 << 0,	  /* changes a board or the host's files; otherwise read-only */
	TR_OP_STOPPABLE = 1 << 1, /* the first Ctrl-C, or a hangup, sets stop; else they cancel */
	TR_OP_NO_RPC = 1 << 2,
	TR_OP_MCP = 1 << 3,	   /* offered to agents, unless it has TR_OP_CHANGES */
	TR_OP_UNATTENDED = 1 << 4, /* goes on to its end when its terminal is closed */
};

struct tr_op {
	const char *name;    /* the JSON-RPC method: "board.probe" */
	const char *command; /* the words on the command line: "board probe"; NULL for none */
	const char *summary; /* one line, no full stop */
	const char *description;
	const char *examples; /* command lines, one a line */
	const struct tr_param *params;
	const char *result_schema; /* NAME of schemas/NAME.schema.json */
	unsigned int flags;

	/* The result object, or NULL with error set. May run on any thread. */
	json_object *(*run)(struct tr_call *call, GError **error);
	/* The result for people, on call->out, when --json is not given. */
	void (*print)(const struct tr_call *call, json_object *result);
};
