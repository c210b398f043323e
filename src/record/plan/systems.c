#include "record/plan/systems.h"

#include "base/registry.h"
#include "base/text.h"
#include "board/catalog.h"
#include "record/recorders.h"

#include <string.h>

/* Another recorder, or an option such as --until, brings events of its own. */
static bool is_plain(const tr_request *request)
{
	if (!g_str_equal(request->tool, "auto") && !g_str_equal(request->tool, "tracefs"))
		return false;

	for (const struct tr_recorder *const *each = tr_recorders; *each; each++) {
		g_autoptr(GPtrArray) options =
			(*each)->params ? tr_params_flatten((*each)->params) : g_ptr_array_new();

		for (size_t i = 0; i < options->len; i++) {
			if (tr_request_has(request, ((struct tr_param *)options->pdata[i])->name))
				return false;
		}
	}
	return true;
}

/* The folder of ftrace's own events also has ones that cannot be turned on. */
static bool add_systems(char *const *patterns, GPtrArray *systems)
{
	for (; *patterns; patterns++) {
		size_t length = strspn(*patterns, G_CSET_a_2_z G_CSET_DIGITS "_");
		g_autofree char *system = g_strndup(*patterns, length);

		if (!length || (*patterns)[length] != ':' || g_str_equal(system, "ftrace"))
			return false;
		if (!tr_strings_contain(systems, system))
			g_ptr_array_add(systems, g_steal_pointer(&system));
	}
	return true;
}

GPtrArray *tr_systems_new(const tr_request *request)
{
	GPtrArray *systems = g_ptr_array_new_with_free_func(g_free);

	if (!is_plain(request) || !add_systems(request->events, systems) ||
	    !add_systems(request->optional_events, systems))
		g_ptr_array_set_size(systems, 0);
	tr_strings_sort(systems);
	return systems;
}

bool tr_systems_suffice(const struct tr_facts *facts, const tr_request *request)
{
	g_autoptr(GPtrArray) needed = tr_systems_new(request);
	g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);

	if (!facts->listed_systems->len)
		return true;

	for (size_t i = 0; i < needed->len; i++) {
		if (!tr_strings_contain(facts->listed_systems, needed->pdata[i]))
			return false;
	}
	/* A near name may be in any system. */
	for (char **pattern = request->events; *pattern; pattern++) {
		if (!tr_catalog_select(facts->events, *pattern, found))
			return false;
	}
	return needed->len && facts->events->len;
}
