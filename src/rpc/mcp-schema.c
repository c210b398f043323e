/* A tool's schemas. An agent reads them in every conversation, so they are kept short. */
#include "rpc/mcp.h"

/* Parameters that many tools share, or that few agents need. */
static const char *const self_explanatory[] = {
	"board",
	"partial",
	"to",
	"cpu",
	"name",
	"limit",
	"timeout",
	"connect_timeout",
	"reserve_timeout",
	"link_timeout",
	"on_lost_link",
	"fail_on_loss",
	"program_only",
	"subbuffer_size",
	"subbuffers",
	"graph_depth",
	"event",
	"field",
	"op",
	"value",
	NULL,
};

static const struct {
	const char *name, *text;
} short_help[] = {
	{ "trace", "a recording or a file" },
	{ "define_sections", "NAME from EVENT to marker TEXT [by FIELD]" },
	{ "from", "timestamp in seconds" },
	{ "pid", "only this process or thread" },
	{ "wait", "for the job's end: 20s, at most 50s" },
	{ "output", "a new folder" },
	{ "buffer_size", "for each CPU" },
	{ "sysroot", "the board's files, with symbols" },
	{ "conditions", "filters, in parts" },
	{ "allow_pending_events", "lttng" },
	{ "drop_unavailable", "perfetto" },
};

static void shorten_help(const char *name, json_object *property)
{
	if (g_strv_contains(self_explanatory, name))
		json_object_object_del(property, "description");
	for (size_t i = 0; i < G_N_ELEMENTS(short_help); i++) {
		if (g_str_equal(short_help[i].name, name))
			tr_json_set_string(property, "description", short_help[i].text);
	}
}

/*
 * Some clients refuse a tool, or all tools, if a parameter has several types or none. A string can
 * say everything, and numbers are accepted all the same. A number out of range and an unknown
 * parameter are refused with an explanation, so the schema need not foresee them.
 */
static void simplify(json_object *schema)
{
	json_object *properties = tr_json_get(schema, "properties");

	if (!tr_json_get_string(schema, "type", NULL))
		tr_json_set_string(schema, "type", "string");
	json_object_object_del(schema, "minimum");
	json_object_object_del(schema, "maximum");
	json_object_object_del(schema, "additionalProperties");
	if (tr_json_get(schema, "items"))
		simplify(tr_json_get(schema, "items"));
	if (!properties)
		return;

	json_object_object_foreach(properties, name, property) {
		shorten_help(name, property);
		simplify(property);
	}
}

json_object *tr_mcp_input_schema_new(const struct tr_mcp *mcp, const struct tr_mcp_tool *tool)
{
	unsigned int hidden = TR_PARAM_CLI_ONLY | tr_limits_get_barred(mcp->context.limits);
	json_object *schema = tr_params_schema_new(tool->params, hidden);

	simplify(schema);
	return schema;
}

/* Some clients look at a result's structuredContent only if its tool has an output schema. */
json_object *tr_mcp_output_schema_new(const struct tr_mcp_tool *tool)
{
	json_object *schema = json_object_new_object();

	tr_json_set_string(schema, "type", "object");
	tr_json_set_string(schema, "title", tool->result_schema);
	return schema;
}
