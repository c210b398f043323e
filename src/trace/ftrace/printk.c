/*
 * The text of trace_printk(): a record has the address of the format, and the packed arguments.
 * libtraceevent unpacks %c, %hu, %zu and %-6s wrongly, and after one failure prints no further one.
 */
#include "trace/ftrace/ftrace.h"

#include <inttypes.h>

#define MAX_WIDTH 999

struct arguments {
	struct ftrace_decoder *decoder;
	const uint8_t *data;
	size_t size, at;
};

struct conversion {
	char flags[8];
	int width, precision; /* the precision is -1 if there is none */
	uint32_t size;
};

/* The kernel aligns a number to its size, but to no more than four bytes. */
static bool take_number(struct arguments *in, uint32_t size, uint64_t *value)
{
	size_t unit = MIN(size, 4), at = (in->at + unit - 1) / unit * unit;

	if (at + size > in->size)
		return false;

	*value = tr_load_uint(in->data + at, size, in->decoder->ftrace->swap);
	in->at = at + size;
	return true;
}

static const char *take_string(struct arguments *in)
{
	const uint8_t *start = in->data + in->at, *end = memchr(start, 0, in->size - in->at);

	if (!end)
		return NULL;

	in->at += end - start + 1;
	return (const char *)start;
}

/* A width or a precision: digits, or a star for the next argument. */
static bool take_count(const char **format, struct arguments *in, int *count)
{
	uint64_t value = 0;

	if (**format == '*') {
		++*format;
		if (!take_number(in, 4, &value))
			return false;
	} else {
		for (; g_ascii_isdigit(**format); ++*format)
			value = MIN(value * 10 + (**format - '0'), MAX_WIDTH);
	}
	*count = CLAMP((int32_t)value, -MAX_WIDTH, MAX_WIDTH);
	return true;
}

/* Reads from after the percent sign up to the letter that says what to print. */
static bool parse_conversion(const char **format, struct arguments *in, struct conversion *out)
{
	size_t flags = strspn(*format, "-+ #0");

	*out = (struct conversion){ .precision = -1, .size = 4 };
	memcpy(out->flags, *format, MIN(flags, sizeof(out->flags) - 1));
	*format += flags;
	if (!take_count(format, in, &out->width))
		return false;
	if (**format == '.') {
		++*format;
		if (!take_count(format, in, &out->precision))
			return false;
	}

	if (g_str_has_prefix(*format, "ll") || **format == 'L')
		out->size = 8;
	else if (**format == 'h')
		out->size = (*format)[1] == 'h' ? 1 : 2;
	else if (**format && strchr("lzZt", **format))
		out->size = in->decoder->ftrace->long_size;
	*format += strspn(*format, "hlLzZt");
	return true;
}

static void append_padded(GString *out, const struct conversion *conversion, const char *text)
{
	int width = strchr(conversion->flags, '-') ? -ABS(conversion->width) : conversion->width;

	g_string_append_printf(out, "%*.*s", width, conversion->precision, text);
}

static void append_integer(GString *out, const struct conversion *conversion, char letter,
			   uint64_t value)
{
	unsigned int spare_bits = 64 - 8 * conversion->size;
	char format[32];

	if (letter == 'd' || letter == 'i')
		value = (uint64_t)((int64_t)(value << spare_bits) >> spare_bits);
	g_snprintf(format, sizeof(format), "%%%s*.*ll%c", conversion->flags, letter);
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
	g_string_append_printf(out, format, conversion->width, conversion->precision,
			       (unsigned long long)value);
#pragma GCC diagnostic pop
}

static void append_function(GString *out, struct ftrace *ftrace, uint64_t address, bool offset)
{
	uint64_t start = address;
	const char *name = ftrace_kallsyms_find(&ftrace->kallsyms, address, &start);

	if (!name)
		g_string_append_printf(out, "0x%" PRIx64, address);
	else if (offset)
		g_string_append_printf(out, "%s+0x%" PRIx64, name, address - start);
	else
		g_string_append(out, name);
}

