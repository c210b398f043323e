/* tracerec list, verify and recipes. */
#include "api/op.h"
#include "api/print.h"
#include "base/json.h"
#include "base/units.h"
#include "record/recipe.h"
#include "store/recording.h"
#include "trace/packed.h"

#include <string.h>

#define MAX_WIDTH 40

static const char *cell(json_object *rows, size_t index, const char *key)
{
	return tr_json_get_string(tr_json_at(rows, index), key, "");
}

static int width_of(json_object *rows, const char *key, size_t least)
{
	for (size_t i = 0; i < tr_json_length(rows); i++)
		least = MAX(least, strlen(cell(rows, i, key)));
	return (int)MIN(least, MAX_WIDTH);
}

static json_object *run_list(struct tr_call *call, GError **error)
{
	json_object *result = tr_recording_list(
		tr_json_get_string(call->params, "dir", TR_RECORDINGS_DIR), &call->wait, error);
	json_object *rows = tr_json_get(result, "recordings");
	int64_t older =
		(int64_t)tr_json_length(rows) - tr_json_get_int(call->params, "newest", INT64_MAX);

	if (older > 0)
		json_object_array_del_idx(rows, 0, (size_t)older);
	return result;
}

/* Such as tracefs+perf. */
static char *tools_new(json_object *row)
{
	g_auto(GStrv) companions = tr_json_get_strv_new(row, "companions");
	GString *text = g_string_new(tr_json_get_string(row, "tool", ""));

	for (char **name = companions; *name; name++)
		g_string_append_printf(text, "+%s", *name);
	return g_string_free(text, false);
}

static void print_list(const struct tr_call *call, json_object *result)
{
	static const char format[] = "%-19.19s  %-*s  %-*s  %-9s  %9s  %-7s  %s\n";
	json_object *rows = tr_json_get(result, "recordings");
	json_object *unreadable = tr_json_get(result, "unreadable");
	g_autoptr(GPtrArray) tools = g_ptr_array_new_with_free_func(g_free);
	int width = width_of(rows, "board", strlen("BOARD")), tools_width = strlen("trace-cmd");

	for (size_t i = 0; i < tr_json_length(rows); i++) {
		g_ptr_array_add(tools, tools_new(tr_json_at(rows, i)));
		tools_width = (int)CLAMP(strlen(tools->pdata[i]), (size_t)tools_width, MAX_WIDTH);
	}
	if (tr_json_length(rows))
		tr_print(call, format, "STARTED (UTC)", width, "BOARD", tools_width, "TOOL",
			 "STATUS", "SIZE", "LOSS", "FOLDER");
	else
		tr_print(call, "No recordings.\n");
	for (size_t i = 0; i < tr_json_length(rows); i++)
		tr_print(call, format, cell(rows, i, "started"), width, cell(rows, i, "board"),
			 tools_width, (char *)tools->pdata[i], cell(rows, i, "status"),
			 tr_size_text(tr_json_get_int(tr_json_at(rows, i), "bytes", 0)).s,
			 cell(rows, i, "loss"), cell(rows, i, "folder"));
	for (size_t i = 0; i < tr_json_length(unreadable); i++)
		tr_print(call, "unreadable: %s\n", cell(unreadable, i, "message"));
}

const struct tr_op tr_op_list = {
	.name = "recording.list",
	.command = "list",
	.summary = "list recordings",
	.description = "Lists the recordings at or below a folder, oldest first.",
	.examples = "tracerec list\n"
		    "tracerec list /srv/nightly --json\n",
	.params =
		(const struct tr_param[]){
			{ .name = "dir",
			  .flags = TR_PARAM_POSITIONAL | TR_PARAM_READS,
			  .metavar = "DIR",
			  .help = "where to look (default: ./recordings)" },
			{ .name = "newest",
			  .type = TR_TYPE_INT,
			  .min = 1,
			  .max = 1000000,
			  .metavar = "N",
			  .help = "only the last N" },
			{ 0 },
		},
	.result_schema = "recordings",
	.flags = TR_OP_MCP,
	.run = run_list,
	.print = print_list,
};

