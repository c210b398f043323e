/* SPDX-License-Identifier: MIT */
/* Android's log, frames and GPU stages, in the packets for which Perfetto has views of its own. */
#include "export/perfetto/writer.h"

#include "trace/perfetto/frame-fields.h"

uint64_t tr_pfw_get_android_kinds(void)
{
	static const char *const names[] = { "android_log", "frame", "expected_frame", "jank",
					     "gpu_stage" };
	uint64_t kinds = 0;

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		kinds |= TR_BIT(tr_kind_find(names[i]));
	return kinds;
}

struct fields {
	const struct tr_field *all;
	size_t count;
};

static const struct tr_field *find(struct fields fields, const char *name)
{
	for (size_t i = 0; i < fields.count; i++) {
		if (g_str_equal(fields.all[i].name, name))
			return &fields.all[i];
	}
	return NULL;
}

static void put(struct tr_pb_out *out, uint32_t number, const struct tr_field *field)
{
	if (number && field && field->type == TR_FIELD_STRING)
		tr_pb_put_text(out, number, field->s);
	else if (number && field)
		tr_pb_put(out, number, field->u);
}

static void put_clock(struct tr_pb_out *out, uint32_t id, uint64_t reading)
{
	size_t clock = tr_pb_begin(out, PF_SNAPSHOT_CLOCK);

	tr_pb_put(out, PF_CLOCK_ID, id);
	tr_pb_put(out, PF_CLOCK_TIMESTAMP, reading);
	tr_pb_end(out, clock);
}

/*
 * A line's time must be on the wall clock. Perfetto gives up a clock that steps back, so the first
 * line's offset serves for all; one that has no such time is taken to be as old as the boot.
 */
static uint64_t to_wall_clock(struct tr_pfw *w, uint64_t ts_ns, const struct tr_field *realtime)
{
	size_t packet, snapshot;

	if (w->has_wall_clock)
		return ts_ns + w->wall_offset_ns;

	w->has_wall_clock = true;
	w->wall_offset_ns = realtime && realtime->u > ts_ns ? realtime->u - ts_ns : 0;
	packet = tr_pfw_begin_packet(w, ts_ns, TR_PFW_TRACK_SEQUENCE);
	snapshot = tr_pb_begin(&w->out, PF_PACKET_CLOCK_SNAPSHOT);
	put_clock(&w->out, PF_BOOTTIME, ts_ns);
	put_clock(&w->out, PF_REALTIME, ts_ns + w->wall_offset_ns);
	tr_pb_end(&w->out, snapshot);
	tr_pfw_end_packet(w, packet);
	return ts_ns + w->wall_offset_ns;
}

static void write_log(struct tr_pfw *w, const struct tr_event *event, struct fields fields)
{
	uint64_t wall_ns = to_wall_clock(w, event->ts_ns, find(fields, "realtime_ns"));
	size_t packet = tr_pfw_begin_packet(w, event->ts_ns, TR_PFW_TRACK_SEQUENCE);
	size_t log = tr_pb_begin(&w->out, PF_PACKET_ANDROID_LOG);
	size_t line = tr_pb_begin(&w->out, PF_LOG_EVENT);

	tr_pb_put(&w->out, PF_LOG_PID, MAX(event->pid > 0 ? event->pid : event->tid, 0));
	tr_pb_put(&w->out, PF_LOG_TID, MAX(event->tid, 0));
	tr_pb_put(&w->out, PF_LOG_TIMESTAMP, wall_ns);
	put(&w->out, PF_LOG_TAG, find(fields, "tag"));
	put(&w->out, PF_LOG_PRIORITY, find(fields, "priority"));
	put(&w->out, PF_LOG_MESSAGE, find(fields, "msg"));
	tr_pb_end(&w->out, line);
	tr_pb_end(&w->out, log);
	tr_pfw_end_packet(w, packet);
}

