#include "cli/values.h"

#include "base/json.h"
#include "board/inventory.h"
#include "board/seen.h"
#include "record/recipe.h"
#include "service/detached.h"
#include "trace/trace.h"

#include <string.h>

#define TRACE_PATIENCE_MS 1500

static void add_recipes(GPtrArray *values)
{
	g_autoptr(json_object) list = tr_recipe_list();
	json_object *rows = tr_json_get(list, "recipes");

	for (size_t i = 0; i < tr_json_length(rows); i++)
		g_ptr_array_add(values,
				g_strdup(tr_json_get_string(tr_json_at(rows, i), "name", "")));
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

static void add_recipe_events(const char *prefix, GPtrArray *values)
{
	g_autoptr(json_object) list = tr_recipe_list();
	json_object *rows = tr_json_get(list, "recipes");

	for (size_t i = 0; i < tr_json_length(rows); i++)
		add_events(
			tr_json_get_strv_new(tr_json_get(tr_json_at(rows, i), "recipe"), "events"),
			prefix, values);
}

/* For a board that has not been seen, the recipes' events are a fair guess. */
static void add_board_events(const struct tr_value_query *query, GPtrArray *values)
{
	add_events(tr_seen_events_new(query->board ? query->board : ""), query->prefix, values);
	if (!values->len)
		add_recipe_events(query->prefix, values);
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
		g_ptr_array_extend_and_steal(values, tr_board_names_new());
	else if (g_str_equal(param->name, "recipe"))
		add_recipes(values);
	else if (g_str_equal(param->name, "job"))
		g_ptr_array_extend_and_steal(values, tr_detached_ids_new());
	else if (query->trace && g_str_equal(param->name, "events"))
		add_trace_events(query->trace, values);
	else if (param->flags & TR_PARAM_EVENTS)
		add_board_events(query, values);
}
