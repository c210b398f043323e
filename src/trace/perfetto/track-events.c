/*
 * What programs write with Perfetto's SDK, and Chrome's older events inside that. Slices, instants
 * and flows become markers: on their thread if they lie on its own track, and else on a named one.
 */
#include "trace/marker.h"
#include "trace/perfetto/track-event.h"

#define MAX_FLOWS 128 /* of one event */
#define MAX_CATEGORIES_BYTES 1000

/* The last loss of a sequence that a cursor has passed. */
struct loss {
	uint32_t number;
	uint64_t until_ns;
};

/* Where an event lies, and who wrote it. */
struct place {
	const struct tr_pf_track *track;
	int32_t pid, tid;
	bool on_thread;
};

void tr_pf_event_parse(struct tr_pf_event *event, const struct tr_pf_reader *reader,
		       const struct tr_pf_scope *scope, struct tr_pb bytes)
{
	static const char letters[] = {
		[PF_SLICE_BEGIN] = 'B', [PF_SLICE_END] = 'E', [PF_INSTANT] = 'i'
	};
	const struct tr_pb_field *parts = event->parts;
	uint64_t type;

	event->reader = reader;
	event->scope = scope;
	event->bytes = bytes;
	TR_PB_UNPACK(bytes, event->parts);
	TR_PB_UNPACK(parts[PF_EVENT_LEGACY].bytes, event->legacy);
	event->uuid = parts[PF_EVENT_TRACK].number ? parts[PF_EVENT_TRACK].value : scope->track;

	type = parts[PF_EVENT_TYPE].value;
	event->phase = (uint32_t)event->legacy[PF_LEGACY_PHASE].value;
	if (event->phase <= ' ' || event->phase > '~' || type == PF_COUNTER)
		event->phase = type < sizeof(letters) ? (uint32_t)letters[type] : MIN(type, ' ');
	if (event->phase == PF_COUNTER && !parts[PF_EVENT_VALUE].number &&
	    !parts[PF_EVENT_DOUBLE_VALUE].number)
		event->phase = 0;
}

struct tr_str tr_pf_event_get_name(const struct tr_pf_event *event)
{
	uint64_t iid =
		event->parts[PF_EVENT_NAME_IID].value ?: event->legacy[PF_LEGACY_NAME_IID].value;

	if (!iid)
		return tr_pb_str(event->parts[PF_EVENT_NAME].bytes);
	return tr_str_of(tr_pf_interned_get_text(event->reader->interned, event->scope,
						 PF_INTERNED_EVENT_NAMES, iid));
}

static void append_category(GString *out, struct tr_str category)
{
	size_t length = tr_str_len(category);

	if (length && out->len < MAX_CATEGORIES_BYTES)
		g_string_append_len(g_string_append(out, out->len ? "," : ""), category.data,
				    (gssize)MIN(length, MAX_CATEGORIES_BYTES));
}

void tr_pf_event_append_categories(const struct tr_pf_event *event, GString *out)
{
	struct tr_pb_numbers iids = { .message = event->bytes, .number = PF_EVENT_CATEGORY_IID };
	struct tr_pb rest = event->bytes;
	struct tr_pb_field field;
	uint64_t iid;

	while (tr_pb_numbers_next(&iids, &iid))
		append_category(out, tr_str_of(tr_pf_interned_get_text(
					     event->reader->interned, event->scope,
					     PF_INTERNED_CATEGORIES, iid)));
	while (tr_pb_next_of(&rest, PF_EVENT_CATEGORY, &field))
		append_category(out, tr_pb_str(field.bytes));
}

static bool has_phase(const struct tr_pf_event *event, const char *letters)
{
	return event->phase > ' ' && strchr(letters, (int)event->phase);
}

static enum tr_pf_type get_type(const struct tr_pf_event *event)
{
	if (has_phase(event, "BbS"))
		return TR_PF_SLICE_BEGIN;
	if (has_phase(event, "EeF"))
		return TR_PF_SLICE_END;
	if (has_phase(event, "iIRnTp"))
		return TR_PF_INSTANT;
	if (has_phase(event, "stf"))
		return TR_PF_FLOW;
	return event->phase == 'X' ? TR_PF_SLICE : TR_PF_OTHER_EVENT;
}

