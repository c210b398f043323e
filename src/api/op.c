#include "api/op.h"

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
