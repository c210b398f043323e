#include "base/text.h"

#include <string.h>

static char *to_utf8(const char *data, size_t size, size_t *length)
{
	const char *from = "WINDOWS-1252";

	if (size >= 2 && (!memcmp(data, "\xff\xfe", 2) || !memcmp(data, "\xfe\xff", 2)))
		from = "UTF-16";
	else if (size >= 2 && !data[0] != !data[1])
		from = data[0] ? "UTF-16LE" : "UTF-16BE";
	else if (g_utf8_validate_len(data, size, NULL))
		from = "UTF-8";
	return g_convert(data, (gssize)size, "UTF-8", from, NULL, length, NULL);
}

char *tr_text_decode(const void *data, size_t size)
{
	size_t length = 0;
	g_autofree char *text = size ? to_utf8(data, size, &length) : g_strdup("");
	const char *in = text;
	char *out = text;

	if (!text || strlen(text) != length)
		return NULL;

	while (g_str_has_prefix(in, "\xef\xbb\xbf"))
		in += 3;
	for (; *in; in++) {
		if (*in != '\r')
			*out++ = *in;
		else if (in[1] != '\n')
			*out++ = '\n';
	}
	*out = '\0';
	return g_steal_pointer(&text);
}

/* Direction overrides are as able to forge a terminal's text as control characters are. */
static bool is_printable(gunichar c)
{
	return c <= 0x10ffff && !g_unichar_iscntrl(c) && !(c >= 0x2028 && c <= 0x202e) &&
	       !(c >= 0x2066 && c <= 0x2069);
}

static void append_escaped(GString *out, const char *text, gssize size, bool lines)
{
	const char *end = text + (size < 0 ? strlen(text) : (size_t)size);

	while (text < end) {
		const char *plain = text;
		gunichar c;

		while (text < end && ((*text >= ' ' && *text <= '~') ||
				      (lines && (*text == '\n' || *text == '\t'))))
			text++;
		g_string_append_len(out, plain, text - plain);
		if (text == end)
			break;

		c = g_utf8_get_char_validated(text, end - text);
		if (is_printable(c)) {
			g_string_append_unichar(out, c);
			text = g_utf8_next_char(text);
		} else {
			g_string_append_printf(out, "\\x%02x", (unsigned char)*text++);
		}
	}
}

void tr_text_append_printable(GString *out, const char *text, gssize size)
{
	append_escaped(out, text, size, false);
}

char *tr_text_printable_new(const char *text)
{
	GString *out = g_string_new(NULL);

	append_escaped(out, text, -1, false);
	return g_string_free(out, false);
}

char *tr_text_printable_lines_new(const char *text)
{
	GString *out = g_string_new(NULL);

	append_escaped(out, text, -1, true);
	return g_string_free(out, false);
}

char *tr_text_valid_new(const char *text)
{
	GString *valid = g_string_new(NULL);

	for (const char *end; !g_utf8_validate(text, -1, &end); text = end + 1) {
		g_string_append_len(valid, text, end - text);
		g_string_append_printf(valid, "\\x%02x", (unsigned char)*end);
	}
	return g_string_free(g_string_append(valid, text), false);
}

void tr_shell_append(GString *out, const char *word)
{
	static const char plain[] = G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_-+./:,@%";
	g_autofree char *quoted = NULL;

	if (!*word || word[strspn(word, plain)])
		word = quoted = g_shell_quote(word);
	g_string_append(out, word);
}

char *tr_shell_join_new(const char *const *argv)
{
	GString *out = g_string_new(NULL);

	for (size_t i = 0; argv[i]; i++) {
		if (i)
			g_string_append_c(out, ' ');
		tr_shell_append(out, argv[i]);
	}
	return g_string_free(out, false);
}

static int compare_strings(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

void tr_strings_sort(GPtrArray *strings)
{
	g_ptr_array_sort(strings, compare_strings);
}

void tr_string_replace(char **string, const char *text)
{
	char *copy = g_strdup(text);

	g_free(*string);
	*string = copy;
}

GPtrArray *tr_strings_copy(const GPtrArray *strings)
{
	GPtrArray *copy = g_ptr_array_new_full(strings->len, g_free);

	for (size_t i = 0; i < strings->len; i++)
		g_ptr_array_add(copy, g_strdup(strings->pdata[i]));
	return copy;
}

bool tr_strings_contain(const GPtrArray *strings, const char *text)
{
	return g_ptr_array_find_with_equal_func((GPtrArray *)strings, text, g_str_equal, NULL);
}

char *tr_strings_join_new(const GPtrArray *strings, const char *separator)
{
	GString *out = g_string_new(NULL);

	for (size_t i = 0; i < strings->len; i++)
		g_string_append_printf(out, "%s%s", i ? separator : "", (char *)strings->pdata[i]);
	return g_string_free(out, false);
}