static struct place find_place(const struct tr_pf_event *event)
{
	const struct tr_pf_tracks *tracks = event->reader->tracks;
	const struct tr_pf_track *track = tr_pf_tracks_get(tracks, event->uuid);
	const struct tr_pf_track *usual = tr_pf_tracks_get(tracks, event->scope->track);
	const struct tr_pb_field *own_pid = &event->legacy[PF_LEGACY_PID];
	const struct tr_pb_field *own_tid = &event->legacy[PF_LEGACY_TID];
	struct place place = { track, track->pid, track->tid, track->is_thread };

	/* Without a track it is its sequence's thread's, unless a typed event asks for track 0. */
	if (!event->uuid &&
	    (!event->parts[PF_EVENT_TRACK].number || !event->parts[PF_EVENT_TYPE].value ||
	     own_pid->number || own_tid->number)) {
		int64_t pid = own_pid->number ? (int64_t)own_pid->value : event->scope->pid;
		int64_t tid = own_tid->number ? (int64_t)own_tid->value :
			      own_pid->number ? 0 :
						event->scope->tid;

		place.pid = tr_pf_valid_id(pid);
		place.tid = tr_pf_tracks_get_tid(tracks, pid, tid);
		place.on_thread = place.tid != TR_NO_TID;
	} else if (place.tid == TR_NO_TID && (place.pid == TR_NO_TID || place.pid == usual->pid)) {
		place.tid = usual->tid;
	}
	return place;
}

static void survey_metadata(struct tr_pf_reader *reader, const struct tr_pf_event *event)
{
	struct tr_str what = tr_pf_event_get_name(event);
	struct tr_pb first = tr_pb_get(event->bytes, PF_EVENT_ANNOTATION).bytes;
	struct tr_str name = tr_pb_str(tr_pb_get(first, PF_ANNOTATION_STRING).bytes);
	g_autofree char *text = g_strndup(what.data ?: "", what.size);

	if (g_str_equal(text, "thread_name"))
		tr_pf_name_thread(reader, find_place(event).tid, name);
	else if (g_str_equal(text, "process_name"))
		tr_pf_name_process(reader, find_place(event).pid, name);
}

static bool survey(struct tr_pf_reader *reader, const struct tr_pf_splitting *from)
{
	struct tr_pf_event event;
	struct tr_pf_track *track;

	if (!from->items->len)
		return true;

	tr_pf_event_parse(&event, reader, from->scope, from->packet->payload);
	tr_pf_event_survey_arguments(&event, from->unread);
	for (size_t i = 0; i < from->values->len; i++) {
		const struct tr_pf_value *value =
			&g_array_index(from->values, struct tr_pf_value, i);

		if (!value->built_in)
			tr_pf_tracks_need(reader->tracks, value->track)->value_count++;
	}
	if (event.phase == 'M')
		survey_metadata(reader, &event);
	else if (event.phase != PF_COUNTER && get_type(&event) == TR_PF_OTHER_EVENT)
		tr_pf_unread_add(from->unread, TR_PF_UNREAD_PHASE, event.phase, 1);

	track = event.uuid && has_phase(&event, "Bi") ?
			tr_pf_tracks_need(reader->tracks, event.uuid) :
			NULL;
	if (track && !track->name && !track->is_thread && tr_pf_event_get_name(&event).size)
		track->name = tr_trace_intern(reader->trace, tr_pf_event_get_name(&event));
	return true;
}

static const struct tr_pb_field *get_legacy_id(const struct tr_pf_event *event)
{
	const struct tr_pb_field *legacy = event->legacy;

	return &legacy[legacy[PF_LEGACY_ID].number	  ? PF_LEGACY_ID :
		       legacy[PF_LEGACY_GLOBAL_ID].number ? PF_LEGACY_GLOBAL_ID :
							    PF_LEGACY_LOCAL_ID];
}

