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

/* How the fronts use a result that is a struct. */
struct tr_result_type {
	json_object *(*to_json)(const struct tr_call *call, const void *result);
	/* The result for people, when --json is not given. */
	void (*print)(const struct tr_call *call, const void *result);
	bool prints_json; /* print() serves --json too, and needs less memory than to_json() */
	GDestroyNotify free;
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
	/* A parameter with which the command only reads, whatever its flags say. */
	const char *only_reads_with;

	/* The result object, or NULL with error set. May run on any thread. */
	json_object *(*run)(struct tr_call *call, GError **error);
	/* The result for people, on call->out, when --json is not given. */
	void (*print)(const struct tr_call *call, json_object *result);

	/* In place of those two, for a result that is a struct. */
	void *(*make)(struct tr_call *call, GError **error);
	const struct tr_result_type *result_type;
};

/* Runs any operation for its result as JSON. */
json_object *tr_op_run(const struct tr_op *op, struct tr_call *call, GError **error) TR_MUST_CHECK;

/* The call's "limit". Without one there is none, but a page has `usual` rows, and never over
 * `most`. */
int64_t tr_call_get_limit(const struct tr_call *call, int64_t usual, int64_t most);
