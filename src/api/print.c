#include "api/print.h"

#include "base/text.h"

void tr_print(const struct tr_call *call, const char *format, ...)
{
	g_autofree char *text = NULL;
	g_autofree char *safe = NULL;
	va_list args;

	va_start(args, format);
	text = g_strdup_vprintf(format, args);
	va_end(args);
	safe = tr_text_printable_lines_new(text);
	fputs(safe, call->out);
}
