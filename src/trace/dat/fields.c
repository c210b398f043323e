/* An event's generic fields and its stack. */
#include "trace/dat/stream.h"

#include <inttypes.h>

static void add_number(const struct dat_field *field, const uint8_t *at, bool swap,
		       struct tr_fields *fields)
{
	struct tr_field value = { field->name, TR_FIELD_UINT,
				  .u = dat_uint(at, field->size, swap) };

	if (field->is_pointer) {
		value.type = TR_FIELD_ADDRESS;
	} else if (field->is_signed) {
		value.type = TR_FIELD_INT;
		value.i = dat_int(at, field->size, swap);
	}
	tr_fields_add(fields, value);
}

static void add_array(const struct dat_field *field, struct tr_str bytes, bool swap,
		      struct tr_fields *fields)
{
	g_autoptr(GString) text = g_string_new("[");
	uint32_t step = field->item_size;

	for (uint32_t at = 0; at + step <= bytes.size; at += step) {
		const uint8_t *item = (const uint8_t *)bytes.data + at;

		if (at)
			g_string_append_c(text, ',');
		if (field->is_signed)
			g_string_append_printf(text, "%" PRId64, dat_int(item, step, swap));
		else
			g_string_append_printf(text, "%" PRIu64, dat_uint(item, step, swap));
	}
	g_string_append_c(text, ']');
	tr_fields_add_str(fields, field->name, tr_str_of(text->str));
}

void dat_get_fields(void *data, const struct tr_event *event, struct tr_fields *fields)
{
	const struct dat *dat = ((struct dat_stream *)data)->dat;
	const uint8_t *record = event->raw;
	bool swap = dat->file.swap;
	const struct dat_format *format = dat_format_of(&dat->formats, record, swap);

	for (size_t i = format->common_count; i < format->fields->len; i++) {
		const struct dat_field *field = &g_array_index(format->fields, struct dat_field, i);
		struct tr_str bytes = dat_field_bytes(field, record, event->raw_size, swap);

		if (field->is_text)
			tr_fields_add_str(fields, field->name, bytes);
		else if (field->item_size)
			add_array(field, bytes, swap, fields);
		else if (bytes.size == field->size)
			add_number(field, record + field->offset, swap, fields);
	}
}

/* Formats declare eight callers or none; the record holds as many as there are. */
void dat_get_frames(void *data, const struct tr_event *event, GArray *frames)
{
	struct dat *dat = ((struct dat_stream *)data)->dat;
	const uint8_t *record = event->raw;
	uint32_t step = dat->long_size;
	bool swap = dat->file.swap;
	const struct dat_field *caller, *size;
	const struct dat_format *format;
	uint64_t count = UINT64_MAX;
	bool kernel;

	if (event->kind != TR_EVENT_STACK)
		return;

	format = dat_format_of(&dat->formats, record, swap);
	kernel = g_str_equal(format->type->name, "kernel_stack");
	caller = dat_find_field(format, "caller");
	size = dat_find_field(format, "size");
	if (!caller)
		return;
	if (size && size->offset + 4 <= event->raw_size)
		count = dat_u32(record + size->offset, swap);

	for (uint32_t at = caller->offset; count-- && at + step <= event->raw_size; at += step) {
		struct tr_frame frame = { dat_uint(record + at, step, swap), .kernel = kernel };

		if (!frame.address || dat_int(record + at, step, swap) == -1)
			break;
		if (kernel)
			frame.symbol = dat_get_symbol(dat, frame.address, NULL);
		g_array_append_val(frames, frame);
	}
}
