/* The inventory and host keys: board add, remove, list and forget. */
#include "board/inventory.h"
#include "api/board-argument.h"
#include "api/op.h"
#include "base/json.h"
#include "base/text.h"
#include "board/provider.h"

#include <string.h>

static const struct tr_param add_params[] = {
	TR_PARAMS_INCLUDE(tr_inventory_params),
	{ "replace", TR_TYPE_BOOL, .help = "overwrite a board of the same name" },
	{ 0 },
};

static const struct tr_param remove_params[] = {
	{ "name", TR_TYPE_STRING, TR_PARAM_REQUIRED | TR_PARAM_POSITIONAL | TR_PARAM_BOARD,
	  "the board's name in the inventory", .metavar = "NAME" },
	{ 0 },
};

static const struct tr_param list_params[] = {
	{ "tags", TR_TYPE_STRING, TR_PARAM_LIST | TR_PARAM_COMMAS,
	  "only the boards that have all of these tags", .metavar = "TAG" },
	{ 0 },
};

static const struct tr_param forget_params[] = {
	TR_BOARD_ARGUMENT,
	TR_PARAMS_INCLUDE(tr_board_params),
	{ 0 },
};

static json_object *document_new(const char *schema)
{
	g_autofree char *path = tr_inventory_path_new();
	json_object *document = tr_json_document_new(schema);

	tr_json_set_string(document, "inventory", path);
	return document;
}

/* Takes entry, which is NULL when the change failed. */
static json_object *change_new(const char *change, json_object *entry)
{
	json_object *result = entry ? document_new("board-change/1") : NULL;

	if (result) {
		tr_json_set_string(result, "change", change);
		tr_json_set(result, "board", entry);
	}
	return result;
}

static json_object *run_add(struct tr_call *call, GError **error)
{
	g_autoptr(json_object) entry = tr_json_copy(call->params);
	bool replace = tr_json_get_bool(call->params, "replace", false);

	json_object_object_del(entry, "replace");
	return change_new("added",
			  tr_inventory_add(entry, replace, call->observer, &call->wait, error));
}

static json_object *run_remove(struct tr_call *call, GError **error)
{
	const char *name = tr_json_get_string(call->params, "name", "");

	return change_new("removed", tr_inventory_remove(name, call->observer, &call->wait, error));
}

static void print_change(const struct tr_call *call, json_object *result)
{
	g_autofree char *path = tr_text_printable_new(tr_json_get_string(result, "inventory", ""));

	fprintf(call->out, "%s %s (%s)\n", tr_json_get_string(result, "change", ""),
		tr_json_get_string(tr_json_get(result, "board"), "name", ""), path);
}

static json_object *built_in_new(const struct tr_built_in *board)
{
	json_object *entry = json_object_new_object();

	tr_json_set_string(entry, "name", board->name);
	tr_json_set_string(entry, "address", board->name);
	tr_json_set_string(entry, "description", board->description);
	tr_json_set_bool(entry, "built_in", true);
	return entry;
}

static json_object *run_list(struct tr_call *call, GError **error)
{
	g_auto(GStrv) tags = tr_json_get_strv_new(call->params, "tags");
	g_autoptr(json_object) entries = tr_inventory_read(error);
	g_autoptr(GPtrArray) built_in = tr_boards_built_in();
	json_object *result, *boards;

	if (!entries)
		return NULL;

	for (size_t i = 0; i < built_in->len; i++)
		tr_json_push(entries, built_in_new(built_in->pdata[i]));
	result = document_new("boards/1");
	boards = tr_json_set_array(result, "boards");
	for (size_t i = 0; i < tr_json_length(entries); i++) {
		if (tr_inventory_has_tags(tr_json_at(entries, i), (const char *const *)tags))
			tr_json_push(boards, json_object_get(tr_json_at(entries, i)));
	}
	return result;
}

enum { COLUMNS = 4 };

static void add_row(GPtrArray *cells, json_object *entry)
{
	g_auto(GStrv) tags = tr_json_get_strv_new(entry, "tags");
	g_autofree char *joined = g_strjoinv(",", tags);
	const char *jump = tr_json_get_string(entry, "jump", NULL);
	g_autofree char *address = g_strconcat(tr_json_get_string(entry, "address", ""),
					       jump ? " via " : NULL, jump, NULL);
	const char *row[COLUMNS] = { tr_json_get_string(entry, "name", ""),
				     tr_json_get(entry, "built_in") ? "built in" : address, joined,
				     tr_json_get_string(entry, "description", "") };

	for (size_t i = 0; i < COLUMNS; i++)
		g_ptr_array_add(cells, tr_text_printable_new(row[i]));
}

