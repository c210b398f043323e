/* SPDX-License-Identifier: MIT */
#include "analysis/graph.h"

bool tr_graph_get_times(struct tr_cursor *cursor, const struct tr_event *event,
			struct tr_call_times *times)
{
	const struct tr_field *fields;
	size_t count = tr_cursor_get_fields(cursor, event, &fields);

	*times = (struct tr_call_times){ 0 };
	for (size_t i = 0; i < count; i++) {
		if (fields[i].type == TR_FIELD_STRING)
			continue;
		if (g_str_equal(fields[i].name, "calltime"))
			times->call_ns = fields[i].u;
		else if (g_str_equal(fields[i].name, "rettime"))
			times->return_ns = fields[i].u;
	}
	return times->call_ns && times->call_ns <= times->return_ns &&
	       times->return_ns <= INT64_MAX;
}
