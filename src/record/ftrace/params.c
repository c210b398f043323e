/* SPDX-License-Identifier: MIT */
#include "record/ftrace/params.h"

#include "base/json.h"

static const struct tr_param condition_params[] = {
	{ .name = "event", .flags = TR_PARAM_REQUIRED, .help = "the event to filter" },
	{ .name = "field", .flags = TR_PARAM_REQUIRED, .help = "one of the event's fields" },
	{ .name = "op",
	  TR_PARAM_CHOICES("==", "!=", "<", "<=", ">", ">=", "~", "&"),
	  .flags = TR_PARAM_REQUIRED,
	  .help = "the comparison; ~ matches a glob" },
	{ .name = "value",
	  .type = TR_TYPE_ANY,
	  .flags = TR_PARAM_REQUIRED,
	  .help = "a number or a string" },
	{ 0 },
};

const struct tr_param tr_ftrace_params[] = {
	{ .name = "conditions",
	  .type = TR_TYPE_OBJECT,
	  .members = condition_params,
	  .flags = TR_PARAM_LIST | TR_PARAM_RPC_ONLY,
	  .help = "filters in parts, for forms; all that name an event must hold" },
	{ .name = "tracer",
	  TR_PARAM_CHOICES("function", "function_graph", "timerlat", "osnoise"),
	  .flags = TR_PARAM_SOURCE,
	  .help = "also run this tracer: of function calls, of timer latency or of noise" },
	{ .name = "period",
	  .type = TR_TYPE_DURATION,
	  .group = TR_GROUP_RECORDER,
	  .min = 100000,
	  .max = 1000000000,
	  .help = "between two samples of timerlat (default: 1ms) or osnoise (100ms)" },
	{ .name = "probe",
	  /* It changes the code of running programs, and can read any memory. */
	  .flags = TR_PARAM_LIST | TR_PARAM_SOURCE | TR_PARAM_RUNS,
	  .metavar = "[FILE:]FUNCTION",
	  .help = "time a kernel or user function: vfs_read, '/usr/bin/app:decode(size:int) -> int'" },
	{ .name = "functions",
	  .flags = TR_PARAM_COMMAS | TR_PARAM_SOURCE,
	  .metavar = "GLOB,...",
	  .help = "trace only these functions, or a module's (:mod:NAME); implies the function tracer" },
	{ .name = "graph_roots",
	  .flags = TR_PARAM_COMMAS | TR_PARAM_SOURCE,
	  .metavar = "GLOB,...",
	  .help = "time these functions and what they call; implies function_graph" },
	{ .name = "graph_depth",
	  .type = TR_TYPE_INT,
	  .flags = TR_PARAM_SOURCE,
	  .min = 1,
	  .max = 1000,
	  .help = "follow calls this many levels deep; implies function_graph" },
	{ .name = "markers",
	  .type = TR_TYPE_BOOL,
	  .flags = TR_PARAM_SOURCE,
	  .help = "also record what programs write to trace_marker, and drivers with trace_printk()" },
	{ .name = "until",
	  .flags = TR_PARAM_SOURCE,
	  .metavar = "CONDITION",
	  .group = TR_GROUP_SPIKES,
	  .help = "keep a lead-up until a spike: 'wakeup > 2ms', 'section of frame > 30ms', 'missed deadline', 'EVENT:EXPR', or timerlat's 'latency > 1ms'" },
	{ .name = "until_thread",
	  .metavar = "NAME|TID",
	  .group = TR_GROUP_SPIKES,
	  .help = "count only this thread's latencies as spikes" },
	{ .name = "live",
	  .type = TR_TYPE_BOOL,
	  .group = TR_GROUP_COMMON,
	  .help = "fetch and show the events as they happen, which costs the board more; the default duration is then until stopped" },
	{ .name = "persistent",
	  .type = TR_TYPE_BOOL,
	  .group = TR_GROUP_SPIKES,
	  .help = "keep the last moments in a buffer that survives a reset, for 'tracerec recover'" },
	{ .name = "clock",
	  .metavar = "NAME",
	  .group = TR_GROUP_RECORDER,
	  .help = "the trace clock, such as local, mono or boot" },
	{ 0 },
};

GArray *tr_ftrace_conditions_new(const tr_request *request)
{
	json_object *list = tr_json_get(request->json, "conditions");
	GArray *conditions = g_array_new(false, false, sizeof(struct tr_ftrace_condition));

	for (size_t i = 0; i < tr_json_length(list); i++) {
		json_object *entry = tr_json_at(list, i), *value = tr_json_get(entry, "value");
		struct tr_ftrace_condition condition = {
			.event = tr_json_get_string(entry, "event", ""),
			.field = tr_json_get_string(entry, "field", ""),
			.op = tr_json_get_string(entry, "op", ""),
			.is_number = json_object_is_type(value, json_type_int),
		};

		if (condition.is_number || json_object_is_type(value, json_type_string))
			condition.value = json_object_get_string(value);
		g_array_append_val(conditions, condition);
	}
	return conditions;
}
