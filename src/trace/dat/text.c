/* An event's text, by the kernel's own print format. libtraceevent gets each format on first use.
 */
#include "base/tep-lock.h"
#include "trace/dat/stream.h"
#include "trace/dat/vet.h"

#include <event-parse.h>
#include <stdio.h>

/* What a printer knows of one format. */
struct recipe {
	bool printable;
	const struct dat_field *printk; /* the address of a trace_printk() format */
	GArray *guards;			/* struct dat_guard */
};

struct dat_printer {
	struct tep_handle *tep;
	struct trace_seq text;
	GPtrArray *recipes; /* by id */
	uint8_t *record;    /* a copy, with zeros wherever a format could read beyond it */
};

static void recipe_free(void *data)
{
	struct recipe *recipe = data;

	if (recipe)
		g_array_unref(recipe->guards);
	g_free(recipe);
}

static char *resolve_function(void *data, unsigned long long *address, char **module)
{
	uint64_t start = *address;
	const char *name = dat_get_symbol(data, *address, &start);

	*address = start;
	*module = NULL;
	return (char *)name;
}

static void register_printk(void *address, void *text, void *tep)
{
	g_autofree char *quoted = g_strconcat("\"", text, "\"", NULL);

	/* It looks three characters back from the end, whatever the length. */
	if (strlen(text) >= 2)
		tep_register_print_string(tep, quoted, *(uint64_t *)address);
}

static struct dat_printer *printer_new(struct dat *dat)
{
	struct tep_handle *tep = tep_alloc();
	struct dat_printer *printer;

	if (!tep)
		return NULL;

