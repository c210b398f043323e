/* SPDX-License-Identifier: MIT */
/* The calls of a function graph. */
#include "analysis/module.h"

const struct tr_track_type tr_track_type_function = {
	.name = "function",
	.compared = true,
	.title = "Functions",
	.short_title = "Functions",
	.singular = "call",
	.subject = "Function",
	.row_title = "functions",
	.options = "--graph-roots FUNCTION",
	.flags = TR_TRACK_LATENCY | TR_TRACK_NESTS | TR_TRACK_SELF_TIME | TR_TRACK_SUMS |
		 TR_TRACK_ADDRESS | TR_TRACK_CODE,
	.order = 13,
};

static void on_entry(struct tr_pass *pass, const struct tr_field *args)
{
	uint64_t address = pass->event->func.address;

	tr_slice_begin(pass, &tr_track_type_function, address,
		       (struct tr_span){ .id = (int64_t)address });
}

static void on_return(struct tr_pass *pass, const struct tr_field *args)
{
	struct tr_slice *call = tr_slice_find(pass, &tr_track_type_function, pass->thread,
					      pass->event->func.address);

	if (call)
		call->span.in_interrupt = pass->event->context > TR_IN_TASK;
	tr_slice_end(pass, call);
}

const struct tr_module tr_module_functions = {
	.wants =
		(const struct tr_want[]){
			{ .kind = TR_EVENT_FUNC_ENTRY, .handle = on_entry },
			{ .kind = TR_EVENT_FUNC_EXIT, .handle = on_return },
			{ 0 },
		},
};
