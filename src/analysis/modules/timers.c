/* SPDX-License-Identifier: MIT */
/* The callbacks of high-resolution timers, which run inside an interrupt or a softirq. */
#include "analysis/module.h"

const struct tr_track_type tr_track_type_timer = {
	.name = "timer",
	.compared = true,
	.title = "Timer callbacks",
	.short_title = "Timers",
	.singular = "timer",
	.subject = "Callback",
	.row_title = "timers",
	.options = "--events timer",
	.flags = TR_TRACK_OF_CPU | TR_TRACK_LATENCY | TR_TRACK_NESTS | TR_TRACK_HANDLER |
		 TR_TRACK_CALLBACK | TR_TRACK_ADDRESS | TR_TRACK_CODE,
	.order = 10,
};

static void on_entry(struct tr_pass *pass, const struct tr_field *args)
{
	tr_handler_enter(pass, &tr_track_type_timer, (int64_t)pass->event->func.address, NULL);
}

static void on_return(struct tr_pass *pass, const struct tr_field *args)
{
	tr_handler_exit(pass, &tr_track_type_timer);
}

const struct tr_module tr_module_timers = {
	.wants =
		(const struct tr_want[]){
			{ .kind = TR_EVENT_TIMER_ENTRY, .handle = on_entry },
			{ .kind = TR_EVENT_TIMER_EXIT, .handle = on_return },
			{ 0 },
		},
};
