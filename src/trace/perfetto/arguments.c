/* The fields of a track event. An argument is "arg_NAME", and its parts "arg_NAME.key[0]". */
#include "trace/marker.h"
#include "trace/perfetto/track-event.h"

#include <inttypes.h>
#include <math.h>

#define MAX_ARGUMENTS 1000
#define MAX_DEPTH 16
#define MAX_KEY_BYTES 200

struct walk {
	const struct tr_pf_event *event;
	struct tr_fields *fields;
	GString *name;
	unsigned int count, depth;
	bool is_cut;
};

static const char *get_text(const struct tr_pf_event *event, uint32_t table, uint64_t iid)
{
	return tr_pf_interned_get_text(event->reader->interned, event->scope, table, iid);
}

static const char *take_name(struct walk *walk)
{
	walk->count++;
	return tr_fields_keep_name(walk->fields, walk->name->str);
}

static void add_double(struct walk *walk, const struct tr_pb_field *part)
{
	double value = tr_pb_double(part);

	if (isfinite(value))
		tr_fields_add(walk->fields,
			      (struct tr_field){ take_name(walk), TR_FIELD_DOUBLE, .d = value });
	else
		tr_fields_add_str(walk->fields, take_name(walk),
				  tr_str_of(isnan(value) ? "nan" :
					    value < 0	 ? "-inf" :
							   "inf"));
}

/* Adds a part by its key, or without one by its index, to the name that is being built. */
static void add_part(struct walk *walk, struct tr_str key, size_t index,
		     void (*add)(struct walk *walk, struct tr_pb value), struct tr_pb value)
{
	size_t length = walk->name->len;

	if (walk->count >= MAX_ARGUMENTS || walk->depth == MAX_DEPTH) {
		walk->is_cut = true;
		return;
	}
	if (key.data)
		g_string_append_printf(walk->name, "%s%.*s", walk->depth ? "." : "",
				       (int)MIN(key.size, MAX_KEY_BYTES), key.data);
	else
		g_string_append_printf(walk->name, "[%zu]", index);
	walk->depth++;
	add(walk, value);
	walk->depth--;
	g_string_truncate(walk->name, length);
}

static void add_nested(struct walk *walk, struct tr_pb value)
{
	struct tr_pb keys = value;
	struct tr_pb_field part, key;

	for (size_t index = 0; walk->count < MAX_ARGUMENTS && tr_pb_next(&value, &part);) {
		if (part.number == PF_NESTED_ENTRY && tr_pb_next_of(&keys, PF_NESTED_KEY, &key))
			add_part(walk, tr_pb_str(key.bytes), 0, add_nested, part.bytes);
		else if (part.number == PF_NESTED_ELEMENT)
			add_part(walk, (struct tr_str){ 0 }, index++, add_nested, part.bytes);
		else if (part.number == PF_NESTED_INT || part.number == PF_NESTED_BOOL)
			tr_fields_add_int(walk->fields, take_name(walk), (int64_t)part.value);
		else if (part.number == PF_NESTED_DOUBLE)
			add_double(walk, &part);
		else if (part.number == PF_NESTED_STRING)
			tr_fields_add_str(walk->fields, take_name(walk), tr_pb_str(part.bytes));
	}
}

static void add_value(struct walk *walk, struct tr_pb annotation);

static void add_annotation(struct walk *walk, struct tr_pb annotation)
{
	struct tr_str key = tr_pb_str(tr_pb_get(annotation, PF_ANNOTATION_NAME).bytes);

	if (!key.data)
		key = tr_str_of(get_text(walk->event, PF_INTERNED_ANNOTATION_NAMES,
					 tr_pb_get(annotation, PF_ANNOTATION_NAME_IID).value) ?: "_");
	add_part(walk, key, 0, add_value, annotation);
}