static void add_flows(const struct tr_pf_event *event, uint32_t field, unsigned int roles,
		      struct tr_flow *flows, size_t *count)
{
	struct tr_pb_numbers ids = { .message = event->bytes, .number = field };
	uint64_t id;

	while (event->parts[field].number && *count < MAX_FLOWS &&
	       (field < PF_EVENT_FLOW ? tr_pb_numbers_next : tr_pf_next_fixed64)(&ids, &id))
		flows[(*count)++] = (struct tr_flow){ id, roles };
}

static size_t find_flows(const struct tr_pf_event *event, struct tr_flow *flows)
{
	static const unsigned int roles[] = { [PF_FLOW_IN] = TR_FLOW_ARRIVES,
					      [PF_FLOW_OUT] = TR_FLOW_STARTS | TR_FLOW_LEAVES,
					      [PF_FLOW_IN_AND_OUT] =
						      TR_FLOW_ARRIVES | TR_FLOW_LEAVES };
	uint64_t direction = event->legacy[PF_LEGACY_FLOW_DIRECTION].value;
	const struct tr_pb_field *parts = event->parts;
	size_t count = 0;

	if (event->legacy[PF_LEGACY_BIND_ID].number && direction && direction < G_N_ELEMENTS(roles))
		flows[count++] = (struct tr_flow){ event->legacy[PF_LEGACY_BIND_ID].value,
						   roles[direction] };
	add_flows(event, parts[PF_EVENT_FLOW].number ? PF_EVENT_FLOW : PF_EVENT_OLD_FLOW,
		  TR_FLOW_STARTS | TR_FLOW_ARRIVES | TR_FLOW_LEAVES, flows, &count);
	add_flows(event,
		  parts[PF_EVENT_ENDING_FLOW].number ? PF_EVENT_ENDING_FLOW :
						       PF_EVENT_OLD_ENDING_FLOW,
		  TR_FLOW_ARRIVES | TR_FLOW_ENDS, flows, &count);
	return count;
}

/* An id holds within a category, or for the oldest kind within a name. */
static void place_by_id(const struct tr_pf_event *event, const GString *category,
			struct tr_marker *marker)
{
	const struct tr_pb_field *id = get_legacy_id(event);
	bool by_name = has_phase(event, "STpF") && !event->legacy[PF_LEGACY_ID_SCOPE].number;

	marker->track = by_name ? marker->name : tr_str_of(category->str);
	marker->cookie = tr_cookie_add_text(tr_cookie_add(0, id->value),
					    tr_pb_str(event->legacy[PF_LEGACY_ID_SCOPE].bytes));
	if (id->number != PF_LEGACY_LOCAL_ID)
		marker->pid = TR_NO_TID;
}

static void place_marker(const struct tr_pf_event *event, const struct tr_pf_item *item,
			 const struct place *place, struct tr_marker *marker)
{
	uint64_t scope = has_phase(event, "iI") ? event->legacy[PF_LEGACY_INSTANT_SCOPE].value : 0;
	enum tr_pf_type type = get_type(event);
	const char *forms = "GHN";

	if (scope == PF_SCOPE_GLOBAL || scope == PF_SCOPE_PROCESS) {
		marker->track = tr_str_of("instants");
		marker->pid = scope == PF_SCOPE_GLOBAL ? TR_NO_TID : place->pid;
	} else if (place->on_thread && !has_phase(event, "benSTpF")) {
		forms = "BEI";
		marker->cookie = place->track->is_apart ? event->uuid : 0;
	} else if (!marker->track.data) {
		marker->track = tr_str_of(place->track->name ?: "default track");
		marker->cookie = event->uuid;
	}
	/* A slice with a duration takes no end but its own. */
	if (type == TR_PF_SLICE)
		marker->cookie = tr_cookie_add(marker->cookie, item->duration_ns);
	marker->form = forms[type == TR_PF_INSTANT ? 2 : type == TR_PF_SLICE_END || item->is_end];
	marker->ends_by_name = marker->form == 'H' && marker->name.size && !item->is_end;
}

