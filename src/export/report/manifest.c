/* SPDX-License-Identifier: MIT */
/* Printing caches text in a value, and threads share a report, so only copies are printed. */
#include "export/report/manifest.h"

#include "base/text.h"
#include "query/report/json.h"

void tr_page_add_board(struct tr_page *page, const tr_report *report)
{
	const tr_manifest *manifest = report->recording;
	g_autofree char *tools =
		manifest && manifest->tool ? tr_manifest_tools_new(manifest) : NULL;
	g_autoptr(GString) text = g_string_new(NULL);

	if (!manifest)
		return;
	tr_append_known(text, "", manifest->board ? manifest->board->name : NULL);
	tr_append_known(text, ", recorded with ", tools);
	tr_append_known(text, " at ", manifest->started);
	tr_append_known(text, ", ", manifest->status);
	if (text->len)
		tr_page_fact(page, "Board", "%s", text->str);
}

/* Indented text is code to Markdown, whatever it holds. */
static void add_code(struct tr_page *page, const char *text)
{
	g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", -1);

	for (char **line = lines; *line; line++) {
		g_string_append(page->out, "    ");
		tr_text_append_printable(page->out, *line, -1);
		g_string_append_c(page->out, '\n');
	}
}

void tr_page_add_request(struct tr_page *page, const tr_report *report)
{
	const tr_manifest *manifest = report->recording;
	g_autoptr(json_object) request = manifest ? tr_json_copy(manifest->request) : NULL;

	if (request) {
		tr_page_heading(page, "Request");
		add_code(page, tr_json_get_text(request, false));
	}
	if (!manifest || !manifest->commands || !manifest->commands->len)
		return;
	tr_page_heading(page, "Commands on the board");
	for (unsigned int i = 0; i < manifest->commands->len; i++)
		add_code(page, manifest->commands->pdata[i]);
}

struct listing {
	tr_fact_fn *add;
	void *data;
};

static void list_value(struct listing to, const char *section, const char *name, json_object *value)
{
	json_type type = json_object_get_type(value);

	if (value)
		to.add(to.data, section, name,
		       type == json_type_string ? json_object_get_string(value) :
						  tr_json_get_text(value, false),
		       type == json_type_int || type == json_type_double);
}

static void list_members(struct listing to, const char *section, json_object *object)
{
	if (!json_object_is_type(object, json_type_object))
		return;
	json_object_object_foreach(object, key, value)
		list_value(to, section, key, value);
}

void tr_report_list_facts(const tr_report *report, tr_fact_fn *add, void *data)
{
	static const char *const keys[] = { "tool", "status", "started" };
	g_autoptr(json_object) info = tr_report_info_to_json(&report->info);
	g_autoptr(json_object) selection = tr_report_selection_to_json(report->selection);
	g_autoptr(json_object) manifest = tr_manifest_to_json(report->recording);
	json_object *commands = tr_json_get(manifest, "commands");
	const struct listing to = { add, data };

	list_members(to, "info", info);
	list_members(to, "selection", selection);
	list_members(to, "board", tr_json_get(manifest, "board"));
	for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
		list_value(to, "recording", keys[i], tr_json_get(manifest, keys[i]));
	list_members(to, "request", tr_json_get(manifest, "request"));
	for (size_t i = 0; i < tr_json_length(commands); i++)
		list_value(to, "command", NULL, tr_json_at(commands, i));
}
