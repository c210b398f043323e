/* The tools: each read-only operation that has TR_OP_MCP, and those of mcp-record.c. */
#include "api/op.h"
#include "api/remote.h"
#include "base/lock.h"
#include "base/registry.h"
#include "base/suggest.h"
#include "rpc/mcp.h"
#include "service/notice.h"

struct offer {
	struct tr_mcp_tool tool;
	const struct tr_op *op; /* NULL for a tool that has its own run() */
	char name[64];
	char *description;
};

struct progress {
	const struct tr_mcp_call *call;
	json_object *token;
	struct tr_lock lock;
	int64_t progress_us;
	int64_t count;
};

static void offer_free(void *data)
{
	struct offer *offer = data;

	g_free(offer->description);
	g_free(offer);
}

static struct offer *offer_of_op_new(const struct tr_op *op)
{
	struct offer *offer = g_new0(struct offer, 1);

	/* Many clients allow no dot in a tool's name. */
	g_strlcpy(offer->name, op->name, sizeof(offer->name));
	g_strdelimit(offer->name, ".", '_');
	offer->description = g_strconcat(op->summary, ". ", op->description, NULL);
	offer->description[0] = g_ascii_toupper(offer->description[0]);
	offer->op = op;
	offer->tool = (struct tr_mcp_tool){ offer->name, g_strchomp(offer->description), op->params,
					    op->result_schema, .idempotent = true };
	return offer;
}

/* What changes anything needs the user's consent, which only the recording tools ask for. */
static GPtrArray *offers_new(void)
{
	GPtrArray *offers = g_ptr_array_new_with_free_func(offer_free);

	for (const struct tr_mcp_tool *tool = tr_mcp_record_tools; tool->name; tool++)
		g_ptr_array_add(offers,
				g_memdup2(&(struct offer){ .tool = *tool }, sizeof(struct offer)));
	for (const struct tr_op *const *op = tr_ops; *op; op++) {
		if (((*op)->flags & (TR_OP_MCP | TR_OP_CHANGES)) == TR_OP_MCP)
			g_ptr_array_add(offers, offer_of_op_new(*op));
	}
	return offers;
}

static const struct tr_param *find_limit(const struct tr_param *table)
{
	g_autoptr(GPtrArray) entries = tr_params_flatten(table);

	for (size_t i = 0; i < entries->len; i++) {
		const struct tr_param *param = entries->pdata[i];

		if (param->type == TR_TYPE_INT && g_str_equal(param->name, "limit"))
			return param;
	}
	return NULL;
}

static void describe(const struct tr_mcp *mcp, const struct tr_mcp_tool *tool, json_object *out)
{
	json_object *input = tr_mcp_input_schema_new(mcp, tool);
	json_object *hints;

	tr_json_set_string(out, "name", tool->name);
	tr_json_set_string(out, "description", tool->description);
	tr_json_set(out, "inputSchema", input);
	tr_json_set(out, "outputSchema", tr_mcp_output_schema_new(tool));

	hints = tr_json_set_object(out, "annotations");
	tr_json_set_bool(hints, "readOnlyHint", !tool->changes);
	tr_json_set_bool(hints, "destructiveHint",
			 tr_json_get(tr_json_get(input, "properties"), "program") != NULL);
	tr_json_set_bool(hints, "idempotentHint", tool->idempotent);
	tr_json_set_bool(hints, "openWorldHint", false);
}

json_object *tr_mcp_list_tools(const struct tr_mcp *mcp)
{
	g_autoptr(GPtrArray) offers = offers_new();
	json_object *result = json_object_new_object();
	json_object *tools = tr_json_set_array(result, "tools");

	for (size_t i = 0; i < offers->len; i++)
		describe(mcp, &((const struct offer *)offers->pdata[i])->tool,
			 tr_json_push_object(tools));
	return result;
}

/* MCP wants one number that only grows, and the work has several phases, so notices are counted. */
static void send_progress(void *data, const struct tr_notice *notice)
{
	struct progress *progress = data;
	const struct tr_client *client = tr_peer_get_client(progress->call->exchange->peer);
	TR_LOCKED(&progress->lock);
	g_autoptr(json_object) params = NULL;

	if (!progress->token || tr_cancel_is_set(progress->call->exchange->wait.cancel) ||
	    !tr_notice_is_due(notice, &progress->progress_us))
		return;

	params = json_object_new_object();
	tr_json_set(params, "progressToken", json_object_get(progress->token));
	tr_json_set_int(params, "progress", ++progress->count);
	tr_json_set_string(params, "message", notice->text ? notice->text : "");
	client->notify(client, "notifications/progress", params, false);
}