static void add_value(struct walk *walk, struct tr_pb annotation)
{
	struct tr_fields *fields = walk->fields;
	struct tr_pb_field part;

	for (size_t index = 0; !walk->is_cut && tr_pb_next(&annotation, &part);) {
		switch (part.number) {
		case PF_ANNOTATION_BOOL:
		case PF_ANNOTATION_UINT:
			tr_fields_add_uint(fields, take_name(walk), part.value);
			break;
		case PF_ANNOTATION_INT:
			tr_fields_add_int(fields, take_name(walk), (int64_t)part.value);
			break;
		case PF_ANNOTATION_DOUBLE:
			add_double(walk, &part);
			break;
		case PF_ANNOTATION_POINTER:
			tr_fields_add(fields, (struct tr_field){ take_name(walk), TR_FIELD_ADDRESS,
								 .u = part.value });
			break;
		case PF_ANNOTATION_STRING:
		case PF_ANNOTATION_JSON:
			tr_fields_add_str(fields, take_name(walk), tr_pb_str(part.bytes));
			break;
		case PF_ANNOTATION_STRING_IID:
			tr_fields_add_str(
				fields, take_name(walk),
				tr_str_of(get_text(walk->event, PF_INTERNED_ANNOTATION_STRINGS,
						   part.value)));
			break;
		case PF_ANNOTATION_NESTED:
			add_nested(walk, part.bytes);
			break;
		case PF_ANNOTATION_ENTRY:
			add_annotation(walk, part.bytes);
			break;
		case PF_ANNOTATION_ELEMENT:
			add_part(walk, (struct tr_str){ 0 }, index++, add_value, part.bytes);
			break;
		default:
			break;
		}
		walk->is_cut |= walk->count > MAX_ARGUMENTS;
	}
}

static const struct tr_frame *get_location(const struct tr_pf_event *event, uint64_t iid)
{
	return tr_pf_interned_get_location(event->reader->interned, event->scope, iid);
}

static void add_location(struct tr_fields *fields, const char *name, struct tr_str file,
			 uint64_t line, struct tr_str function)
{
	g_autoptr(GString) text = g_string_new_len(file.data, (gssize)tr_str_len(file));

	if (line)
		g_string_append_printf(text, ":%" PRIu64, line);
	if (tr_str_len(function))
		g_string_append_len(g_string_append_c(text, ' '), function.data,
				    (gssize)tr_str_len(function));
	tr_fields_add_str(fields, name, tr_str_of(text->str));
}

static void add_interned_location(struct tr_fields *fields, const char *name,
				  const struct tr_frame *location)
{
	if (location)
		add_location(fields, name, tr_str_of(location->module), location->address,
			     tr_str_of(location->symbol));
}

static void add_locations(const struct tr_pf_event *event, struct tr_fields *fields)
{
	const struct tr_pb_field *parts = event->parts;
	struct tr_pb_field own[PF_LOCATION_LINE + 1];

	TR_PB_UNPACK(parts[PF_EVENT_LOCATION].bytes, own);
	if (parts[PF_EVENT_LOCATION].number)
		add_location(fields, "source", tr_pb_str(own[PF_LOCATION_FILE].bytes),
			     own[PF_LOCATION_LINE].value,
			     tr_pb_str(own[PF_LOCATION_FUNCTION].bytes));
	else if (parts[PF_EVENT_LOCATION_IID].number)
		add_interned_location(fields, "source",
				      get_location(event, parts[PF_EVENT_LOCATION_IID].value));
	if (parts[PF_EVENT_TASK].number)
		add_interned_location(
			fields, "posted_from",
			get_location(event, tr_pb_get(parts[PF_EVENT_TASK].bytes, 1).value));
}

