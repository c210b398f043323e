#include "board/script.h"

#include "base/text.h"

char *tr_script_new_valist(const char *format, va_list args)
{
	GString *script = g_string_new(NULL);

	for (const char *at = format; *at; at++) {
		if (*at != '%' || *++at == '%')
			g_string_append_c(script, *at);
		else if (*at == 's')
			tr_shell_append(script, va_arg(args, const char *));
		else if (*at == 'd' || *at == 'u')
			g_string_append_printf(script, "%d", va_arg(args, int));
		else
			g_error("unknown conversion in the script \"%s\"", format);
	}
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
