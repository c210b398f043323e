/* From a record to an event. It runs for every event, so readers compile it into their loops. */
#pragma once

#include "trace/ftrace/ftrace.h"
#include "trace/payload.h"

G_STATIC_ASSERT(TR_N_KINDS <= 64);

/* A record that has at least its format's min_size. */
struct ftrace_record {
	const struct ftrace_decoder *decoder;
	const struct ftrace_format *format;
	const uint8_t *data;
	uint32_t size;
	bool swap;
};

static inline bool ftrace_has_slot(const void *data, int slot)
{
	const struct ftrace_record *record = data;

	return record->format->slots[slot].name;
}

static inline int64_t ftrace_read_number(const void *data, int slot, int64_t absent)
{
	const struct ftrace_record *record = data;
	const struct ftrace_field *field = &record->format->slots[slot];

	if (G_LIKELY(field->size == 4))
		return (int32_t)tr_load_u32(record->data + field->offset, record->swap);
	return field->size ? tr_load_int(record->data + field->offset, field->size, record->swap) :
			     absent;
}

static inline uint64_t ftrace_read_bits(const void *data, int slot)
{
	const struct ftrace_record *record = data;
	const struct ftrace_field *field = &record->format->slots[slot];

	return field->size ? tr_load_uint(record->data + field->offset, field->size, record->swap) :
			     0;
}

static inline struct tr_str ftrace_read_text(const void *data, int slot)
{
	const struct ftrace_record *record = data;
	const struct ftrace_field *field = &record->format->slots[slot];

	/* Most are a thread's name. Without a text_end, the difference wraps around. */
	if (G_LIKELY(field->text_end - 1 < record->size))
		return (struct tr_str){ (const char *)record->data + field->offset, field->size };
	if (!field->name)
		return tr_str_of(NULL);
	return ftrace_find_text(record->decoder->ftrace, field, record->data, record->size);
}

static inline enum tr_state ftrace_read_state(const void *data, uint32_t raw)
{
	const struct ftrace_decoder *decoder = ((const struct ftrace_record *)data)->decoder;
	const struct ftrace *ftrace = decoder->ftrace;
	enum tr_state state;

	if (!raw || !ftrace->has_states)
		return tr_state_from_linux(raw, decoder->linux_version);

	/* The bit that marks preemption is the one that the format's list leaves out. */
	state = ftrace->states[__builtin_ctz(raw)];
	if (state == TR_STATE_BLOCKED && (raw & ftrace->no_load_bit))
		return TR_STATE_IDLE;
	return state == TR_STATE_UNKNOWN ? TR_STATE_PREEMPTED : state;
}

static inline const char *ftrace_read_label(const void *data)
{
	return ((const struct ftrace_record *)data)->format->label;
}

/*
 * Sets all but the time and the CPU. False if the record has no format, or is too short for it.
 * `muted_kinds` has a bit for each kind that is to count as TR_EVENT_OTHER. `swap` is the
 * decoder's own, which a caller's loop can make a constant.
 */
G_ALWAYS_INLINE static inline bool ftrace_decode_as(struct ftrace_decoder *decoder, bool swap,
						    const uint8_t *record, uint32_t size,
						    uint64_t muted_kinds, struct tr_event *event)
{
	static const struct tr_slot_reader reader = { ftrace_has_slot,	 ftrace_read_number,
						      ftrace_read_bits,	 ftrace_read_text,
						      ftrace_read_state, ftrace_read_label };
	const struct ftrace_format *format = ftrace_format_of(decoder->ftrace, record);

	if (G_UNLIKELY(!format || size < format->min_size))
		return false;

	event->type = format->type;
	event->raw = record;
	event->raw_size = size;
	event->machine = 0;
	event->tid = (int32_t)tr_load_u32(record + format->pid_offset, swap);
	event->pid = TR_NO_TID;
	event->kind = muted_kinds >> format->kind & 1 ? TR_EVENT_OTHER : format->kind;
	event->context = tr_context_from_ftrace(record[format->flags_offset]);
	tr_payload_decode(&reader, &(struct ftrace_record){ decoder, format, record, size, swap },
			  event);
	if (G_UNLIKELY(event->kind == TR_EVENT_FORK || event->kind == TR_EVENT_EXEC))
		ftrace_follow_process(decoder, format, event);
	return true;
}

static inline bool ftrace_decode(struct ftrace_decoder *decoder, const uint8_t *record,
				 uint32_t size, uint64_t muted_kinds, struct tr_event *event)
{
	return ftrace_decode_as(decoder, decoder->ftrace->swap, record, size, muted_kinds, event);
}
