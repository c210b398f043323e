/* The protobuf wire format, by field number. Reading allocates nothing and trusts nothing. */
#pragma once

#include "trace/event.h"

#include <glib.h>

enum tr_pb_wire { TR_PB_VARINT = 0, TR_PB_FIXED64 = 1, TR_PB_BYTES = 2, TR_PB_FIXED32 = 5 };

#define TR_PB_MAX_VARINT 10

/* What is left to read of a message. Copy it to read twice. */
struct tr_pb {
	const uint8_t *at, *end;
};

/* Whichever of value and bytes the wire type does not give is zero or empty. */
struct tr_pb_field {
	uint32_t number;
	enum tr_pb_wire wire;
	uint64_t value;
	struct tr_pb bytes;
};

static inline struct tr_pb tr_pb_of(const void *data, size_t size)
{
	return (struct tr_pb){ data, size ? (const uint8_t *)data + size : data };
}

static inline size_t tr_pb_size(struct tr_pb pb)
{
	return (size_t)(pb.end - pb.at);
}

static inline struct tr_str tr_pb_str(struct tr_pb pb)
{
	return (struct tr_str){ (const char *)pb.at, (uint32_t)tr_pb_size(pb) };
}

/* Accepts padded varints. Consumes nothing on failure. */
static inline bool tr_pb_varint(struct tr_pb *pb, uint64_t *value)
{
	const uint8_t *at = pb->at;
	uint64_t sum = 0;

	for (unsigned int shift = 0; at != pb->end && shift < 64; shift += 7) {
		sum |= (uint64_t)(*at & 0x7f) << shift;
		if (*at++ < 0x80) {
			pb->at = at;
			*value = sum;
			return true;
		}
	}
	return false;
}

/* False at the end, and at a malformed field, which it leaves unread: see tr_pb_size(). */
bool tr_pb_next(struct tr_pb *pb, struct tr_pb_field *field);
/* The next field of that number. */
bool tr_pb_next_of(struct tr_pb *pb, uint32_t number, struct tr_pb_field *field);

/*
 * Puts the last field of each number below `count` at that index; an absent one is all zeros.
 * False if the message is malformed.
 */
bool tr_pb_unpack(struct tr_pb pb, struct tr_pb_field *fields, size_t count);
#define TR_PB_UNPACK(pb, array) tr_pb_unpack(pb, array, G_N_ELEMENTS(array))

/* The last field of that number; all zeros if there is none. */
struct tr_pb_field tr_pb_get(struct tr_pb pb, uint32_t number);
double tr_pb_double(const struct tr_pb_field *field);

/* A repeated number, packed or not. Start from { .message = pb, .number = n }. */
struct tr_pb_numbers {
	struct tr_pb message, packed;
	uint32_t number;
};

bool tr_pb_numbers_next(struct tr_pb_numbers *numbers, uint64_t *value);

/* A growing message. Start from all zeros. */
typedef struct tr_pb_out {
	uint8_t *data;
	size_t size, capacity;
} tr_pb_out;

void tr_pb_out_clear(struct tr_pb_out *out);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(tr_pb_out, tr_pb_out_clear)
void tr_pb_out_grow(struct tr_pb_out *out, size_t more);

static inline uint8_t *tr_pb_encode(uint8_t *to, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*to++ = (uint8_t)(value | 0x80);
	*to = (uint8_t)value;
	return to + 1;
}

static inline void tr_pb_put_tagged(struct tr_pb_out *out, uint32_t number, enum tr_pb_wire wire,
				    uint64_t value, size_t then_bytes)
{
	if (!out->data || out->capacity - out->size < 2 * TR_PB_MAX_VARINT + then_bytes)
		tr_pb_out_grow(out, 2 * TR_PB_MAX_VARINT + then_bytes);
	out->size = tr_pb_encode(tr_pb_encode(out->data + out->size, (uint64_t)number << 3 | wire),
				 value) -
		    out->data;
}

/* A negative number is sign-extended, as int32 and int64 fields want it. */
static inline void tr_pb_put(struct tr_pb_out *out, uint32_t number, uint64_t value)
{
	tr_pb_put_tagged(out, number, TR_PB_VARINT, value, 0);
}

static inline void tr_pb_put_bytes(struct tr_pb_out *out, uint32_t number, const void *data,
				   size_t size)
{
	tr_pb_put_tagged(out, number, TR_PB_BYTES, size, size);
	if (size)
		memcpy(out->data + out->size, data, size);
	out->size += size;
}

void tr_pb_put_fixed64(struct tr_pb_out *out, uint32_t number, uint64_t value);
void tr_pb_put_double(struct tr_pb_out *out, uint32_t number, double value);
/* A string field, which must be UTF-8: other bytes are written as \xNN. */
void tr_pb_put_str(struct tr_pb_out *out, uint32_t number, struct tr_str text);
void tr_pb_put_text(struct tr_pb_out *out, uint32_t number, const char *text);
/* Fields that are already encoded. */
void tr_pb_put_raw(struct tr_pb_out *out, const void *data, size_t size);

/* Opens a nested message; the result is for tr_pb_end(). */
static inline size_t tr_pb_begin(struct tr_pb_out *out, uint32_t number)
{
	tr_pb_put_tagged(out, number, TR_PB_BYTES, 0, 0);
	return out->size;
}

void tr_pb_end_long(struct tr_pb_out *out, size_t start);

static inline void tr_pb_end(struct tr_pb_out *out, size_t start)
{
	if (out->size - start < 0x80)
		out->data[start - 1] = (uint8_t)(out->size - start);
	else
		tr_pb_end_long(out, start);
}
