/* SPDX-License-Identifier: MIT */
/* The time that the scheduler itself takes, which Phoenix-RTOS traces. */
#include "analysis/module.h"

const struct tr_track_type tr_track_type_scheduler = {
	.name = "scheduler",
	.compared = true,
	.title = "Scheduler",
	.short_title = "Scheduler",
	.singular = "scheduler run",
	.subject = "Name",
	.row_title = "scheduler",
	.flags = TR_TRACK_OF_CPU | TR_TRACK_LATENCY | TR_TRACK_NESTS | TR_TRACK_HANDLER,
	.order = 11,
};

static void on_entry(struct tr_pass *pass, const struct tr_field *args)
{
	tr_handler_enter(pass, &tr_track_type_scheduler, 0, tr_track_type_scheduler.name);
}

static void on_return(struct tr_pass *pass, const struct tr_field *args)
{
	tr_handler_exit(pass, &tr_track_type_scheduler);
}

const struct tr_module tr_module_scheduler = {
	.wants =
		(const struct tr_want[]){
			{ .kind = TR_EVENT_SCHEDULER_ENTRY, .handle = on_entry },
			{ .kind = TR_EVENT_SCHEDULER_EXIT, .handle = on_return },
			{ 0 },
		},
};
