/* rpc.discover: the methods as an OpenRPC document. */
#include "config.h"

#include "rpc/openrpc.h"

#include "api/schema.h"
#include "base/registry.h"
#include "rpc/message.h"

#include <string.h>

#define SCHEMAS_POINTER "#/components/schemas"

GPtrArray *tr_rpc_methods_new(void)
{
	GPtrArray *methods = g_ptr_array_new();

	for (const struct tr_op *const *op = tr_ops; *op; op++) {
		if ((*op)->name && !((*op)->flags & TR_OP_NO_RPC))
			g_ptr_array_add(methods, (void *)*op);
	}
	return methods;
}

static void describe_params(const struct tr_op *op, bool required, json_object *list)
{
	g_autoptr(json_object) schema = tr_params_schema_new(op->params, TR_PARAM_CLI_ONLY);
	g_autoptr(GPtrArray) entries = tr_params_flatten(op->params);

	for (size_t i = 0; i < entries->len; i++) {
		const struct tr_param *param = entries->pdata[i];
		json_object *property = tr_json_get(tr_json_get(schema, "properties"), param->name);
		json_object *descriptor;

		if (param->flags & TR_PARAM_CLI_ONLY ||
		    required != !!(param->flags & TR_PARAM_REQUIRED))
			continue;

		descriptor = tr_json_push_object(list);
		tr_json_set_string(descriptor, "name", param->name);
		tr_json_set_string(descriptor, "description", param->help ? param->help : "");
		tr_json_set_bool(descriptor, "required", required);
		json_object_object_del(property, "description");
		tr_json_set(descriptor, "schema", json_object_get(property));
	}
}

static void describe_method(const struct tr_op *op, json_object *method, json_object *schemas)
{
	json_object *result;

	tr_json_set_string(method, "name", op->name);
	tr_json_set_string(method, "summary", op->summary);
	if (op->description)
		tr_json_set_string(method, "description", op->description);
	tr_json_set_bool(method, "x-changes", op->flags & TR_OP_CHANGES);
	if (op->command)
		tr_json_set_string(method, "x-command", op->command);
	tr_json_set_string(method, "paramStructure", "by-name");
	/* OpenRPC wants the required parameters first. */
	describe_params(op, true, tr_json_set_array(method, "params"));
	describe_params(op, false, tr_json_get(method, "params"));

	result = tr_json_set_object(method, "result");
	tr_json_set_string(result, "name", op->result_schema ? op->result_schema : "result");
	tr_json_set(result, "schema",
		    op->result_schema ?
			    tr_schema_ref_new(op->result_schema, schemas, SCHEMAS_POINTER) :
			    json_object_new_object());
}

static void describe_errors(json_object *errors)
{
	g_autoptr(json_object) codes = tr_rpc_codes_new();

	json_object_object_foreach(codes, name, code) {
		json_object *error = tr_json_set_object(errors, name);

		tr_json_set(error, "code", json_object_get(code));
		tr_json_set_string(error, "message", name);
	}
}

static void describe_notifications(json_object *list, json_object *schemas)
{
	tr_json_set(list, "request.notice", tr_schema_ref_new("notice", schemas, SCHEMAS_POINTER));
	tr_json_set(list, "record.notice", tr_schema_ref_new("notice", schemas, SCHEMAS_POINTER));
	tr_json_set(list, "record.ended", tr_schema_ref_new("job", schemas, SCHEMAS_POINTER));
}

static int compare_names(const void *a, const void *b)
{
	return strcmp((*(const struct tr_op *const *)a)->name,
		      (*(const struct tr_op *const *)b)->name);
}

static json_object *run(struct tr_call *call, GError **error)
{
	g_autoptr(GPtrArray) ops = tr_rpc_methods_new();
	json_object *document = json_object_new_object();
	json_object *components = json_object_new_object();
	json_object *schemas = tr_json_set_object(components, "schemas");
	json_object *methods;
	json_object *info;

	tr_json_set_string(document, "openrpc", "1.3.2");
	info = tr_json_set_object(document, "info");
	tr_json_set_string(info, "title", PACKAGE_NAME);
	tr_json_set_string(info, "version", PACKAGE_VERSION);

	methods = tr_json_set_array(document, "methods");
	g_ptr_array_sort(ops, compare_names);
	for (size_t i = 0; i < ops->len; i++)
		describe_method(ops->pdata[i], tr_json_push_object(methods), schemas);
	describe_notifications(tr_json_set_object(document, "x-notifications"), schemas);
	describe_errors(tr_json_set_object(components, "errors"));
	tr_json_set(document, "components", components);
	return document;
}

const struct tr_op tr_op_rpc_discover = {
	.name = "rpc.discover",
	.summary = "describe every method, as an OpenRPC document",
	.run = run,
};
