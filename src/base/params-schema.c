/* A parameter table as JSON Schema. It describes the usual spelling; the checker accepts more. */
#include "base/json.h"
#include "base/params.h"

static json_object *value_schema_new(const struct tr_param *param, unsigned int skip_flags)
{
	static const char *const types[] = {
		[TR_TYPE_STRING] = "string", [TR_TYPE_BOOL] = "boolean",
		[TR_TYPE_INT] = "integer",   [TR_TYPE_NUMBER] = "number",
		[TR_TYPE_SIZE] = "string",   [TR_TYPE_CHOICE] = "string",
		[TR_TYPE_OBJECT] = "object", [TR_TYPE_INCLUDE] = NULL,
	};
	json_object *schema;

	if (param->type == TR_TYPE_OBJECT && param->members)
		return tr_params_schema_new(param->members, skip_flags);

	schema = json_object_new_object();
	if (types[param->type])
		tr_json_set_string(schema, "type", types[param->type]);
	if (param->type == TR_TYPE_DURATION) {
		json_object *either = tr_json_set_array(schema, "type");

		tr_json_push_string(either, "string");
		tr_json_push_string(either, "number");
	}
	if (param->choices) {
		json_object *choices = tr_json_set_array(schema, "enum");

		for (const char *const *choice = param->choices; *choice; choice++)
			tr_json_push_string(choices, *choice);
	}
	if ((param->type == TR_TYPE_INT || param->type == TR_TYPE_NUMBER) &&
	    (param->min || param->max)) {
		tr_json_set_int(schema, "minimum", param->min);
		if (param->max != INT64_MAX)
			tr_json_set_int(schema, "maximum", param->max);
	}
	return schema;
}

static void describe_several(json_object *property, const struct tr_param *param,
			     unsigned int skip_flags)
{
	json_object *one = value_schema_new(param, skip_flags);
	json_object *types = tr_json_set_array(property, "type");

	tr_json_push_string(types, tr_json_get_string(one, "type", ""));
	tr_json_push_string(types, "array");
	tr_json_set(property, "items", one);
}

json_object *tr_params_schema_new(const struct tr_param *table, unsigned int skip_flags)
{
	g_autoptr(GPtrArray) entries = tr_params_flatten(table);
	g_autoptr(json_object) required = json_object_new_array();
	json_object *schema = json_object_new_object();
	json_object *properties;

	tr_json_set_string(schema, "type", "object");
	properties = tr_json_set_object(schema, "properties");
	for (size_t i = 0; i < entries->len; i++) {
		const struct tr_param *param = entries->pdata[i];
		json_object *property;

		if (param->flags & skip_flags)
			continue;

		if (param->flags & (TR_PARAM_LIST | TR_PARAM_COMMAS | TR_PARAM_TRAILING)) {
			property = tr_json_set_object(properties, param->name);
			tr_json_set_string(property, "type", "array");
			tr_json_set(property, "items", value_schema_new(param, skip_flags));
		} else if (param->flags & TR_PARAM_SEVERAL) {
			property = tr_json_set_object(properties, param->name);
			describe_several(property, param, skip_flags);
		} else {
			property = value_schema_new(param, skip_flags);
			tr_json_set(properties, param->name, property);
		}
		if (param->help)
			tr_json_set_string(property, "description", param->help);
		if (param->flags & TR_PARAM_REQUIRED)
			tr_json_push_string(required, param->name);
	}
	if (tr_json_length(required))
		tr_json_set(schema, "required", g_steal_pointer(&required));
	tr_json_set_bool(schema, "additionalProperties", false);
	return schema;
}
