#include "board/catalog.h"

#include "base/suggest.h"
#include "base/text.h"

#include <fnmatch.h>
#include <string.h>

bool tr_catalog_matches(const char *pattern, const char *event)
{
	const char *colon = strchrnul(event, ':');
	g_autofree char *own = NULL;

	if (strpbrk(pattern, ":/")) {
		own = g_strdelimit(g_strdup(pattern), "/", ':');
		return fnmatch(own, event, FNM_CASEFOLD) == 0;
	}
	own = g_strndup(event, colon - event);
	return fnmatch(pattern, own, FNM_CASEFOLD) == 0 ||
	       (*colon && fnmatch(pattern, colon + 1, FNM_CASEFOLD) == 0);
}

size_t tr_catalog_select(const GPtrArray *events, const char *pattern, GPtrArray *chosen)
{
	size_t count = 0;

	for (size_t i = 0; i < events->len; i++) {
		if (!tr_catalog_matches(pattern, events->pdata[i]))
			continue;
		count++;
		if (!tr_strings_contain(chosen, events->pdata[i]))
			g_ptr_array_add(chosen, g_strdup(events->pdata[i]));
	}
	return count;
}

char *tr_catalog_complaint_new(const GPtrArray *events, const char *pattern)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *wanted = g_strdelimit(g_strdup(pattern), "/", ':');
	g_autofree char *near = NULL;

	for (size_t i = 0; i < events->len; i++) {
		const char *event = events->pdata[i];
		size_t length = strcspn(event, ":");

		if (!i || strncmp(event, events->pdata[i - 1], length + 1) != 0)
			g_ptr_array_add(names, g_strndup(event, length));
		g_ptr_array_add(names, g_strdup(event));
	}
	near = tr_suggest_new(wanted, (const char *const *)names->pdata, names->len);
	return g_strdup_printf("the board has no event '%.100s'%s", pattern, near);
}

GPtrArray *tr_catalog_functions(tr_session *session, const struct tr_wait *wait, GError **error)
{
	static const char script[] =
		"tr_with_tracefs cat \"$TR_TRACEFS/available_filter_functions\" 2>/dev/null || "
		"tr_refuse 'the kernel cannot trace chosen functions' "
		"'remedy: build it with CONFIG_FUNCTION_TRACER and CONFIG_DYNAMIC_FTRACE'";
	g_autofree char *text = tr_session_check(session, script, wait, error);
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
	GPtrArray *names;
	char *rest;

	if (!text)
		return NULL;

	names = g_ptr_array_new_with_free_func(g_free);
	for (char *name = strtok_r(text, "\n", &rest); name; name = strtok_r(NULL, "\n", &rest)) {
		name[strcspn(name, " ")] = '\0'; /* " [module]" */
		if (!g_str_has_prefix(name, "__ftrace_invalid_address") &&
		    g_hash_table_add(seen, name))
			g_ptr_array_add(names, g_strdup(name));
	}
	tr_strings_sort(names);
	return names;
}