/* Since Linux 4.16, what a pointer such as %pM points at is stored as text. */
static bool append_pointer(GString *out, struct arguments *in, char kind)
{
	struct ftrace *ftrace = in->decoder->ftrace;
	unsigned int version = in->decoder->linux_version;
	const char *text;
	uint64_t address;

	if (g_ascii_isalnum(kind) && !strchr("SsFfxKe", kind) &&
	    (!version || version >= TR_LINUX(4, 16))) {
		text = take_string(in);
		g_string_append(out, text ? text : "");
		return text;
	}

	if (!take_number(in, ftrace->long_size, &address))
		return false;
	if (kind && strchr("SsFf", kind))
		append_function(out, ftrace, address, g_ascii_isupper(kind));
	else
		g_string_append_printf(out, "0x%" PRIx64, address);
	return true;
}

static bool append_conversion(GString *out, const char **format, struct arguments *in)
{
	struct conversion conversion;
	const char *text;
	uint64_t value;
	char letter;

	if (!parse_conversion(format, in, &conversion) || !**format)
		return false;

	switch (letter = *(*format)++) {
	case '%':
		g_string_append_c(out, '%');
		return true;
	case 'p':
		letter = **format;
		while (g_ascii_isalnum(**format))
			++*format;
		return append_pointer(out, in, letter);
	case 's':
		text = take_string(in);
		append_padded(out, &conversion, text ? text : "");
		return text;
	case 'c':
		if (!take_number(in, 1, &value))
			return false;
		append_padded(out, &conversion, (char[]){ (char)value, '\0' });
		return true;
	default:
		if (!strchr("diuoxX", letter) || !take_number(in, conversion.size, &value))
			return false;
		append_integer(out, &conversion, letter, value);
		return true;
	}
}

static bool append_formatted(GString *out, const char *format, struct arguments *in)
{
	while (*format) {
		char c = *format++;

		if (c == '\\' && *format && strchr("nt\"", *format)) {
			c = *format++;
			g_string_append_c(out, c == 'n' ? '\n' : c == 't' ? '\t' : c);
		} else if (c != '%') {
			g_string_append_c(out, c);
		} else if (!append_conversion(out, &format, in)) {
			return false;
		}
	}
	if (out->str[out->len - 1] == '\n')
		g_string_truncate(out, out->len - 1);
	return true;
}

static bool read_address(const struct ftrace *ftrace, const struct tr_event *event,
			 const struct ftrace_field *field, uint64_t *address)
{
	if (!field || field->size != ftrace->long_size ||
	    field->offset + field->size > event->raw_size)
		return false;

	*address = tr_load_uint((const uint8_t *)event->raw + field->offset, field->size,
				ftrace->swap);
	return true;
}

bool ftrace_append_printk(struct ftrace_decoder *decoder, const struct tr_event *event,
			  GString *out)
{
	struct ftrace *ftrace = decoder->ftrace;
	const struct ftrace_format *format = ftrace_format_of(ftrace, event->raw);
	const struct ftrace_field *packed = ftrace_find_field(format, "buf");
	size_t start = packed ? MIN(packed->offset, event->raw_size) : 0, before = out->len;
	struct arguments in = { decoder, (const uint8_t *)event->raw + start,
				event->raw_size - start, 0 };
	uint64_t caller, address;
	const char *text;

	if (!read_address(ftrace, event, ftrace_find_field(format, "ip"), &caller) ||
	    !read_address(ftrace, event, ftrace_find_field(format, packed ? "fmt" : "str"),
			  &address))
		return false;

	text = g_hash_table_lookup(ftrace->printk, &address);
	if (!text)
		return false;

	append_function(out, ftrace, caller, false);
	g_string_append(out, ": ");
	if (!packed) {
		g_string_append(out, text);
		g_string_truncate(out, out->len - (g_str_has_suffix(text, "\\n") ? 2 : 0));
	} else if (!append_formatted(out, text, &in)) {
		g_string_truncate(out, before);
		return false;
	}
	return true;
}
