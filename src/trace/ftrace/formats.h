/* The kernel's own descriptions of its events. Every offset comes from them. */
#pragma once

#include "trace/input.h"
#include "trace/meaning.h"

enum ftrace_place {
	FTRACE_IN_PLACE, /* a size of 0 means up to the end of the record */
	FTRACE_DATA_LOC, /* the field holds a length and an offset from the start of the record */
	FTRACE_REL_LOC,	 /* the same, from the end of the field */
};

struct ftrace_field {
	const char *name;
	uint32_t offset, size;
	uint32_t text_end; /* in a slot that is text of a fixed size: offset + size; otherwise 0 */
	uint8_t item_size; /* of an array's items; 0 for a single number */
	uint8_t place;	   /* enum ftrace_place */
	bool is_signed, is_text, is_pointer;
};

struct ftrace_format {
	const struct tr_event_type *type;
	enum tr_kind kind;
	uint32_t min_size; /* covers the fields below */
	uint32_t pid_offset, flags_offset;
	/* The fields that the kind's payload is made from; an absent one has no name. */
	struct ftrace_field slots[TR_N_SLOTS];
	const char *label; /* what the event's own name says: a system call, an interrupt vector */

	uint16_t id;
	GArray *fields; /* struct ftrace_field, the common ones first */
	uint32_t common_count;
	const char *print; /* what follows "print fmt: "; NULL if nothing does */
};

/* Where a string or array lies in a record; nothing, if that is outside it. */
static inline struct tr_str ftrace_field_bytes(const struct ftrace_field *field,
					       const uint8_t *record, uint32_t record_size,
					       bool swap)
{
	uint32_t start = field->offset, size = field->size;

	if (!field->name || start > record_size)
		return (struct tr_str){ NULL, 0 };

	if (field->place != FTRACE_IN_PLACE) {
		uint32_t word = record_size - start >= 4 ? tr_load_u32(record + start, swap) : 0;

		start = (word & 0xffff) + (field->place == FTRACE_REL_LOC ? start + 4 : 0);
		size = word >> 16;
		if (start > record_size)
			return (struct tr_str){ NULL, 0 };
	} else if (!size) {
		size = record_size;
	}
	return (struct tr_str){ (const char *)record + start, MIN(size, record_size - start) };
}

void ftrace_format_free(void *format);
const struct ftrace_field *ftrace_find_field(const struct ftrace_format *format, const char *name);
