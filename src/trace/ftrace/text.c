/* An event's text, by the kernel's print format. libtraceevent gets each format on first use. */
#include "trace/ftrace/ftrace.h"
#include "trace/ftrace/tep.h"
#include "trace/ftrace/vet.h"

#include <event-parse.h>

/* What a printer knows of one format. */
struct vetted_format {
	bool printable;
	GArray *guards; /* struct ftrace_guard */
};

struct ftrace_printer {
	struct tep_handle *tep;
	struct trace_seq text;
	GPtrArray *vetted; /* by id */
	struct ftrace_kallsyms *kallsyms;
	const char *unknown_function; /* stands for an address without a symbol, or is NULL */
	uint8_t *record; /* a copy, with zeros wherever a format could read beyond it */
};

static void vetted_free(void *data)
{
	struct vetted_format *vetted = data;

	if (vetted)
		g_array_unref(vetted->guards);
	g_free(vetted);
}

static char *resolve_function(void *data, unsigned long long *address, char **module)
{
	const struct ftrace_printer *printer = data;
	uint64_t start = *address;
	const char *name = ftrace_kallsyms_find(printer->kallsyms, *address, &start);

	*address = start;
	*module = NULL;
	return (char *)(name ?: printer->unknown_function);
}

static void register_printk(void *address, void *text, void *tep)
{
	g_autofree char *quoted = g_strconcat("\"", text, "\"", NULL);

	/* It looks three characters back from the end, whatever the length. */
	if (strlen(text) >= 2)
		tep_register_print_string(tep, quoted, *(uint64_t *)address);
}

static struct ftrace_printer *printer_new(struct ftrace *ftrace)
{
	struct tep_handle *tep = tep_alloc();
	struct ftrace_printer *printer;

	if (!tep)
		return NULL;

	tep_set_file_bigendian(tep, ftrace->big_endian ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
	tep_set_local_bigendian(tep,
				G_BYTE_ORDER == G_BIG_ENDIAN ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
	tep_set_long_size(tep, (int)ftrace->long_size);
	g_hash_table_foreach(ftrace->printk, register_printk, tep);

	printer = g_new0(struct ftrace_printer, 1);
	printer->tep = tep;
	printer->kallsyms = &ftrace->kallsyms;
	tep_set_function_resolver(tep, resolve_function, printer);
	trace_seq_init(&printer->text);
	printer->vetted = g_ptr_array_new_with_free_func(vetted_free);
	g_ptr_array_set_size(printer->vetted, (int)ftrace->formats->len);
	printer->record = g_malloc0(FTRACE_PRINT_REACH);
	return printer;
}

void ftrace_printer_free(struct ftrace_printer *printer)
{
	if (!printer)
		return;

	tep_free(printer->tep);
	trace_seq_destroy(&printer->text);
	g_ptr_array_unref(printer->vetted);
	g_free(printer->record);
	g_free(printer);
}

static const struct vetted_format *get_vetted(struct ftrace_printer *printer,
					      const struct ftrace_format *format)
{
	struct vetted_format *vetted = printer->vetted->pdata[format->id];

	if (vetted)
		return vetted;

	vetted = printer->vetted->pdata[format->id] = g_new0(struct vetted_format, 1);
	vetted->guards = g_array_new(false, false, sizeof(struct ftrace_guard));
	vetted->printable = format->common_count && ftrace_vet_print(format, vetted->guards) &&
			    ftrace_tep_add_format(printer->tep, "event", format);
	return vetted;
}

static bool read_number(const struct ftrace *ftrace, const struct tr_event *event,
			const struct ftrace_field *field, uint64_t *value)
{
	if (field->item_size && field->place == FTRACE_IN_PLACE)
		return false;

	*value = tr_load_uint((const uint8_t *)event->raw + field->offset, field->size,
			      ftrace->swap);
	if (field->place != FTRACE_IN_PLACE)
		*value >>= 16;
	return true;
}

static bool has_all_fields(const struct ftrace *ftrace, const struct ftrace_format *format,
			   const struct tr_event *event)
{
	const uint8_t *record = event->raw;

	for (size_t i = 0; i < format->fields->len; i++) {
		const struct ftrace_field *field =
			&g_array_index(format->fields, struct ftrace_field, i);
		struct tr_str bytes =
			ftrace_field_bytes(field, record, event->raw_size, ftrace->swap);

		if (field->offset + field->size > event->raw_size || !bytes.data)
			return false;
		if (field->place != FTRACE_IN_PLACE &&
		    bytes.size != tr_load_u32(record + field->offset, ftrace->swap) >> 16)
			return false;
	}
	return true;
}

static bool is_safe(const struct ftrace *ftrace, const struct vetted_format *vetted,
		    const struct tr_event *event)
{
	uint64_t value;

	if (!vetted->printable || event->raw_size > UINT16_MAX)
		return false;

	for (size_t i = 0; i < vetted->guards->len; i++) {
		const struct ftrace_guard *guard =
			&g_array_index(vetted->guards, struct ftrace_guard, i);

		if (!read_number(ftrace, event, guard->field, &value) || value < guard->min ||
		    value > guard->max)
			return false;
	}
	return true;
}

static void print_record(struct ftrace_printer *printer, const struct tr_event *event, GString *out)
{
	struct tep_record record = { .data = printer->record, .size = (int)event->raw_size };
	struct trace_seq *text = &printer->text;

	/* A recording goes without the kernel's symbols where only its markers have an address. */
	printer->unknown_function = event->kind == TR_EVENT_MARKER ? "tracing_mark_write" : NULL;
	memcpy(printer->record, event->raw, event->raw_size);
	trace_seq_reset(text);
	tep_print_event(printer->tep, text, &record, "%s", TEP_PRINT_INFO);
	memset(printer->record, 0, event->raw_size);

	g_string_append_len(out, text->buffer,
			    text->len - (text->len && text->buffer[text->len - 1] == '\n'));
}

bool ftrace_append_text(struct ftrace_decoder *decoder, const struct tr_event *event, GString *out)
{
	struct ftrace *ftrace = decoder->ftrace;
	const struct ftrace_format *format = ftrace_format_of(ftrace, event->raw);

	if (tr_type_is_printk(format->type))
		return ftrace_append_printk(decoder, event, out);

	if (!decoder->printer)
		decoder->printer = printer_new(ftrace);

	if (!decoder->printer || !has_all_fields(ftrace, format, event) ||
	    !is_safe(ftrace, get_vetted(decoder->printer, format), event))
		return false;

	print_record(decoder->printer, event, out);
	return true;
}
