/* A track event's time and counter values, which can be steps from the event before. */
#include "trace/perfetto/track-event.h"

#define MAX_VALUES 64 /* of one list; Perfetto takes 8 */

bool tr_pf_next_fixed64(struct tr_pb_numbers *numbers, uint64_t *value)
{
	struct tr_pb_field field;

	while (tr_pb_size(numbers->packed) < sizeof(*value)) {
		if (!tr_pb_next_of(&numbers->message, numbers->number, &field))
			return false;
		numbers->packed = field.bytes;
		*value = field.value;
		if (field.wire != TR_PB_BYTES)
			return true;
	}
	memcpy(value, numbers->packed.at, sizeof(*value));
	*value = GUINT64_FROM_LE(*value);
	numbers->packed.at += sizeof(*value);
	return true;
}

static void add_value(struct tr_pf_splitting *from, uint64_t uuid, double number)
{
	uint64_t since = tr_pf_tracks_get(from->reader->tracks, uuid)->incremental_from;
	struct tr_pf_value value = { uuid, number, 0 };

	if (since && since <= from->ordinal)
		value.value = tr_pf_get_sum(from, TR_PF_SUM_COUNTER, from->scope->id, uuid)->real +=
			number;
	g_array_append_val(from->values, value);
}

static void add_extra_values(struct tr_pf_splitting *from, const struct tr_pf_event *event,
			     uint32_t values_field, uint32_t tracks_field)
{
	struct tr_pb_numbers values = { .message = event->bytes, .number = values_field };
	struct tr_pb_numbers tracks = { .message = event->parts[tracks_field].number ?
							   event->bytes :
							   event->scope->track_defaults,
					.number = tracks_field };
	bool is_whole = values_field == PF_EVENT_EXTRA_VALUES;
	struct tr_pb_field value = { .wire = TR_PB_FIXED64 };
	uint64_t uuid;

	if (!event->parts[values_field].number)
		return;
	for (int i = 0; (is_whole ? tr_pb_numbers_next : tr_pf_next_fixed64)(&values, &value.value);
	     i++) {
		if (i < MAX_VALUES && tr_pb_numbers_next(&tracks, &uuid))
			add_value(from, uuid,
				  is_whole ? (double)(int64_t)value.value : tr_pb_double(&value));
		else
			tr_pf_unread_add(from->unread, TR_PF_UNREAD_NO_COUNTER, 0, 1);
	}
}

/* Older producers give a step from their thread's descriptor on, or else the whole number. */
static bool read_of_thread(struct tr_pf_splitting *from, const struct tr_pb_field *step,
			   const struct tr_pb_field *whole, uint32_t reference, uint64_t *number)
{
	*number = whole->value;
	if (step->number)
		*number = tr_pf_get_sum(from, TR_PF_SUM_OF_THREAD, from->scope->sequence, reference)
				  ->whole += step->value;
	return step->number || whole->number;
}

static void add_values(struct tr_pf_splitting *from, const struct tr_pf_event *event)
{
	const struct tr_pb_field *parts = event->parts;
	uint64_t number;

	if (event->phase == PF_COUNTER && parts[PF_EVENT_VALUE].number)
		add_value(from, event->uuid, (double)(int64_t)parts[PF_EVENT_VALUE].value);
	else if (event->phase == PF_COUNTER)
		add_value(from, event->uuid, tr_pb_double(&parts[PF_EVENT_DOUBLE_VALUE]));
	add_extra_values(from, event, PF_EVENT_EXTRA_VALUES, PF_EVENT_EXTRA_TRACKS);
	add_extra_values(from, event, PF_EVENT_EXTRA_DOUBLE_VALUES, PF_EVENT_EXTRA_DOUBLE_TRACKS);

	if (read_of_thread(from, &parts[PF_EVENT_CPU_DELTA_US], &parts[PF_EVENT_CPU_US],
			   PF_THREAD_REFERENCE_CPU_US, &number))
		g_array_append_vals(
			from->values,
			&(struct tr_pf_value){ 0, (double)number * 1000, PF_THREAD_TIME }, 1);
	if (read_of_thread(from, &parts[PF_EVENT_INSTRUCTIONS_DELTA], &parts[PF_EVENT_INSTRUCTIONS],
			   PF_THREAD_REFERENCE_INSTRUCTIONS, &number))
		g_array_append_vals(
			from->values,
			&(struct tr_pf_value){ 0, (double)number, PF_THREAD_INSTRUCTIONS }, 1);
}

void tr_pf_event_split(struct tr_pf_splitting *from)
{
	struct tr_pf_event event;
	const struct tr_pb_field *parts = event.parts;
	struct tr_pf_item *item;
	bool has_own_time;
	uint64_t us;

	tr_pf_event_parse(&event, from->reader, from->scope, from->packet->payload);
	if (!from->scope->has_reference &&
	    (parts[PF_EVENT_DELTA_US].number || parts[PF_EVENT_CPU_DELTA_US].number ||
	     parts[PF_EVENT_INSTRUCTIONS_DELTA].number)) {
		tr_pf_unread_add(from->unread, TR_PF_UNREAD_NO_STATE, 0, 1);
		return;
	}
	has_own_time = read_of_thread(from, &parts[PF_EVENT_DELTA_US], &parts[PF_EVENT_ABSOLUTE_US],
				      PF_THREAD_REFERENCE_US, &us) &&
		       (us || parts[PF_EVENT_DELTA_US].number);
	if (!has_own_time && !from->clock) {
		tr_pf_unread_add(from->unread, TR_PF_UNREAD_NO_TIME, 0, 1);
		return;
	}

	item = tr_pf_add_item(from, event.bytes);
	if (has_own_time)
		tr_pf_set_time(from, item, PF_MONOTONIC, tr_pf_scale(us, 1000));
	item->first_value = from->values->len;
	add_values(from, &event);
	item->value_count = (uint16_t)(from->values->len - item->first_value);
	if (event.phase == 'X' && (int64_t)event.legacy[PF_LEGACY_DURATION_US].value >= 0)
		tr_pf_add_end(from, tr_pf_scale(event.legacy[PF_LEGACY_DURATION_US].value, 1000));
}