/* The tag is where it was logged, as in Perfetto. */
static void add_log_fields(const struct tr_pf_event *event, struct tr_fields *fields)
{
	struct tr_pb_field parts[PF_MESSAGE_PRIORITY + 1];
	const struct tr_frame *location;
	g_autofree char *tag = NULL;

	TR_PB_UNPACK(event->parts[PF_EVENT_LOG].bytes, parts);
	location = get_location(event, parts[PF_MESSAGE_LOCATION].value);
	if (location)
		tag = g_strdup_printf("%s:%" PRIu64, location->module, location->address);
	tr_fields_add_uint(fields, "priority",
			   parts[PF_MESSAGE_PRIORITY].value ?: PF_PRIORITY_INFO);
	tr_fields_add_str(fields, "tag", tr_str_of(tag));
	tr_fields_add_str(
		fields, "msg",
		tr_str_of(get_text(event, PF_INTERNED_LOG_BODIES, parts[PF_MESSAGE_BODY].value)));
}

void tr_pf_event_add_fields(const struct tr_pf_reader *reader, const struct tr_event *made,
			    struct tr_fields *fields)
{
	const struct tr_marker *marker = made->kind == TR_EVENT_MARKER ? made->marker.parts : NULL;
	const struct tr_pf_item *item = made->raw;
	g_autoptr(GString) text = g_string_new(NULL);
	struct tr_pf_event event;
	struct walk walk = { &event, fields, text, .count = 0 };
	struct tr_pb_field annotation;

	tr_pf_event_parse(&event, reader, item->scope, item->bytes);
	if (made->type == reader->item_types[TR_PF_LOG]) {
		add_log_fields(&event, fields);
		return;
	}

	if (tr_pf_event_get_name(&event).size)
		tr_fields_add_str(fields, "name", tr_pf_event_get_name(&event));
	tr_pf_event_append_categories(&event, text);
	if (text->len)
		tr_fields_add_str(fields, "cat", tr_str_of(text->str));
	if (marker && marker->track.size)
		tr_fields_add_str(fields, "track", marker->track);
	if (event.phase == 'X')
		tr_fields_add_uint(fields, "duration_ns", item->duration_ns);
	if (!marker && event.phase > ' ')
		tr_fields_add_str(fields, "phase",
				  (struct tr_str){ &(char){ (char)event.phase }, 1 });
	if (marker && marker->flow_count) {
		g_string_truncate(text, 0);
		for (size_t i = 0; i < marker->flow_count; i++)
			g_string_append_printf(text, "%s0x%" PRIx64, i ? "," : "",
					       marker->flows[i].id);
		tr_fields_add_str(fields, "flows", tr_str_of(text->str));
	}
	add_locations(&event, fields);

	g_string_assign(text, "arg_");
	for (struct tr_pb rest = item->bytes;
	     tr_pb_next_of(&rest, PF_EVENT_ANNOTATION, &annotation);)
		add_annotation(&walk, annotation.bytes);
	if (walk.is_cut)
		tr_fields_add_str(fields, "more_args", tr_str_of("left out"));
}

void tr_pf_event_survey_arguments(const struct tr_pf_event *event, GHashTable *unread)
{
	struct tr_pb_field part;

	for (struct tr_pb rest = event->bytes; tr_pb_next(&rest, &part);) {
		switch (part.number) {
		case PF_EVENT_ANNOTATION:
			if (tr_pb_get(part.bytes, PF_ANNOTATION_PROTO).number)
				tr_pf_unread_add(unread, TR_PF_UNREAD_ARGUMENT, part.number, 1);
			break;
		case PF_EVENT_DELTA_US ... PF_EVENT_CATEGORY_IID:
		case PF_EVENT_TASK ... PF_EVENT_NAME:
		case PF_EVENT_VALUE:
		case PF_EVENT_EXTRA_TRACKS:
		case PF_EVENT_LOCATION:
		case PF_EVENT_LOCATION_IID:
		case PF_EVENT_OLD_FLOW:
		case PF_EVENT_OLD_ENDING_FLOW:
		case PF_EVENT_DOUBLE_VALUE ... PF_EVENT_ENDING_FLOW:
			break;
		default:
			tr_pf_unread_add(unread, TR_PF_UNREAD_ARGUMENT, part.number, 1);
		}
	}
}
