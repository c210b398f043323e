/* Android's log, and the frames that its compositor times. */
#include "trace/jank.h"
#include "trace/perfetto/frame-fields.h"
#include "trace/perfetto/items.h"

#include <inttypes.h>

#define MAX_MESSAGE_BYTES 4096

/* Each line has a time of its own, on the wall clock. */
static void split_log(struct tr_pf_splitting *from)
{
	struct tr_pb_field field;

	for (struct tr_pb log = from->packet->payload; tr_pb_next_of(&log, PF_LOG_EVENT, &field);)
		tr_pf_set_time(from, tr_pf_add_item(from, field.bytes), PF_REALTIME,
			       tr_pb_get(field.bytes, PF_LOG_TIMESTAMP).value);
}

static bool survey_log(struct tr_pf_reader *reader, const struct tr_pf_splitting *from)
{
	struct tr_pb stats = tr_pb_get(from->packet->payload, PF_LOG_STATS).bytes;

	if (tr_pb_get(stats, PF_LOG_STATS_FAILED).value)
		tr_trace_warn(reader->trace,
			      "Perfetto could not parse some lines of Android's log");
	return true;
}

static void decode_log(struct tr_pf_decoding *to)
{
	struct tr_event *event = tr_pf_add_event(to, TR_PF_LOG);
	struct tr_pb_field parts[PF_LOG_TID + 1];

	TR_PB_UNPACK(to->item->bytes, parts);
	event->tid = tr_pf_id_of(&parts[PF_LOG_TID]) ?: TR_NO_TID;
	event->pid = tr_pf_id_of(&parts[PF_LOG_PID]) ?: TR_NO_TID;
}

static void append_bytes(GString *text, struct tr_pb bytes)
{
	g_string_append_len(text, (const char *)bytes.at,
			    MIN(tr_pb_size(bytes), MAX_MESSAGE_BYTES));
}

/* The binary log has named values in place of a text. */
static void append_args(GString *text, struct tr_pb line)
{
	struct tr_pb_field arg, parts[PF_LOG_ARG_STRING + 1];
	char number[G_ASCII_DTOSTR_BUF_SIZE * 2];

	while (text->len < MAX_MESSAGE_BYTES && tr_pb_next_of(&line, PF_LOG_ARG, &arg)) {
		TR_PB_UNPACK(arg.bytes, parts);
		g_string_append(text, text->len ? " " : "");
		append_bytes(text, parts[PF_LOG_ARG_NAME].bytes);
		g_string_append_c(text, '=');
		if (parts[PF_LOG_ARG_STRING].number) {
			append_bytes(g_string_append_c(text, '"'), parts[PF_LOG_ARG_STRING].bytes);
			g_string_append_c(text, '"');
		} else if (parts[PF_LOG_ARG_INT].number) {
			g_string_append_printf(text, "%" PRId64,
					       (int64_t)parts[PF_LOG_ARG_INT].value);
		} else if (parts[PF_LOG_ARG_FLOAT].number) {
			g_string_append(text,
					g_ascii_formatd(number, sizeof(number), "%f",
							tr_pb_double(&parts[PF_LOG_ARG_FLOAT])));
		}
	}
}

static void add_log_fields(const struct tr_pf_reader *reader, const struct tr_event *event,
			   struct tr_fields *fields)
{
	const struct tr_pf_item *item = event->raw;
	g_autoptr(GString) text = g_string_new(NULL);
	struct tr_pb_field parts[PF_LOG_MESSAGE + 1];

	TR_PB_UNPACK(item->bytes, parts);
	append_args(text, item->bytes);
	tr_fields_add_uint(fields, "priority", parts[PF_LOG_PRIORITY].value ?: PF_PRIORITY_INFO);
	tr_fields_add_str(fields, "tag", tr_pb_str(parts[PF_LOG_TAG].bytes));
	tr_fields_add_str(fields, "msg",
			  text->len ? tr_str_of(text->str) :
				      tr_pb_str(parts[PF_LOG_MESSAGE].bytes));
	tr_fields_add_uint(fields, "realtime_ns", parts[PF_LOG_TIMESTAMP].value);
}

/* The one message inside a FrameTimelineEvent. */
static struct tr_pb_field get_frame(struct tr_pb timeline)
{
	struct tr_pb_field frame;

	while (tr_pb_next(&timeline, &frame)) {
		if (frame.number <= PF_TIMELINE_END)
			return frame;
	}
	return (struct tr_pb_field){ 0 };
}

static void split_frame(struct tr_pf_splitting *from)
{
	if (!get_frame(from->packet->payload).number)
		tr_pf_unread_add(from->unread, TR_PF_UNREAD_PACKET, PF_PACKET_FRAME_TIMELINE, 1);
	else if (!from->clock)
		tr_pf_unread_add(from->unread, TR_PF_UNREAD_NO_TIME, 0, 1);
	else
		tr_pf_split_whole(from);
}

/* A frame is its process's, and so is put down to that one's main thread. */
static void decode_frame(struct tr_pf_decoding *to)
{
	struct tr_pb_field frame = get_frame(to->item->bytes);
	struct tr_pb_field pid =
		tr_pb_get(frame.bytes, frame.number < PF_TIMELINE_EXPECTED_SURFACE ? 3 : 4);
	struct tr_event *event =
		tr_pf_add_event(to, frame.number == PF_TIMELINE_END ? TR_PF_FRAME_END :
				    frame.number % 2		    ? TR_PF_EXPECTED_FRAME :
								      TR_PF_ACTUAL_FRAME);

	event->tid = event->pid = tr_pf_id_of(&pid) ?: TR_NO_TID;
}

static void add_frame_fields(const struct tr_pf_reader *reader, const struct tr_event *event,
			     struct tr_fields *fields)
{
	struct tr_pb_field frame = get_frame(((const struct tr_pf_item *)event->raw)->bytes);
	struct tr_pb_field parts[G_N_ELEMENTS(tr_pf_frame_fields) + 1];

	TR_PB_UNPACK(frame.bytes, parts);
	for (size_t i = 0; i < G_N_ELEMENTS(tr_pf_frame_fields); i++) {
		const struct tr_pf_frame_field *known = &tr_pf_frame_fields[i];
		const struct tr_pb_field *part =
			&parts[frame.number < PF_TIMELINE_EXPECTED_SURFACE ? known->of_display :
									     known->of_surface];

		if (!part->number)
			continue;
		if (part->wire == TR_PB_BYTES)
			tr_fields_add_str(fields, known->name, tr_pb_str(part->bytes));
		else
			tr_fields_add_int(fields, known->name, (int64_t)part->value);
		if (g_str_equal(known->name, "jank_type")) {
			g_autoptr(GString) names = g_string_new(NULL);

			tr_jank_append_names(names, (uint32_t)part->value);
			tr_fields_add_str(fields, "jank", tr_str_of(names->str));
		}
	}
}

const struct tr_pf_source tr_pf_log = {
	.survey = survey_log, .split = split_log, .decode = decode_log, .fields = add_log_fields
};
const struct tr_pf_source tr_pf_frames = { .split = split_frame,
					   .decode = decode_frame,
					   .fields = add_frame_fields };
