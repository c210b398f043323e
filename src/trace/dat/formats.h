/* The kernel's own descriptions of its events. Every offset comes from them. */
#pragma once

#include "trace/dat/input.h"
#include "trace/event.h"

struct dat;

enum dat_place {
	DAT_IN_PLACE, /* a size of 0 means up to the end of the record */
	DAT_DATA_LOC, /* the field holds a length and an offset from the start of the record */
	DAT_REL_LOC,  /* the same, from the end of the field */
};

struct dat_field {
	const char *name;
	uint32_t offset, size;
	uint8_t item_size; /* of an array's items; 0 for a single number */
	uint8_t place;	   /* enum dat_place */
	bool is_signed, is_text, is_pointer;
};

#define DAT_MAX_ROLES 7

struct dat_format {
	const struct tr_event_type *type;
	enum tr_kind kind;
	uint32_t min_size; /* covers the fields below */
	uint32_t pid_offset, flags_offset;
	/* The fields that the kind's payload is made from; an absent one has no name. */
	struct dat_field roles[DAT_MAX_ROLES];
	const char *label; /* what the event's own name says: a system call, an interrupt vector */

	uint16_t id;
	GArray *fields; /* struct dat_field, the common ones first */
	uint32_t common_count;
	const char *print; /* what follows "print fmt: "; NULL if nothing does */
};

struct dat_formats {
	GPtrArray *by_id; /* struct dat_format, or NULL */
	/* The meaning of each bit of sched_switch's prev_state, if its format gives them. */
	bool has_states;
	uint8_t states[32];
	uint32_t no_load_bit;
};

/* A record has at least four bytes, and starts with its id. */
static inline const struct dat_format *dat_format_of(const struct dat_formats *formats,
						     const uint8_t *record, bool swap)
{
	uint16_t id = dat_u16(record, swap);

	return id < formats->by_id->len ? formats->by_id->pdata[id] : NULL;
}

/* Where a string or array lies in a record; nothing, if that is outside it. */
static inline struct tr_str dat_field_bytes(const struct dat_field *field, const uint8_t *record,
					    uint32_t record_size, bool swap)
{
	uint32_t start = field->offset, size = field->size;

	if (!field->name || start > record_size)
		return (struct tr_str){ NULL, 0 };

	if (field->place != DAT_IN_PLACE) {
		uint32_t word = record_size - start >= 4 ? dat_u32(record + start, swap) : 0;

		start = (word & 0xffff) + (field->place == DAT_REL_LOC ? start + 4 : 0);
		size = word >> 16;
		if (start > record_size)
			return (struct tr_str){ NULL, 0 };
	} else if (!size) {
		size = record_size;
	}
	return (struct tr_str){ (const char *)record + start, MIN(size, record_size - start) };
}

/* formats.c */
bool dat_add_format(struct dat *dat, const char *system, struct dat_input *text, GError **error);
void dat_format_free(void *format);
const struct dat_field *dat_find_field(const struct dat_format *format, const char *name);

/* kinds.c: sets the kind, the roles and the label. */
void dat_classify(struct dat *dat, const char *system, const char *name, struct dat_format *format);
