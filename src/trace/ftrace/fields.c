/* An event's generic fields and its stack. */
#include "trace/ftrace/ftrace.h"

#include <inttypes.h>

static struct tr_field read_number(const struct ftrace_field *field, const uint8_t *at, bool swap)
{
	struct tr_field value = { field->name, TR_FIELD_UINT,
				  .u = tr_load_uint(at, field->size, swap) };

	if (field->is_pointer) {
		value.type = TR_FIELD_ADDRESS;
	} else if (field->is_signed) {
		value.type = TR_FIELD_INT;
		value.i = tr_load_int(at, field->size, swap);
	}
	return value;
}

static struct tr_field print_array(const struct ftrace_field *field, struct tr_str bytes, bool swap,
				   GString *text)
{
	uint32_t step = field->item_size;

	g_string_assign(text, "[");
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
	return (struct tr_field){ field->name, TR_FIELD_STRING, .s = text->str };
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

		if (field->is_text) {
			tr_fields_add_str(fields, field->name, bytes);
		} else if (field->item_size) {
			g_autoptr(GString) text = g_string_new(NULL);

			tr_fields_add(fields, print_array(field, bytes, swap, text));
		} else if (bytes.size == field->size) {
			tr_fields_add(fields, read_number(field, record + field->offset, swap));
		}
	}
}

/* The fields of a binding in one format; NULL for those that it lacks. */
struct places {
	const struct ftrace_format *format;
	const struct ftrace_field *fields[TR_MAX_BOUND_FIELDS];
};

static const struct places *get_places(const struct ftrace_format *format,
				       struct tr_binding *binding)
{
	struct places *places = binding->places;

	if (G_LIKELY(places && places->format == format))
		return places;

	places = binding->places = g_renew(struct places, places, 1);
	places->format = format;
	for (size_t i = 0; i < binding->count; i++)
		places->fields[i] = ftrace_find_field(format, binding->names[i]);
	return places;
}

void ftrace_read_bound(const struct ftrace *ftrace, const struct tr_event *event,
		       struct tr_binding *binding, struct tr_field *values)
{
	const uint8_t *record = event->raw;
	const struct places *places = get_places(ftrace_format_of(ftrace, record), binding);
	bool swap = ftrace->swap;

	for (size_t i = 0; i < binding->count; i++) {
		const struct ftrace_field *field = places->fields[i];
		struct tr_str bytes;

		if (!field)
			continue;

		bytes = ftrace_field_bytes(field, record, event->raw_size, swap);
		if (field->is_text)
			values[i] = tr_field_copy_text(field->name, bytes, binding->texts[i]);
		else if (field->item_size)
			values[i] = print_array(field, bytes, swap, binding->texts[i]);
		else if (bytes.size == field->size)
			values[i] = read_number(field, record + field->offset, swap);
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

struct tr_str ftrace_find_text(const struct ftrace *ftrace, const struct ftrace_field *field,
			       const uint8_t *record, uint32_t size)
{
	uint64_t address;

	if (field->is_text)
		return ftrace_field_bytes(field, record, size, ftrace->swap);
	if (!field->size)
		return tr_str_of(NULL);

	address = tr_load_uint(record + field->offset, field->size, ftrace->swap);
	return tr_str_of(g_hash_table_lookup(ftrace->printk, &address));
}
