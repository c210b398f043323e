#include "api/remote.h"

#include "service/context.h"

#include "base/json.h"

json_object *tr_remote_check_params(const struct tr_param *table, json_object *given,
				    GError **error)
{
	g_autoptr(GPtrArray) entries = tr_params_flatten(table);
	g_autofree struct tr_param *offered = g_new0(struct tr_param, entries->len + 1);
	size_t count = 0;

	for (size_t i = 0; i < entries->len; i++) {
		const struct tr_param *param = entries->pdata[i];

		if (!(param->flags & TR_PARAM_CLI_ONLY))
			offered[count++] = *param;
	}
	return tr_params_check(offered, given, error);
}

/* A service's standard input is not its client's. */
static bool check_no_stdin(const struct tr_param *table, json_object *params, GError **error)
{
	g_autoptr(GPtrArray) entries = tr_params_flatten(table);

	for (size_t i = 0; i < entries->len; i++) {
		const struct tr_param *param = entries->pdata[i];
		json_object *value = tr_json_get(params, param->name);
		bool list = json_object_is_type(value, json_type_array);
		size_t count = list ? tr_json_length(value) : value != NULL;

		for (size_t at = 0; param->flags & TR_PARAM_READS && at < count; at++) {
			if (g_strcmp0(json_object_get_string(list ? tr_json_at(value, at) : value),
				      "-"))
				continue;
			tr_fail(error, TR_ERROR_USAGE,
				"a service cannot read '%s' from standard input", param->name);
			return tr_remedy(error, "name a file");
		}
	}
	return true;
}

json_object *tr_remote_run(const struct tr_op *op, struct tr_call *call, GError **error)
{
	g_autoptr(tr_cancel) stop = op->flags & TR_OP_STOPPABLE ? tr_cancel_new() : NULL;
	g_autoptr(json_object) result = NULL;

	if (!(call->context && call->context->keeps_pipes) &&
	    !check_no_stdin(op->params, call->params, error))
		return NULL;
	call->json = call->paged = true;
	call->stop = stop;
	result = tr_op_run(op, call, error);
	call->stop = NULL;
	if (!result && !*error)
		tr_fail(error, TR_ERROR_FAILED, "%s gave no result", op->name);
	return *error ? NULL : g_steal_pointer(&result);
}
