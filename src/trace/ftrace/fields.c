/* An event's generic fields and its stack. */
#include "trace/ftrace/ftrace.h"

#include <inttypes.h>

static void add_number(const struct ftrace_field *field, const uint8_t *at, bool swap,
		       struct tr_fields *fields)
{
	struct tr_field value = { field->name, TR_FIELD_UINT,
				  .u = tr_load_uint(at, field->size, swap) };

	if (field->is_pointer) {
		value.type = TR_FIELD_ADDRESS;
	} else if (field->is_signed) {
		value.type = TR_FIELD_INT;
		value.i = tr_load_int(at, field->size, swap);
	}
	tr_fields_add(fields, value);
}

static void add_array(const struct ftrace_field *field, struct tr_str bytes, bool swap,
		      struct tr_fields *fields)
{
	g_autoptr(GString) text = g_string_new("[");
	uint32_t step = field->item_size;

	for (uint32_t at = 0; at + step <= bytes.size; at += step) {
		const uint8_t *item = (const uint8_t *)bytes.data + at;

		if (at)
			g_string_append_c(text, ',');
		if (field->is_signed)
			g_string_append_printf(text, "%" PRId64, tr_load_int(item, step, swap));
		else
			g_string_append_printf(text, "%" PRIu64, tr_load_uint(item, step, swap));
	}
	g_string_append_c(text, ']');
	tr_fields_add_str(fields, field->name, tr_str_of(text->str));
}

void ftrace_add_fields(const struct ftrace *ftrace, const struct tr_event *event,
		       struct tr_fields *fields)
{
	const uint8_t *record = event->raw;
	bool swap = ftrace->swap;
	const struct ftrace_format *format = ftrace_format_of(ftrace, record);

	for (size_t i = format->common_count; i < format->fields->len; i++) {
		const struct ftrace_field *field =
			&g_array_index(format->fields, struct ftrace_field, i);
		struct tr_str bytes = ftrace_field_bytes(field, record, event->raw_size, swap);

		if (field->is_text)
			tr_fields_add_str(fields, field->name, bytes);
		else if (field->item_size)
			add_array(field, bytes, swap, fields);
		else if (bytes.size == field->size)
			add_number(field, record + field->offset, swap, fields);
	}
}

/* Formats declare eight callers or none; the record holds as many as there are. */
void ftrace_add_frames(struct ftrace *ftrace, const struct tr_event *event, GArray *frames)
{
	const uint8_t *record = event->raw;
	uint32_t step = ftrace->long_size;
	bool swap = ftrace->swap;
	const struct ftrace_field *caller, *size;
	const struct ftrace_format *format;
	uint64_t count = UINT64_MAX;
	bool kernel;

	if (event->kind != TR_EVENT_STACK)
		return;

	format = ftrace_format_of(ftrace, record);
	kernel = g_str_equal(format->type->name, "kernel_stack");
	caller = ftrace_find_field(format, "caller");
	size = ftrace_find_field(format, "size");
	if (!caller)
		return;
	if (size && size->offset + 4 <= event->raw_size)
		count = tr_load_u32(record + size->offset, swap);

	for (uint32_t at = caller->offset; count-- && at + step <= event->raw_size; at += step) {
		struct tr_frame frame = { tr_load_uint(record + at, step, swap), .kernel = kernel };

		if (!frame.address || tr_load_int(record + at, step, swap) == -1)
			break;
		if (kernel)
			frame.symbol = ftrace_kallsyms_find(&ftrace->kallsyms, frame.address, NULL);
		g_array_append_val(frames, frame);
	}
}
