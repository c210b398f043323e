#include "api/op.h"

#include "base/json.h"

json_object *tr_op_run(const struct tr_op *op, struct tr_call *call, GError **error)
{
	json_object *document;
	void *result;

	if (op->run)
		return op->run(call, error);

	result = op->make(call, error);
	if (!result)
		return NULL;
	document = op->result_type->to_json(call, result);
	op->result_type->free(result);
	return document;
}

int64_t tr_call_get_limit(const struct tr_call *call, int64_t usual, int64_t most)
{
	int64_t limit = tr_json_get_int(call->params, "limit", call->paged ? usual : INT64_MAX);

	return call->paged ? MIN(limit, most) : limit;
}
