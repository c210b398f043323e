/* Numbers without printf(), which would take much of the time of a long listing. */
#pragma once

#include <glib.h>
#include <stdint.h>
#include <sys/types.h>

static inline void tr_append_padding(GString *out, char filler, ssize_t count)
{
	while (count-- > 0)
		g_string_append_c(out, filler);
}

static inline void tr_append_uint(GString *out, uint64_t value, char filler, int width)
{
	char digits[20];
	char *end = digits + sizeof(digits), *first = end;

	do
		*--first = (char)('0' + value % 10);
	while (value /= 10);
	tr_append_padding(out, filler, width - (end - first));
	g_string_append_len(out, first, end - first);
}