static void write_frame(struct tr_pfw *w, const struct tr_event *event, struct fields fields)
{
	bool is_surface = find(fields, "display_token") || find(fields, "layer");
	uint32_t number = is_surface ? PF_TIMELINE_EXPECTED_SURFACE : PF_TIMELINE_EXPECTED_DISPLAY;
	size_t packet = tr_pfw_begin_packet(w, event->ts_ns, TR_PFW_TRACK_SEQUENCE);
	size_t timeline = tr_pb_begin(&w->out, PF_PACKET_FRAME_TIMELINE), frame;

	if (g_str_equal(event->type->name, "frame_end"))
		number = PF_TIMELINE_END;
	else if (g_str_equal(event->type->name, "actual_frame_start"))
		number++;
	frame = tr_pb_begin(&w->out, number);
	for (size_t i = 0; i < G_N_ELEMENTS(tr_pf_frame_fields); i++) {
		const struct tr_pf_frame_field *known = &tr_pf_frame_fields[i];

		put(&w->out, is_surface ? known->of_surface : known->of_display,
		    find(fields, known->name));
	}
	tr_pb_end(&w->out, frame);
	tr_pb_end(&w->out, timeline);
	tr_pfw_end_packet(w, packet);
}

/* Gives the name a number on the sequence, in the packet that is being written. */
static uint64_t intern_gpu_name(struct tr_pfw *w, const struct tr_field *field)
{
	const char *name = field && field->type == TR_FIELD_STRING ? field->s : "";
	size_t iid = GPOINTER_TO_SIZE(g_hash_table_lookup(w->gpu_names, name)), entry;

	if (iid)
		return iid;
	iid = g_hash_table_size(w->gpu_names) + 1;
	g_hash_table_insert(w->gpu_names, g_strdup(name), GSIZE_TO_POINTER(iid));
	entry = tr_pb_begin(&w->out, PF_INTERNED_GPU_NAMES);
	tr_pb_put(&w->out, PF_INTERNED_IID, iid);
	tr_pb_put_text(&w->out, PF_INTERNED_TEXT, name);
	tr_pb_end(&w->out, entry);
	return iid;
}

static void write_stage(struct tr_pfw *w, const struct tr_event *event, struct fields fields)
{
	size_t packet = tr_pfw_begin_packet(w, event->ts_ns, TR_PFW_TRACK_SEQUENCE);
	size_t part = tr_pb_begin(&w->out, PF_PACKET_INTERNED_DATA);
	uint64_t queue = intern_gpu_name(w, find(fields, "queue"));
	uint64_t stage = intern_gpu_name(w, find(fields, "stage"));

	tr_pb_end(&w->out, part);
	part = tr_pb_begin(&w->out, PF_PACKET_GPU_STAGE);
	put(&w->out, PF_STAGE_EVENT_ID, find(fields, "number"));
	put(&w->out, PF_STAGE_DURATION, find(fields, "duration_ns"));
	put(&w->out, PF_STAGE_CONTEXT, find(fields, "context"));
	put(&w->out, PF_STAGE_SUBMISSION, find(fields, "submission"));
	tr_pb_put(&w->out, PF_STAGE_QUEUE_IID, queue);
	tr_pb_put(&w->out, PF_STAGE_STAGE_IID, stage);
	for (size_t i = 0; i < fields.count; i++) {
		size_t extra;

		if (!g_str_has_prefix(fields.all[i].name, "arg_"))
			continue;
		extra = tr_pb_begin(&w->out, PF_STAGE_EXTRA);
		tr_pb_put_text(&w->out, 1, fields.all[i].name + strlen("arg_"));
		put(&w->out, 2, &fields.all[i]);
		tr_pb_end(&w->out, extra);
	}
	tr_pb_end(&w->out, part);
	tr_pfw_end_packet(w, packet);
}

bool tr_pfw_write_android(struct tr_pfw *w, const struct tr_event *event)
{
	void (*write)(struct tr_pfw * w, const struct tr_event *event, struct fields fields);
	const char *name = event->type->name;
	struct fields fields;

	if (g_str_equal(name, TR_APP_LOG_EVENT))
		write = write_log;
	else if (g_str_equal(event->type->system, "frame_timeline"))
		write = write_frame;
	else if (g_str_equal(name, "gpu_stage_begin"))
		write = write_stage;
	else
		return g_str_equal(name, "gpu_stage_end");

	fields.count = tr_cursor_get_fields(w->cursor, event, &fields.all);
	write(w, event, fields);
	return true;
}
