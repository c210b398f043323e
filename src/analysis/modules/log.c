/* SPDX-License-Identifier: MIT */
/* The kernel's messages, as instants on a track of their own. */
#include "analysis/module.h"

const struct tr_track_type tr_track_type_kernel_log = {
	.name = "kernel_log",
	.title = "Kernel log",
	.singular = "message",
	.subject = "Message",
	.options = "--kernel-log",
	.shape = TR_INSTANTS,
	.flags = TR_TRACK_LOG,
};

static void on_message(struct tr_pass *pass, const struct tr_field *args)
{
	const struct tr_track_type *type = &tr_track_type_kernel_log;
	struct tr_span span = { .start_ns = pass->event->ts_ns,
				.end_ns = pass->event->ts_ns,
				.track = tr_pass_get_track(pass, type, TR_NO_TID, "messages"),
				.name = args[0].s,
				.id = args[1].i & 7,
				.cpu = pass->event->cpu };

	if (span.track && args[0].type == TR_FIELD_STRING)
		tr_pass_deliver(pass, type, span);
}

const struct tr_module tr_module_log = {
	.wants =
		(const struct tr_want[]){
			{ TR_LOG_EVENT, { "msg", "level" }, .handle = on_message }, { 0 } },
};
