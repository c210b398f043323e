/* What the parts of the MCP server share. */
#pragma once

#include "rpc/peer.h"
#include "service/context.h"
#include "service/limits.h"

#include <stdatomic.h>

struct tr_mcp {
	struct tr_context context;
	GStrv allowed_boards; /* may be recorded on when nobody can be asked */
	char *secret;	      /* signs the state that a client carries between two requests */
	atomic_bool session_elicits; /* by "initialize", before 2026-07-28 */
};

/* One tools/call. */
struct tr_mcp_call {
	struct tr_mcp *mcp;
	const struct tr_exchange *exchange;
	struct tr_call call; /* params are checked against the tool's table, not yet the limits */
	bool stateless;	     /* the protocol is 2026-07-28 or later */
	bool elicits;
	int64_t began_us;
	/* Set, in place of a result, by a tool that needs the user's answer first. */
	json_object *input_required;
};

struct tr_mcp_tool {
	const char *name;
	const char *description;
	const struct tr_param *params;
	const char *result_schema;
	bool changes;
	bool idempotent;
	json_object *(*run)(struct tr_mcp_call *call, GError **error);
};

/* mcp-record.c. The others are made from the operations that have TR_OP_MCP. */
extern const struct tr_mcp_tool tr_mcp_record_tools[];

/* mcp-tools.c: the results of tools/list and tools/call. */
json_object *tr_mcp_list_tools(const struct tr_mcp *mcp);
json_object *tr_mcp_call_tool(struct tr_mcp_call *call, json_object **fault);

/* mcp-schema.c. The output's only names the file in schemas/ that describes it. */
#define TR_MCP_DEFAULT_LIMIT 20

json_object *tr_mcp_input_schema_new(const struct tr_mcp *mcp, const struct tr_mcp_tool *tool);
json_object *tr_mcp_output_schema_new(const struct tr_mcp_tool *tool);

/* mcp-trim.c */
#define TR_MCP_MAX_RESULT_BYTES 20000

bool tr_mcp_result_fits(json_object *result);
/* Shortens the longest lists and texts until result fits, and says so in its "shortened". */
bool tr_mcp_result_trim(json_object *result, GError **error) TR_MUST_CHECK;