static json_object *verify_packed(const char *path, const struct tr_wait *wait, GError **error)
{
	g_autoptr(tr_packed) packed = tr_packed_open(path, wait, error);
	json_object *result;

	if (!packed)
		return NULL;
	if (packed->damage) {
		g_propagate_error(error, g_steal_pointer(&packed->damage));
		return NULL;
	}
	result = tr_recording_verify(packed->path, wait, error);
	if (result)
		tr_json_set_string(result, "folder", path);
	else
		tr_packed_rename(packed, &(*error)->message);
	return result;
}

static json_object *run_verify(struct tr_call *call, GError **error)
{
	const char *path = tr_json_get_string(call->params, "dir", "");
	json_object *result = tr_packed_recognise(path) ?
				      verify_packed(path, &call->wait, error) :
				      tr_recording_verify(path, &call->wait, error);

	if (result && !tr_json_get_bool(result, "ok", false))
		call->exit_status = 4;
	return result;
}

static void print_verify(const struct tr_call *call, json_object *result)
{
	json_object *files = tr_json_get(result, "files");

	for (size_t i = 0; i < tr_json_length(files); i++)
		tr_print(call, "%-10s %s\n", cell(files, i, "status"), cell(files, i, "path"));
	tr_print(call, "%s %s\n", tr_json_get_string(result, "folder", ""),
		 tr_json_get_bool(result, "ok", false) ?
			 "is as it was recorded" :
			 "is DAMAGED; restore it from a copy, or record again");
}

const struct tr_op tr_op_verify = {
	.name = "recording.verify",
	.command = "verify",
	.summary = "check a recording against its hashes",
	.description = "Exits with 4 if a file is missing or has changed since it was recorded.",
	.examples = "tracerec verify recordings/lag\n",
	.params =
		(const struct tr_param[]){
			{ .name = "dir",
			  .flags = TR_PARAM_REQUIRED | TR_PARAM_POSITIONAL | TR_PARAM_READS,
			  .metavar = "DIR",
			  .help = "a recording folder, or an archive of one" },
			{ 0 },
		},
	.result_schema = "verify",
	.run = run_verify,
	.print = print_verify,
};

static json_object *run_recipes(struct tr_call *call, GError **error)
{
	g_autoptr(json_object) schema = NULL;

	if (!tr_json_get_bool(call->params, "schema", false))
		return tr_recipe_list();

	schema = tr_params_schema_new(tr_recipe_file_params, 0);
	tr_json_set_string(schema, "$schema", "https://json-schema.org/draft/2020-12/schema");
	tr_json_set_string(schema, "title", "A recipe for tracerec record");
	fprintf(call->out, "%s\n", tr_json_get_text(schema, true));
	call->printed = true;
	return NULL;
}

static void print_recipes(const struct tr_call *call, json_object *result)
{
	json_object *rows = tr_json_get(result, "recipes");
	int width = width_of(rows, "name", 0);

	for (size_t i = 0; i < tr_json_length(rows); i++)
		tr_print(call, "%-*s  %s%s%s\n", width, cell(rows, i, "name"),
			 cell(rows, i, "description"), cell(rows, i, "error"),
			 *cell(rows, i, "path") ? " (yours)" : "");
}

const struct tr_op tr_op_recipes = {
	.name = "recipe.list",
	.command = "recipes",
	.summary = "list the recipes for 'record --recipe'",
	.description = "Lists the shipped recipes, and yours in $XDG_CONFIG_HOME/tracerec/recipes.",
	.examples = "tracerec recipes\n"
		    "tracerec recipes --json\n",
	.params =
		(const struct tr_param[]){
			{ .name = "schema",
			  .type = TR_TYPE_BOOL,
			  .flags = TR_PARAM_CLI_ONLY,
			  .help = "print the JSON Schema of a recipe file instead" },
			{ 0 },
		},
	.result_schema = "recipes",
	.flags = TR_OP_MCP,
	.run = run_recipes,
	.print = print_recipes,
};