	tep_set_file_bigendian(tep, dat->file.big_endian ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
	tep_set_local_bigendian(tep,
				G_BYTE_ORDER == G_BIG_ENDIAN ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
	tep_set_long_size(tep, (int)dat->long_size);
	tep_set_function_resolver(tep, resolve_function, dat);
	g_hash_table_foreach(dat->printk, register_printk, tep);

	printer = g_new0(struct dat_printer, 1);
	printer->tep = tep;
	trace_seq_init(&printer->text);
	printer->recipes = g_ptr_array_new_with_free_func(recipe_free);
	g_ptr_array_set_size(printer->recipes, (int)dat->formats.by_id->len);
	printer->record = g_malloc0(DAT_PRINT_REACH);
	return printer;
}

void dat_printer_free(struct dat_printer *printer)
{
	if (!printer)
		return;

	tep_free(printer->tep);
	trace_seq_destroy(&printer->text);
	g_ptr_array_unref(printer->recipes);
	g_free(printer->record);
	g_free(printer);
}

static void append_declaration(GString *text, const struct dat_field *field)
{
	char item[8];

	snprintf(item, sizeof(item), field->is_text ? "char" : "u%d", field->item_size * 8);
	g_string_append(text, "\tfield:");
	if (field->place != DAT_IN_PLACE)
		g_string_append_printf(text, "%s %s[] %s",
				       field->place == DAT_REL_LOC ? "__rel_loc" : "__data_loc",
				       item, field->name);
	else if (field->item_size)
		g_string_append_printf(text, "%s %s[%u]", item, field->name,
				       field->size / field->item_size);
	else
		g_string_append_printf(text, "%s %s", field->is_pointer ? "void *" : "int",
				       field->name);
	g_string_append_printf(text, ";\toffset:%u;\tsize:%u;\tsigned:%d;\n", field->offset,
			       field->size, field->is_signed);
}

/* The format is written anew from what was understood of it, so its syntax is certain. */
static bool parse_format(struct tep_handle *tep, const struct dat_format *format, bool is_bprint)
{
	g_autoptr(GString) text = g_string_new(NULL);
	struct tep_event *event = NULL;
	enum tep_errno status;

	g_string_printf(text, "name: %s\nID: %u\nformat:\n", is_bprint ? "bprint" : "event",
			format->id);
	for (size_t i = 0; i < format->fields->len; i++) {
		append_declaration(text, &g_array_index(format->fields, struct dat_field, i));
		if (i + 1 == format->common_count)
			g_string_append_c(text, '\n');
	}
	g_string_append_printf(text, "\nprint fmt: %s\n", format->print);

	tr_tep_lock();
	status = tep_parse_format(tep, &event, text->str, text->len, is_bprint ? "ftrace" : "any");
	tr_tep_unlock();
	return status == 0 && event && !(event->flags & TEP_EVENT_FL_FAILED);
}

static const struct recipe *get_recipe(struct dat_printer *printer, const struct dat_format *format)
{
	struct recipe *recipe = printer->recipes->pdata[format->id];
	const struct tr_event_type *type = format->type;

	if (recipe)
		return recipe;

	recipe = printer->recipes->pdata[format->id] = g_new0(struct recipe, 1);
	recipe->guards = g_array_new(false, false, sizeof(struct dat_guard));
	if (g_str_equal(type->system, "ftrace") && g_str_equal(type->name, "bprint"))
		recipe->printk = dat_find_field(format, "fmt");
	recipe->printable = format->common_count && dat_vet_print(format, recipe->guards) &&
			    parse_format(printer->tep, format, recipe->printk);
	return recipe;
}

static bool read_number(const struct dat *dat, const struct tr_event *event,
			const struct dat_field *field, uint64_t *value)
{
	if (field->item_size && field->place == DAT_IN_PLACE)
		return false;

	*value = dat_uint((const uint8_t *)event->raw + field->offset, field->size, dat->file.swap);
	if (field->place != DAT_IN_PLACE)
		*value >>= 16;
	return true;
}

static bool has_all_fields(const struct dat *dat, const struct dat_format *format,
			   const struct tr_event *event)
{
	const uint8_t *record = event->raw;

	for (size_t i = 0; i < format->fields->len; i++) {
		const struct dat_field *field = &g_array_index(format->fields, struct dat_field, i);
		struct tr_str bytes =
			dat_field_bytes(field, record, event->raw_size, dat->file.swap);

		if (field->offset + field->size > event->raw_size || !bytes.data)
			return false;
		if (field->place != DAT_IN_PLACE &&
		    bytes.size != dat_u32(record + field->offset, dat->file.swap) >> 16)
			return false;
	}
	return true;
}

static bool is_safe(const struct dat *dat, const struct recipe *recipe,
		    const struct tr_event *event)
{
	const char *printk;
	uint64_t value;

	if (!recipe->printable || event->raw_size > UINT16_MAX)
		return false;

	for (size_t i = 0; i < recipe->guards->len; i++) {
		const struct dat_guard *guard = &g_array_index(recipe->guards, struct dat_guard, i);

		if (!read_number(dat, event, guard->field, &value) || value < guard->min ||
		    value > guard->max)
			return false;
	}
	if (!recipe->printk)
		return true;

	printk = read_number(dat, event, recipe->printk, &value) ?
			 g_hash_table_lookup(dat->printk, &value) :
			 NULL;
	return printk && dat_vet_printk(printk);
}

static void print_record(struct dat_printer *printer, const struct tr_event *event, GString *out)
{
	struct tep_record record = { .data = printer->record, .size = (int)event->raw_size };
	struct trace_seq *text = &printer->text;

	memcpy(printer->record, event->raw, event->raw_size);
	trace_seq_reset(text);
	tep_print_event(printer->tep, text, &record, "%s", TEP_PRINT_INFO);
	memset(printer->record, 0, event->raw_size);

	g_string_append_len(out, text->buffer,
			    text->len - (text->len && text->buffer[text->len - 1] == '\n'));
}

void dat_append_text(void *data, const struct tr_event *event, GString *out)
{
	struct dat_stream *stream = data;
	struct dat *dat = stream->dat;
	const struct dat_format *format = dat_format_of(&dat->formats, event->raw, dat->file.swap);

	/* The kernel's format shows eight frames, however many there are. */
	if (event->kind == TR_EVENT_STACK) {
		g_string_append(out, "<stack trace >");
		return;
	}

	if (!stream->printer)
		stream->printer = printer_new(dat);
	if (stream->printer && has_all_fields(dat, format, event) &&
	    is_safe(dat, get_recipe(stream->printer, format), event))
		print_record(stream->printer, event, out);
	else
		tr_cursor_append_fields(stream->cursor, event, out);
}
