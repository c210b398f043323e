/* SPDX-License-Identifier: MIT */
/* Work items, which the kernel's worker threads run, by their function. */
#include "analysis/module.h"

const struct tr_track_type tr_track_type_workqueue = {
	.name = "workqueue",
	.title = "Work items",
	.short_title = "Work items",
	.singular = "work item",
	.subject = "Function",
	.row_title = "work items",
	.options = "--events workqueue",
	.flags = TR_TRACK_LATENCY | TR_TRACK_SUMS | TR_TRACK_ADDRESS | TR_TRACK_CODE,
};

enum { WORK, FUNCTION };

static void on_start(struct tr_pass *pass, const struct tr_field *args)
{
	const struct tr_track_type *type = &tr_track_type_workqueue;
	struct tr_span span = { .in_interrupt = pass->event->context > TR_IN_TASK };
	struct tr_slice *open;

	/* Perfetto can give the function's name in place of its address. */
	if (args[FUNCTION].type == TR_FIELD_STRING)
		span.name = tr_pass_intern(pass, type, tr_str_of(args[FUNCTION].s));
	else
		span.id = args[FUNCTION].i;
	/* A worker runs one item at a time, but that of a BH workqueue can interrupt it. */
	while ((open = tr_slice_get_innermost(pass, type, pass->thread)) &&
	       (open->span.in_interrupt || !span.in_interrupt))
		tr_slice_drop(pass, open);
	tr_slice_begin(pass, type, args[WORK].u, span);
}

static void on_end(struct tr_pass *pass, const struct tr_field *args)
{
	tr_slice_end(pass,
		     tr_slice_find(pass, &tr_track_type_workqueue, pass->thread, args[WORK].u));
}

const struct tr_module tr_module_workqueue = {
	.wants =
		(const struct tr_want[]){
			{ "workqueue_execute_start", { "work", "function" }, .handle = on_start },
			{ "workqueue_execute_end", { "work" }, .handle = on_end },
			{ 0 },
		},
};