/* Asking again for fewer rows keeps a result's own counts and cursor true, as cutting would not. */
static json_object *run_op(const struct tr_op *op, struct tr_call *call, GError **error)
{
	const struct tr_param *param = find_limit(op->params);
	int64_t limit = tr_json_get_int(call->params, "limit", TR_MCP_DEFAULT_LIMIT);
	g_autoptr(json_object) result = NULL;

	if (!tr_limits_check(call->context->limits, op->params, call->params, error))
		return NULL;
	if (!param)
		return tr_remote_run(op, call, error);

	/* A row takes 20 bytes at the least; 0 means all of them. */
	limit = MIN(limit > 0 ? limit : INT64_MAX, TR_MCP_MAX_RESULT_BYTES / 20);
	do {
		json_object_put(result);
		tr_json_set_int(call->params, "limit", param->max ? MIN(limit, param->max) : limit);
		result = tr_remote_run(op, call, error);
		limit /= 2;
	} while (result && !tr_mcp_result_fits(result) && limit >= MAX(param->min, 1));
	return g_steal_pointer(&result);
}

static json_object *run_offer(const struct offer *offer, struct tr_mcp_call *call, GError **error)
{
	json_object *request = call->exchange->params;
	g_autoptr(json_object) params = tr_remote_check_params(
		offer->tool.params, tr_json_get(request, "arguments"), error);
	struct progress progress = {
		.call = call,
		.token = tr_json_get(tr_json_get(request, "_meta"), "progressToken"),
	};
	const struct tr_observer observer = { .notify = send_progress, .data = &progress };
	g_autoptr(json_object) result = NULL;

	if (!params)
		return NULL;

	call->call = (struct tr_call){
		.context = &call->mcp->context,
		.params = params,
		.wait = call->exchange->wait,
		.observer = &observer,
		.json = true,
	};
	tr_lock_init(&progress.lock);
	result = offer->op ? run_op(offer->op, &call->call, error) : offer->tool.run(call, error);
	tr_lock_clear(&progress.lock);
	call->call = (struct tr_call){ 0 };
	return result && tr_mcp_result_trim(result, error) ? g_steal_pointer(&result) : NULL;
}

static json_object *tool_result_new(json_object *structured, const GError *error)
{
	json_object *result = json_object_new_object();
	json_object *block = tr_json_push_object(tr_json_set_array(result, "content"));
	g_autofree char *failure =
		error ? g_strdup_printf("%s: %.8000s", tr_error_get_name(error), error->message) :
			NULL;

	tr_json_set_string(block, "type", "text");
	tr_json_set_string(block, "text", error ? failure : tr_json_get_text(structured, false));
	if (!error)
		tr_json_set(result, "structuredContent", json_object_get(structured));
	/* A job that failed is a result with an "error" of its own. */
	tr_json_set_bool(result, "isError", error || tr_json_get(structured, "error"));
	return result;
}

static const struct offer *find_offer(const GPtrArray *offers, const char *name,
				      json_object **fault)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	g_autofree char *near = NULL;

	for (size_t i = 0; i < offers->len; i++) {
		const struct offer *offer = offers->pdata[i];

		if (g_str_equal(offer->tool.name, name))
			return offer;
		g_ptr_array_add(names, (void *)offer->tool.name);
	}
	near = tr_suggest_new(name, (const char *const *)names->pdata, names->len);
	*fault = tr_rpc_fault_printf(TR_RPC_INVALID_PARAMS, "unknown tool '%.80s'%s", name, near);
	return NULL;
}

json_object *tr_mcp_call_tool(struct tr_mcp_call *call, json_object **fault)
{
	g_autoptr(GPtrArray) offers = offers_new();
	const struct offer *offer =
		find_offer(offers, tr_json_get_string(call->exchange->params, "name", ""), fault);
	g_autoptr(GError) error = NULL;
	g_autoptr(json_object) structured = offer ? run_offer(offer, call, &error) : NULL;

	if (!offer || call->input_required)
		return g_steal_pointer(&call->input_required);
	return tool_result_new(structured, error);
}
