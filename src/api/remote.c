#include "api/remote.h"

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

json_object *tr_remote_run(const struct tr_op *op, struct tr_call *call, GError **error)
{
	g_autoptr(tr_cancel) stop = op->flags & TR_OP_STOPPABLE ? tr_cancel_new() : NULL;
	g_autoptr(json_object) result = NULL;

	call->json = call->paged = true;
	call->stop = stop;
	result = tr_op_run(op, call, error);
	call->stop = NULL;
	if (!result && !*error)
		tr_fail(error, TR_ERROR_FAILED, "%s gave no result", op->name);
	return *error ? NULL : g_steal_pointer(&result);
}
