#include "board/script.h"

#include "base/text.h"

#include <printf.h>
#include <string.h>

/* Steps over one argument, of a type as parse_printf_format() gives it. */
static void skip_argument(va_list *args, int type)
{
	/* NOLINTBEGIN(bugprone-branch-clone): the branches differ in their types */
	if (type == PA_STRING || type == PA_WSTRING || type == PA_POINTER || type & PA_FLAG_PTR)
		va_arg(*args, void *);
	else if (type == (PA_DOUBLE | PA_FLAG_LONG_DOUBLE))
		va_arg(*args, long double);
	else if (type == PA_DOUBLE)
		va_arg(*args, double);
	else if (type & PA_FLAG_LONG_LONG)
		va_arg(*args, long long);
	else if (type & PA_FLAG_LONG)
		va_arg(*args, long);
	else
		va_arg(*args, int);
	/* NOLINTEND(bugprone-branch-clone) */
}

/* Appends what the conversion at `at` prints, and returns its length. */
static size_t append_conversion(GString *script, const char *at, va_list *args)
{
	size_t length = 2 + strspn(at + 1, "-+ #'0123456789.*hlLzjt");
	g_autofree char *conversion = g_strndup(at, length);
	g_autofree char *text = NULL;
	int types[3]; /* a width, a precision and the value */
	size_t count = parse_printf_format(conversion, G_N_ELEMENTS(types), types);
	va_list copy;

	va_copy(copy, *args);
	text = g_strdup_vprintf(conversion, copy);
	va_end(copy);
	for (size_t i = 0; i < MIN(count, G_N_ELEMENTS(types)); i++)
		skip_argument(args, types[i]);

	if (strchr("%diouxXfg", conversion[length - 1]))
		g_string_append(script, text);
	else
		tr_shell_append(script, text);
	return length;
}

char *tr_script_new_valist(const char *format, va_list args)
{
	GString *script = g_string_new(NULL);
	va_list rest;

	va_copy(rest, args);
	for (const char *at = format; *at;) {
		if (*at == '%' && at[1])
			at += append_conversion(script, at, &rest);
		else
			g_string_append_c(script, *at++);
	}
	va_end(rest);
	return g_string_free(script, false);
}

char *tr_script_new(const char *format, ...)
{
	va_list args;
	char *script;

	va_start(args, format);
	script = tr_script_new_valist(format, args);
	va_end(args);
	return script;
}