static void print_list(const struct tr_call *call, json_object *result)
{
	static const char *const titles[COLUMNS] = { "NAME", "ADDRESS", "TAGS", "DESCRIPTION" };
	g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GString) line = g_string_new(NULL);
	json_object *boards = tr_json_get(result, "boards");
	long widths[COLUMNS] = { 0 };

	for (size_t i = 0; i < COLUMNS; i++)
		g_ptr_array_add(cells, g_strdup(titles[i]));
	for (size_t i = 0; i < tr_json_length(boards); i++)
		add_row(cells, tr_json_at(boards, i));
	for (size_t i = 0; i < cells->len; i++)
		widths[i % COLUMNS] = MAX(widths[i % COLUMNS], g_utf8_strlen(cells->pdata[i], -1));

	for (size_t i = 0; i < cells->len; i++) {
		const char *cell = cells->pdata[i];

		g_string_append_printf(line, "%s%*s", cell,
				       (int)(widths[i % COLUMNS] + 2 - g_utf8_strlen(cell, -1)),
				       "");
		if (i % COLUMNS == COLUMNS - 1) {
			fprintf(call->out, "%s\n", g_strchomp(line->str));
			g_string_truncate(line, 0);
		}
	}
}

static json_object *run_forget(struct tr_call *call, GError **error)
{
	const char *name = tr_json_get_string(call->params, "board", "");
	unsigned int count = 0;
	json_object *result;

	if (!tr_board_forget(name, call->params, &count, call->observer, &call->wait, error))
		return NULL;

	result = tr_json_document_new("board-forget/1");
	tr_json_set_string(result, "board", name);
	tr_json_set_int(result, "keys", count);
	return result;
}

static void print_forget(const struct tr_call *call, json_object *result)
{
	g_autofree char *name = tr_text_printable_new(tr_json_get_string(result, "board", ""));

	fprintf(call->out, "%s %s\n",
		tr_json_get_int(result, "keys", 0) ? "forgot the old host key of" :
						     "no host key was known for",
		name);
}

const struct tr_op tr_op_board_add = {
	.name = "board.add",
	.command = "board add",
	.summary = "give a board a name in the inventory",
	.description =
		"Stores the address and the options under a name that --board accepts. Nothing is connected to, and no password is stored.",
	.examples =
		"tracerec board add imx8 root@192.168.7.2 --key ~/.ssh/lab --tags arm64,nightly\n"
		"tracerec board add rack3 debian@10.0.3.14 --jump me@build --sudo always\n",
	.params = add_params,
	.result_schema = "board-change",
	.flags = TR_OP_CHANGES,
	.run = run_add,
	.print = print_change,
};

const struct tr_op tr_op_board_remove = {
	.name = "board.remove",
	.command = "board remove",
	.summary = "take a board out of the inventory",
	.description = "Its host key stays known, and its recordings stay where they are.",
	.examples = "tracerec board remove imx8\n",
	.params = remove_params,
	.result_schema = "board-change",
	.flags = TR_OP_CHANGES,
	.run = run_remove,
	.print = print_change,
};

const struct tr_op tr_op_board_list = {
	.name = "board.list",
	.command = "board list",
	.summary = "list the boards that have names",
	.description = "Shows the inventory and the emulated boards, without connecting to any.",
	.examples = "tracerec board list\n"
		    "tracerec board list --tags nightly --json\n",
	.params = list_params,
	.result_schema = "boards",
	.flags = TR_OP_MCP,
	.run = run_list,
	.print = print_list,
};

const struct tr_op tr_op_board_forget = {
	.name = "board.forget",
	.command = "board forget",
	.summary = "forget the host key of a board that was reflashed",
	.description =
		"The next connection treats the board as new. With --accept-host-key its present key is trusted at once. The files in ~/.ssh are not changed.",
	.examples = "tracerec board forget imx8 --accept-host-key\n",
	.params = forget_params,
	.result_schema = "board-forget",
	.flags = TR_OP_CHANGES,
	.run = run_forget,
	.print = print_forget,
};
