#include "cli/values.h"

#include "base/embedded.h"
#include "base/file.h"
#include "base/json-file.h"
#include "board/inventory.h"
#include "board/seen.h"
#include "trace/trace.h"

#include <string.h>

#define TRACE_PATIENCE_MS 1500
#define BUILT_IN_RECIPES "recipes/"

static void add_boards(GPtrArray *values)
{
	g_autoptr(GPtrArray) names = tr_inventory_select(NULL, NULL);

	for (size_t i = 0; names && i < names->len; i++)
		g_ptr_array_add(values, g_strdup(names->pdata[i]));
	g_ptr_array_add(values, g_strdup("qemu-arm64"));
	g_ptr_array_add(values, g_strdup("qemu-armhf"));
}

static bool is_built_in_recipe(const struct tr_embedded *file)
{
	return g_str_has_prefix(file->path, BUILT_IN_RECIPES) &&
	       !strchr(file->path + strlen(BUILT_IN_RECIPES), '/');
}

static void add_recipe(const char *file_name, GPtrArray *values)
{
	if (g_str_has_suffix(file_name, ".json"))
		g_ptr_array_add(values, g_strndup(file_name, strlen(file_name) - strlen(".json")));
}

static void add_recipes(GPtrArray *values)
{
	g_autofree char *folder = tr_home_path_new(TR_HOME_CONFIG, "recipes");
	g_autoptr(GPtrArray) own = tr_dir_list(folder, NULL);

	for (size_t i = 0; own && i < own->len; i++)
		add_recipe(own->pdata[i], values);
	for (const struct tr_embedded *file = tr_embedded_files; file->path; file++) {
		if (is_built_in_recipe(file))
			add_recipe(file->path + strlen(BUILT_IN_RECIPES), values);
	}
}

/* Systems alone until something is typed, since a kernel has two thousand events. */
static void add_event(const char *event, const char *prefix, GPtrArray *values)
{
	const char *colon = strchr(event, ':');

	if (colon && strchr(prefix, ':')) {
		g_ptr_array_add(values, g_strdup(event));
		return;
	}
	g_ptr_array_add(values, g_strndup(event, strcspn(event, ":")));
	if (colon && *prefix)
		g_ptr_array_add(values, g_strdup(colon + 1));
}

static void add_events(GStrv events, const char *prefix, GPtrArray *values)
{
	for (char **event = events; *event; event++)
		add_event(*event, prefix, values);
	g_strfreev(events);
}

/* For a board that has not been seen, the recipes' events are a fair guess. */
static void add_board_events(const struct tr_value_query *query, GPtrArray *values)
{
	add_events(tr_seen_events_new(query->board ? query->board : ""), query->prefix, values);
	if (values->len)
		return;

	for (const struct tr_embedded *file = tr_embedded_files; file->path; file++) {
		g_autoptr(json_object) recipe =
			is_built_in_recipe(file) ?
				tr_json_file_parse(file->path, file->text, NULL) :
				NULL;

		add_events(tr_json_get_strv_new(recipe, "events"), query->prefix, values);
	}
}

static void add_trace_events(const char *path, GPtrArray *values)
{
	struct tr_wait wait = tr_wait_within(NULL, TRACE_PATIENCE_MS);
	g_autoptr(GError) error = NULL;
	g_autoptr(tr_trace) trace = tr_trace_open(path, TR_OPEN_PARTIAL, &wait, &error);

	for (uint32_t i = 1; trace && i < tr_trace_get_type_count(trace); i++)
		g_ptr_array_add(values, g_strdup(tr_trace_get_type(trace, i)->name));
}

void tr_values_collect(const struct tr_value_query *query, GPtrArray *values)
{
	const struct tr_param *param = query->param;

	for (const char *const *choice = param->choices; choice && *choice; choice++)
		g_ptr_array_add(values, g_strdup(*choice));

	if (param->flags & TR_PARAM_BOARD)
		add_boards(values);
	else if (g_str_equal(param->name, "recipe"))
		add_recipes(values);
	else if (query->trace && g_str_equal(param->name, "events"))
		add_trace_events(query->trace, values);
	else if (param->flags & TR_PARAM_EVENTS)
		add_board_events(query, values);
}
