/* tracerec serve: each operation as a JSON-RPC method. */
#include "api/op.h"
#include "api/remote.h"
#include "base/lock.h"
#include "base/suggest.h"
#include "rpc/openrpc.h"
#include "rpc/service.h"
#include "service/notice.h"

/* Passes the notices of one request to its client. */
struct relay {
	const struct tr_exchange *exchange;
	struct tr_lock lock;
	int64_t progress_us;
};

static void relay_notice(void *data, const struct tr_notice *notice)
{
	struct relay *relay = data;
	const struct tr_client *client = tr_peer_get_client(relay->exchange->peer);
	TR_LOCKED(&relay->lock);
	g_autoptr(json_object) params = NULL;

	if (!relay->exchange->id || !tr_notice_is_due(notice, &relay->progress_us))
		return;

	params = json_object_new_object();
	tr_json_set(params, "id", json_tokener_parse(relay->exchange->id));
	tr_notice_add_to_json(notice, params);
	client->notify(client, "request.notice", params, notice->kind == TR_NOTICE_WARNING);
}

static const struct tr_op *find_method(const char *name, json_object **fault)
{
	g_autoptr(GPtrArray) methods = tr_rpc_methods_new();
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	g_autofree char *near = NULL;

	for (size_t i = 0; i < methods->len; i++) {
		const struct tr_op *op = methods->pdata[i];

		if (g_str_equal(op->name, name))
			return op;
		g_ptr_array_add(names, (void *)op->name);
	}
	near = tr_suggest_new(name, (const char *const *)names->pdata, names->len);
	*fault = tr_rpc_fault_printf(TR_RPC_NO_METHOD, "unknown method '%.80s'%s", name,
				     *near ? near : "; rpc.discover lists them");
	return NULL;
}

/* Values in an array are the positional arguments of the command line, or one object. */
static json_object *name_params(const struct tr_op *op, json_object *given, GError **error)
{
	g_autoptr(GPtrArray) entries = tr_params_flatten(op->params);
	g_autoptr(json_object) named = json_object_new_object();
	size_t used = 0;

	if (json_object_is_type(given, json_type_object))
		return json_object_get(given);
	if (tr_json_length(given) == 1 &&
	    json_object_is_type(tr_json_at(given, 0), json_type_object))
		return json_object_get(tr_json_at(given, 0));

	for (size_t i = 0; i < entries->len && used < tr_json_length(given); i++) {
		const struct tr_param *param = entries->pdata[i];

		if (param->flags & TR_PARAM_POSITIONAL)
			tr_json_set(named, param->name, json_object_get(tr_json_at(given, used++)));
	}
	if (used == tr_json_length(given))
		return g_steal_pointer(&named);

	tr_fail(error, TR_ERROR_USAGE, "%s takes %zu values by position", op->name, used);
	tr_remedy(error, "give the parameters by name, in an object");
	return NULL;
}

static json_object *call_method(struct tr_context *context, const struct tr_op *op,
				const struct tr_exchange *exchange, GError **error)
{
	g_autoptr(json_object) named = name_params(op, exchange->params, error);
	g_autoptr(json_object) params =
		named ? tr_remote_check_params(op->params, named, error) : NULL;
	struct relay relay = { .exchange = exchange, .progress_us = g_get_monotonic_time() };
	const struct tr_observer observer = { .notify = relay_notice, .data = &relay };
	struct tr_call call = {
		.context = context,
		.params = params,
		.wait = exchange->wait,
		.observer = &observer,
		.client = tr_peer_get_client(exchange->peer),
		.json = true,
	};
	json_object *result;

	if (!params)
		return NULL;

	tr_lock_init(&relay.lock);
	result = tr_remote_run(op, &call, error);
	tr_lock_clear(&relay.lock);
	return result;
}

static json_object *answer(void *data, const struct tr_exchange *exchange, json_object **fault)
{
	const struct tr_op *op = find_method(exchange->method, fault);
	g_autoptr(GError) error = NULL;
	json_object *result = op ? call_method(data, op, exchange, &error) : NULL;

	if (error)
		*fault = tr_rpc_fault_new(error);
	return result;
}

static json_object *run(struct tr_call *call, GError **error)
{
	static const struct tr_protocol protocol = {
		.answer = answer,
		.cancel_method = "$/cancelRequest",
		.cancel_key = "id",
		.answers_cancelled = true,
	};
	const char *path = tr_json_get_string(call->params, "socket", NULL);
	struct tr_context context = { 0 };

	if (tr_json_get_bool(call->params, "stdio", false) == (path != NULL)) {
		tr_fail(error, TR_ERROR_USAGE, "give either --stdio or --socket PATH");
		return NULL;
	}
	if (!tr_service_run(call, path, &protocol, &context, &context, error))
		return NULL;
	return json_object_new_object();
}

static const struct tr_param params[] = {
	{ "stdio", TR_TYPE_BOOL, .help = "serve one client on stdin and stdout" },
	{ "socket", TR_TYPE_STRING, TR_PARAM_WRITES,
	  .help = "serve any number of your own clients on this Unix socket", .metavar = "PATH" },
	TR_PARAMS_INCLUDE(tr_service_params),
	{ 0 }
};

const struct tr_op tr_op_serve = {
	.name = "serve",
	.command = "serve",
	.summary = "serve JSON-RPC 2.0, for IDEs and scripts",
	.description = "Messages come one a line, or with Content-Length headers. The method "
		       "rpc.discover describes all others. The end of stdin, Ctrl-C or a hangup "
		       "stops the jobs and keeps their traces; SIGTERM cancels them.",
	.examples =
		"tracerec serve --socket \"$XDG_RUNTIME_DIR/tracerec.sock\"\n"
		"ssh buildhost tracerec serve --stdio\n"
		"echo '{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"rpc.discover\"}' | tracerec serve --stdio",
	.params = params,
	.flags = TR_OP_CHANGES | TR_OP_STOPPABLE | TR_OP_NO_RPC,
	.run = run,
};
