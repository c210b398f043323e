/* The stages of a GPU's work. Each packet has a duration, and gives a begin and an end. */
#include "trace/perfetto/items.h"

#include <inttypes.h>

#define MAX_NAME_BYTES 300

static void label_all(struct tr_pf_reader *reader, struct tr_pb specifications, uint32_t list,
		      enum tr_pf_label kind)
{
	struct tr_pb_field entry;

	for (uint64_t i = 0; tr_pb_next_of(&specifications, list, &entry); i++)
		tr_pf_set_label(reader, kind, i, "", tr_pb_get(entry.bytes, 1).bytes, "");
}

/* Older drivers list the names once; newer ones intern them. */
static bool survey(struct tr_pf_reader *reader, const struct tr_pf_splitting *from)
{
	struct tr_pb lists = tr_pb_get(from->packet->payload, PF_STAGE_SPECIFICATIONS).bytes;

	label_all(reader, lists, PF_STAGE_QUEUE_NAMES, TR_PF_QUEUE_LABEL);
	label_all(reader, lists, PF_STAGE_STAGE_NAMES, TR_PF_STAGE_LABEL);
	return true;
}

static void split(struct tr_pf_splitting *from)
{
	struct tr_pb_field parts[PF_STAGE_DURATION + 1];

	TR_PB_UNPACK(from->packet->payload, parts);
	if (!parts[PF_STAGE_EVENT_ID].number && !parts[PF_STAGE_DURATION].number)
		return;
	if (!from->clock) {
		tr_pf_unread_add(from->unread, TR_PF_UNREAD_NO_TIME, 0, 1);
		return;
	}
	tr_pf_split_whole(from);
	tr_pf_add_end(from, parts[PF_STAGE_DURATION].value);
}

static void decode(struct tr_pf_decoding *to)
{
	tr_pf_add_event(to, to->item->is_end ? TR_PF_STAGE_END : TR_PF_STAGE_BEGIN);
}

static void add_name(const struct tr_pf_reader *reader, const struct tr_pf_item *item,
		     const struct tr_pb_field *parts, enum tr_pf_label kind,
		     struct tr_fields *fields)
{
	bool is_queue = kind == TR_PF_QUEUE_LABEL;
	const struct tr_pb_field *iid = &parts[is_queue ? PF_STAGE_QUEUE_IID : PF_STAGE_STAGE_IID];
	uint64_t index = parts[is_queue ? PF_STAGE_QUEUE : PF_STAGE_STAGE].value;
	const char *name = iid->number ?
				   tr_pf_interned_get_text(reader->interned, item->scope,
							   PF_INTERNED_GPU_NAMES, iid->value) :
				   tr_pf_get_label(reader, kind, index);
	g_autoptr(GString) text = g_string_new(NULL);

	if (is_queue && parts[PF_STAGE_GPU].value)
		g_string_printf(text, "GPU %" PRIu64 " ", parts[PF_STAGE_GPU].value);
	if (name)
		g_string_append_printf(text, "%.*s", MAX_NAME_BYTES, name);
	else
		g_string_append_printf(text, "%s(%" PRIu64 ")", is_queue ? "queue" : "render stage",
				       iid->number ? iid->value : index);
	tr_fields_add_str(fields, is_queue ? "queue" : "stage", tr_str_of(text->str));
}

static void add_fields(const struct tr_pf_reader *reader, const struct tr_event *event,
		       struct tr_fields *fields)
{
	struct tr_pb_field parts[PF_STAGE_STAGE_IID + 1], extra;
	const struct tr_pf_item *item = event->raw;
	struct tr_pb rest = item->bytes;

	TR_PB_UNPACK(item->bytes, parts);
	add_name(reader, item, parts, TR_PF_STAGE_LABEL, fields);
	add_name(reader, item, parts, TR_PF_QUEUE_LABEL, fields);
	tr_fields_add_uint(fields, "number", item->packet);
	if (item->is_end)
		return;

	tr_fields_add_uint(fields, "duration_ns", item->duration_ns);
	if (parts[PF_STAGE_CONTEXT].number)
		tr_fields_add_uint(fields, "context", parts[PF_STAGE_CONTEXT].value);
	if (parts[PF_STAGE_SUBMISSION].number)
		tr_fields_add_uint(fields, "submission", parts[PF_STAGE_SUBMISSION].value);
	while (tr_pb_next_of(&rest, PF_STAGE_EXTRA, &extra))
		tr_fields_add_str(
			fields, tr_pf_name_of(reader, "arg_", tr_pb_get(extra.bytes, 1).bytes, ""),
			tr_pb_str(tr_pb_get(extra.bytes, 2).bytes));
}

const struct tr_pf_source tr_pf_gpu_stages = {
	.survey = survey, .split = split, .decode = decode, .fields = add_fields
};
