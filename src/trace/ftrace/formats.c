/*
 * Reads the field lines of a format. libtraceevent could, but it trusts the text, keeps global
 * state while parsing, and takes a tenth of a second for a whole kernel's; it only prints (text.c).
 */
#include "trace/ftrace/ftrace.h"

#define MAX_FIELDS 1024
#define MAX_OFFSET 65535
#define PRINT_LABEL "\nprint fmt: "

static bool is_word_char(char c)
{
	return g_ascii_isalnum(c) || c == '_';
}

static bool is_number_size(uint64_t size)
{
	return size == 1 || size == 2 || size == 4 || size == 8;
}

static bool get_number(const char *text, const char *label, uint64_t *value)
{
	const char *at = strstr(text, label);
	char *end;

	if (!at)
		return false;

	at += strlen(label);
	*value = g_ascii_strtoull(at, &end, 10);
	return end != at && *value <= MAX_OFFSET && (*end == ';' || *end == '\n');
}

static uint8_t guess_item_size(const char *type, uint32_t long_size)
{
	if (strstr(type, "64") || strstr(type, "long long"))
		return 8;
	if (strstr(type, "long") || strchr(type, '*'))
		return long_size;
	if (strstr(type, "16") || strstr(type, "short"))
		return 2;
	return strstr(type, "32") || g_str_has_suffix(type, "int") || strstr(type, "int[") ? 4 : 1;
}

/* "char comm[16]", "__data_loc char[] name", "const char * fmt". Cuts the text up. */
static bool parse_declaration(struct ftrace *ftrace, char *type, struct ftrace_field *field)
{
	char *end = type + strlen(g_strstrip(type));
	char *bracket = end > type && end[-1] == ']' ? strrchr(type, '[') : NULL;
	uint64_t count = bracket ? g_ascii_strtoull(bracket + 1, NULL, 0) : 0;
	char *name = bracket ? bracket : end;

	for (*name = '\0'; name > type && is_word_char(name[-1]);)
		name--;
	if (!*name || name == type || g_ascii_isdigit(*name))
		return false;

	field->name = g_string_chunk_insert_const(ftrace->strings, name);
	*name = '\0';
	g_strchomp(type);

	if (g_str_has_prefix(type, "__data_loc"))
		field->place = FTRACE_DATA_LOC;
	else if (g_str_has_prefix(type, "__rel_loc"))
		field->place = FTRACE_REL_LOC;
	field->is_pointer = strchr(type, '*');

	if (!bracket && !field->place && is_number_size(field->size))
		return true;

	if (count && field->size % count == 0 && is_number_size(field->size / count))
		field->item_size = field->size / count;
	else
		field->item_size = guess_item_size(type, ftrace->long_size);
	field->is_text =
		field->item_size == 1 && strstr(type, "char") && !strstr(type, "unsigned char");
	return !field->place || field->size == 4;
}

/* "field:TYPE NAME;\toffset:N;\tsize:N;\tsigned:N;", where old kernels have no "signed". */
static bool parse_field(struct ftrace *ftrace, char *line, struct ftrace_field *field)
{
	char *declaration = strchr(line, ':');
	char *rest = strchr(line, ';');
	uint64_t offset, size, is_signed = 0;

	if (!g_str_has_prefix(line, "field") || !declaration || !rest || rest < declaration ||
	    !get_number(rest, "offset:", &offset) || !get_number(rest, "size:", &size))
		return false;

	*rest++ = '\0';
	*field = (struct ftrace_field){
		.offset = offset,
		.size = size,
		.is_signed = get_number(rest, "signed:", &is_signed) && is_signed,
	};
	return parse_declaration(ftrace, declaration + 1, field);
}

static bool parse_fields(struct ftrace *ftrace, char *text, struct ftrace_format *format)
{
	char *line;

	while ((line = strsep(&text, "\n"))) {
		struct ftrace_field field;

		if (!*g_strstrip(line))
			continue;
		if (!parse_field(ftrace, line, &field) || format->fields->len == MAX_FIELDS)
			return false;

		if (format->common_count == format->fields->len &&
		    g_str_has_prefix(field.name, "common_"))
			format->common_count++;
		g_array_append_val(format->fields, field);
	}
	return true;
}

const struct ftrace_field *ftrace_find_field(const struct ftrace_format *format, const char *name)
{
	for (size_t i = 0; i < format->fields->len; i++) {
		const struct ftrace_field *field =
			&g_array_index(format->fields, struct ftrace_field, i);

		if (g_str_equal(field->name, name))
			return field;
	}
	return NULL;
}

static bool find_common(struct ftrace_format *format, const char *name, uint32_t size,
			uint32_t *offset)
{
	const struct ftrace_field *field = ftrace_find_field(format, name);

	if (!field || field->size != size || field->item_size)
		return false;

	*offset = field->offset;
	format->min_size = MAX(format->min_size, field->offset + size);
	return true;
}

const char *ftrace_parse_format(struct ftrace *ftrace, char *text, struct ftrace_format *format)
{
	char *print = strstr(text, PRINT_LABEL);
	char *fields = strstr(text, "\nformat:");
	uint32_t type_offset;
	uint64_t id;

	if (!g_str_has_prefix(text, "name: ") || !fields || (print && print < fields) ||
	    !get_number(text, "\nID: ", &id))
		return NULL;

	format->id = id;
	if (print) {
		format->print = g_string_chunk_insert(ftrace->strings,
						      g_strchomp(print + strlen(PRINT_LABEL)));
		*print = '\0';
	}
	if (!parse_fields(ftrace, fields + strlen("\nformat:"), format) ||
	    !find_common(format, "common_type", 2, &type_offset) || type_offset != 0 ||
	    !find_common(format, "common_flags", 1, &format->flags_offset) ||
	    !find_common(format, "common_pid", 4, &format->pid_offset))
		return NULL;

	text += strlen("name: ");
	text[strcspn(text, "\n")] = '\0';
	return *g_strstrip(text) ? text : NULL;
}

void ftrace_format_free(void *format)
{
	if (format)
		g_array_unref(((struct ftrace_format *)format)->fields);
	g_free(format);
}

bool ftrace_add_format(struct ftrace *ftrace, const char *system, struct tr_input *text,
		       GError **error)
{
	struct ftrace_format *format = g_new0(struct ftrace_format, 1);
	GPtrArray *by_id = ftrace->formats;
	const char *name;

	format->fields = g_array_new(false, false, sizeof(struct ftrace_field));
	name = ftrace_parse_format(ftrace, (char *)text->memory, format);
	if (name) {
		ftrace_classify(ftrace, system, name, format);
		format->type = tr_trace_add_type(ftrace->trace, system, name, format->kind, NULL);
	}
	if (!format->type) {
		ftrace_format_free(format);
		return tr_infile_damaged(text->file, text->origin, error,
					 "the format of an event in '%s' cannot be read", system);
	}

	if (format->id >= by_id->len)
		g_ptr_array_set_size(by_id, format->id + 1);
	ftrace_format_free(by_id->pdata[format->id]);
	by_id->pdata[format->id] = format;
	return true;
}
