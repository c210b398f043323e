/* The choices that every recorder makes in the same way: events, filters and buffer size. */
#include "record/recorder.h"

#include "base/text.h"
#include "board/catalog.h"

#define DEFAULT_BUFFER_BYTES ((uint64_t)4 << 20)
#define MAX_COMPLAINTS 20

GPtrArray *tr_plan_choose_optional(const tr_plan *plan, const GPtrArray *available,
				   GPtrArray *chosen)
{
	g_autoptr(GPtrArray) skipped = g_ptr_array_new_with_free_func(g_free);

	for (char **name = plan->request->optional_events; *name; name++) {
		if (!tr_catalog_select(available, *name, chosen))
			g_ptr_array_add(skipped, g_strdup(*name));
	}
	return skipped->len ? g_steal_pointer(&skipped) : NULL;
}

GPtrArray *tr_plan_choose_events(const tr_plan *plan, const GPtrArray *available,
				 GPtrArray **skipped, GError **error)
{
	g_autoptr(GPtrArray) chosen = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) complaints = g_ptr_array_new_with_free_func(g_free);
	const tr_request *request = plan->request;
	g_autofree char *message = NULL;

	for (char **name = request->events; *name && complaints->len < MAX_COMPLAINTS; name++) {
		if (!tr_catalog_select(available, *name, chosen))
			g_ptr_array_add(complaints, tr_catalog_complaint_new(available, *name));
	}
	*skipped = tr_plan_choose_optional(plan, available, chosen);
	if (*skipped && !complaints->len && !chosen->len)
		g_ptr_array_add(complaints, g_strdup("the board has none of the optional events"));
	if (!complaints->len) {
		tr_strings_sort(chosen);
		return g_steal_pointer(&chosen);
	}

	message = tr_strings_join_new(complaints, "\n");
	tr_fail(error, TR_ERROR_REFUSED, "%s", message);
	tr_remedy(error, "'tracerec board events BOARD WORD' searches the board's events");
	return NULL;
}

void tr_kernel_filters_add(GHashTable *filters, const char *event, const char *expression)
{
	const char *before = g_hash_table_lookup(filters, event);

	g_hash_table_insert(filters, g_strdup(event),
			    before ? g_strdup_printf("(%s) && (%s)", before, expression) :
				     g_strdup(expression));
}

GPtrArray *tr_events_among(const GPtrArray *chosen, const char *pattern, const char *what,
			   GError **error)
{
	g_autoptr(GPtrArray) events = g_ptr_array_new_with_free_func(g_free);

	if (tr_catalog_select(chosen, pattern, events))
		return g_steal_pointer(&events);

	tr_fail(error, TR_ERROR_REFUSED,
		"%s names '%.100s', which is not among the recorded events", what, pattern);
	tr_remedy(error, "check its spelling, or add it to --events");
	return NULL;
}

GHashTable *tr_plan_choose_filters(const tr_plan *plan, const GPtrArray *chosen, GError **error)
{
	g_autoptr(GHashTable) filters =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);

	for (size_t i = 0; i < plan->request->filters->len; i++) {
		struct tr_kernel_filter *filter =
			&g_array_index(plan->request->filters, struct tr_kernel_filter, i);
		g_autoptr(GPtrArray) events =
			tr_events_among(chosen, filter->event, "a filter", error);

		if (!events)
			return NULL;
		for (size_t j = 0; j < events->len; j++)
			tr_kernel_filters_add(filters, events->pdata[j], filter->expression);
	}
	return g_steal_pointer(&filters);
}

bool tr_plan_choose_buffer(const tr_plan *plan, const struct tr_facts *facts, uint64_t *bytes,
			   GError **error)
{
	*bytes = plan->request->buffer_bytes;
	if (*bytes)
		return tr_facts_check_memory(facts, *bytes, error);

	*bytes = DEFAULT_BUFFER_BYTES;
	while (*bytes > 65536 && !tr_facts_check_memory(facts, *bytes * 4, NULL))
		*bytes /= 2;
	return true;
}