/* Events come in time order, so the first after a loss tells by when that was over. */
static uint64_t get_lost_until(struct tr_pf_decoding *to)
{
	const struct tr_pf_scope *scope = to->item->scope;
	void *key = GUINT_TO_POINTER(scope->sequence);
	struct loss *loss;

	if (!scope->losses || to->item->is_end)
		return 0;
	loss = g_hash_table_lookup(to->losses, key);
	if (!loss) {
		loss = g_new0(struct loss, 1);
		g_hash_table_insert(to->losses, key, loss);
	}
	if (loss->number < scope->losses)
		*loss = (struct loss){ scope->losses, to->ts_ns };
	return loss->until_ns;
}

static void set_marker(struct tr_pf_decoding *to, const struct tr_pf_event *event,
		       const struct place *place, struct tr_event *made)
{
	g_autoptr(GString) category = has_phase(event, "benSTpFstf") ? g_string_new(NULL) : NULL;
	struct tr_flow flows[MAX_FLOWS];
	struct tr_marker marker = { .pid = place->pid,
				    .name = tr_pf_event_get_name(event),
				    .lost_until_ns = get_lost_until(to),
				    .flows = flows };

	if (category)
		tr_pf_event_append_categories(event, category);
	if (category && get_type(event) == TR_PF_FLOW) {
		marker.form = TR_FORM_FLOW;
		flows[marker.flow_count++] =
			tr_flow_of_phase((char)event->phase, get_legacy_id(event)->value,
					 tr_str_of(category->str), marker.name);
	} else {
		if (category)
			place_by_id(event, category, &marker);
		place_marker(event, to->item, place, &marker);
		marker.flow_count = to->item->is_end ? 0 : find_flows(event, flows);
	}
	tr_event_set_marker(made, &marker, to->markers);
}

static struct tr_event *add_value(struct tr_pf_decoding *to, const struct tr_pf_value *value,
				  const struct place *place)
{
	const struct tr_pf_track *track = tr_pf_tracks_get(to->reader->tracks, value->track);
	struct tr_event *made = NULL;
	char name[64];

	if (value->built_in && place->tid != TR_NO_TID) {
		bool is_time = value->built_in == PF_THREAD_TIME;

		g_snprintf(name, sizeof(name), "%s of thread %d",
			   is_time ? "thread_time" : "thread_instruction_count", place->tid);
		made = tr_pf_add_counter(to, TR_PF_COUNTER,
					 tr_trace_intern(to->reader->trace, tr_str_of(name)),
					 is_time ? "ns" : NULL, value->value);
		made->counter.pid = place->pid;
	} else if (!value->built_in && track->is_counter) {
		made = tr_pf_add_counter(to, TR_PF_COUNTER, track->name, track->unit,
					 value->value * track->multiplier);
		made->counter.pid = track->pid;
	}
	return made;
}

static void decode(struct tr_pf_decoding *to)
{
	const struct tr_pf_item *item = to->item;
	struct tr_pf_event event;
	struct tr_event *made;
	struct place place;
	bool is_listed = false;

	tr_pf_event_parse(&event, to->reader, item->scope, item->bytes);
	place = find_place(&event);
	for (size_t i = 0; i < item->value_count; i++) {
		made = add_value(
			to, &g_array_index(to->values, struct tr_pf_value, item->first_value + i),
			&place);
		/* The values that ride on another event are no events of their own. */
		if (made && (i || event.phase != PF_COUNTER))
			made->type = &tr_type_derived;
		else if (made)
			is_listed = true;
	}
	if (is_listed)
		return;

	made = item->is_end ? tr_pf_add_derived(to, TR_EVENT_MARKER) :
			      tr_pf_add_event(to, get_type(&event));
	made->tid = place.tid;
	made->pid = place.pid;
	if (made->kind == TR_EVENT_MARKER)
		set_marker(to, &event, &place, made);
	if (event.parts[PF_EVENT_LOG].number && !item->is_end) {
		made = tr_pf_add_event(to, TR_PF_LOG);
		made->tid = place.tid;
		made->pid = place.pid;
	}
}

const struct tr_pf_source tr_pf_track_events = { .survey = survey,
						 .split = tr_pf_event_split,
						 .decode = decode,
						 .fields = tr_pf_event_add_fields };
