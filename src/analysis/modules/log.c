/* SPDX-License-Identifier: MIT */
/* The kernel's messages and those of programs, as instants on tracks of their own. */
#include "analysis/modules/sections.h"

const struct tr_track_type tr_track_type_kernel_log = {
	.name = "kernel_log",
	.title = "Kernel log",
	.singular = "message",
	.subject = "Message",
	.options = "--kernel-log",
	.shape = TR_INSTANTS,
	.flags = TR_TRACK_LOG,
};

const struct tr_track_type tr_track_type_android_log = {
	.name = "android_log",
	.title = "Programs' log",
	.singular = "message",
	.subject = "Message",
	.table = "android_log",
	.args = { { "priority", "Priority" } },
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

static void on_app_message(struct tr_pass *pass, const struct tr_field *args)
{
	/* The kernel's level for each of Android's priorities, from verbose (2) to fatal (7). */
	static const int levels[] = { 6, 6, 7, 7, 6, 4, 3, 2 };
	const struct tr_track_type *type = &tr_track_type_android_log;
	int64_t priority[TR_MAX_SPAN_ARGS] = { args[2].i };
	struct tr_span span = tr_pass_get_moment(pass);
	g_autofree char *text = NULL;

	span.track = tr_pass_get_track(pass, type, TR_NO_TID, "messages");
	if (!span.track || args[0].type != TR_FIELD_STRING || args[1].type != TR_FIELD_STRING)
		return;
	span.name = text =
		g_strchomp(g_strconcat(args[0].s, *args[0].s ? ": " : "", args[1].s, NULL));
	span.id = levels[MIN(args[2].u, G_N_ELEMENTS(levels) - 1)];
	span.args = priority;
	tr_pass_deliver(pass, type, span);
}

const struct tr_module tr_module_log = {
	.wants =
		(const struct tr_want[]){
			{ TR_LOG_EVENT, { "msg", "level" }, .handle = on_message },
			{ TR_APP_LOG_EVENT,
			  { "tag", "msg", "priority" },
			  .handle = on_app_message },
			{ 0 },
		},
};
