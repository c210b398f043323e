#include "trace/perfetto/protobuf.h"

#include "base/text.h"

#define SHORT_BYTES 127 /* whose length takes one byte */
#define MAX_FIELD_NUMBER ((1U << 29) - 1)

static bool read_fixed(struct tr_pb *pb, size_t size, uint64_t *value)
{
	if (tr_pb_size(*pb) < size)
		return false;
	for (size_t i = 0; i < size; i++)
		*value |= (uint64_t)*pb->at++ << (8 * i);
	return true;
}

static bool read_bytes(struct tr_pb *pb, struct tr_pb *bytes)
{
	uint64_t size;

	if (!tr_pb_varint(pb, &size) || size > tr_pb_size(*pb))
		return false;
	*bytes = (struct tr_pb){ pb->at, pb->at + size };
	pb->at += size;
	return true;
}

bool tr_pb_next(struct tr_pb *pb, struct tr_pb_field *field)
{
	struct tr_pb rest = *pb;
	uint64_t tag;
	bool ok;

	if (!tr_pb_varint(&rest, &tag) || tag < 8 || tag >> 3 > MAX_FIELD_NUMBER)
		return false;

	*field = (struct tr_pb_field){ .number = (uint32_t)(tag >> 3), .wire = tag & 7 };
	switch (tag & 7) {
	case TR_PB_VARINT:
		ok = tr_pb_varint(&rest, &field->value);
		break;
	case TR_PB_BYTES:
		ok = read_bytes(&rest, &field->bytes);
		break;
	case TR_PB_FIXED64:
		ok = read_fixed(&rest, 8, &field->value);
		break;
	case TR_PB_FIXED32:
		ok = read_fixed(&rest, 4, &field->value);
		break;
	default:
		ok = false;
	}
	if (ok)
		*pb = rest;
	return ok;
}

bool tr_pb_next_of(struct tr_pb *pb, uint32_t number, struct tr_pb_field *field)
{
	while (tr_pb_next(pb, field)) {
		if (field->number == number)
			return true;
	}
	return false;
}

bool tr_pb_unpack(struct tr_pb pb, struct tr_pb_field *fields, size_t count)
{
	struct tr_pb_field field;

	memset(fields, 0, count * sizeof(*fields));
	while (tr_pb_next(&pb, &field)) {
		if (field.number < count)
			fields[field.number] = field;
	}
	return !tr_pb_size(pb);
}

struct tr_pb_field tr_pb_get(struct tr_pb pb, uint32_t number)
{
	struct tr_pb_field field, last = { 0 };

	while (tr_pb_next_of(&pb, number, &field))
		last = field;
	return last;
}

double tr_pb_double(const struct tr_pb_field *field)
{
	uint32_t narrow = (uint32_t)field->value;
	double wide;
	float single;

	memcpy(&single, &narrow, sizeof(single));
	memcpy(&wide, &field->value, sizeof(wide));
	return field->wire == TR_PB_FIXED32 ? single : wide;
}

bool tr_pb_numbers_next(struct tr_pb_numbers *numbers, uint64_t *value)
{
	struct tr_pb_field field;

	while (!tr_pb_varint(&numbers->packed, value)) {
		if (!tr_pb_next_of(&numbers->message, numbers->number, &field))
			return false;
		numbers->packed = field.bytes;
		if (field.wire != TR_PB_BYTES) {
			*value = field.value;
			break;
		}
	}
	return true;
}

void tr_pb_out_clear(struct tr_pb_out *out)
{
	g_free(out->data);
	*out = (struct tr_pb_out){ 0 };
}

void tr_pb_out_grow(struct tr_pb_out *out, size_t more)
{
	if (out->data && out->capacity - out->size >= more)
		return;
	out->capacity = MAX(2 * out->capacity, out->size + more + 256);
	out->data = g_realloc(out->data, out->capacity);
}

void tr_pb_put_raw(struct tr_pb_out *out, const void *data, size_t size)
{
	if (!size)
		return;
	tr_pb_out_grow(out, size);
	memcpy(out->data + out->size, data, size);
	out->size += size;
}

void tr_pb_put_fixed64(struct tr_pb_out *out, uint32_t number, uint64_t value)
{
	uint8_t tag[TR_PB_MAX_VARINT];
	uint64_t little = GUINT64_TO_LE(value);

	tr_pb_put_raw(out, tag, tr_pb_encode(tag, (uint64_t)number << 3 | TR_PB_FIXED64) - tag);
	tr_pb_put_raw(out, &little, sizeof(little));
}

void tr_pb_put_double(struct tr_pb_out *out, uint32_t number, double value)
{
	uint64_t bits;

	memcpy(&bits, &value, sizeof(bits));
	tr_pb_put_fixed64(out, number, bits);
}

static void put_any_str(struct tr_pb_out *out, uint32_t number, struct tr_str text)
{
	size_t length = tr_str_len(text);
	g_autoptr(GString) escaped = NULL;

	if (g_utf8_validate_len(text.data, length, NULL)) {
		tr_pb_put_bytes(out, number, text.data, length);
		return;
	}
	escaped = g_string_new(NULL);
	tr_text_append_printable(escaped, text.data, (gssize)length);
	tr_pb_put_bytes(out, number, escaped->str, escaped->len);
}

/* Nearly all text is short ASCII, which is measured, checked and copied in one loop. */
static inline bool put_short_str(struct tr_pb_out *out, uint32_t number, const char *text,
				 size_t size)
{
	size_t before = out->size, limit = MIN(size, SHORT_BYTES), length = 0;
	uint8_t *to;

	tr_pb_put_tagged(out, number, TR_PB_BYTES, 0, SHORT_BYTES);
	to = out->data + out->size;
	for (signed char c; length < limit && (c = (signed char)text[length]) > 0; length++)
		to[length] = (uint8_t)c;
	if (length < size && text[length]) {
		out->size = before;
		return false;
	}
	to[-1] = (uint8_t)length;
	out->size += length;
	return true;
}

void tr_pb_put_str(struct tr_pb_out *out, uint32_t number, struct tr_str text)
{
	if (!text.data)
		text = tr_str_of("");
	if (!put_short_str(out, number, text.data, text.size))
		put_any_str(out, number, text);
}

void tr_pb_put_text(struct tr_pb_out *out, uint32_t number, const char *text)
{
	if (!text)
		text = "";
	if (!put_short_str(out, number, text, SIZE_MAX))
		put_any_str(out, number, tr_str_of(text));
}

void tr_pb_end_long(struct tr_pb_out *out, size_t start)
{
	uint8_t length[TR_PB_MAX_VARINT];
	size_t size = out->size - start;
	size_t extra = tr_pb_encode(length, size) - length - 1;

	tr_pb_out_grow(out, extra);
	memmove(out->data + start + extra, out->data + start, size);
	memcpy(out->data + start - 1, length, extra + 1);
	out->size += extra;
}
