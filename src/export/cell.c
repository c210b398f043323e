/* SPDX-License-Identifier: MIT */
#include "export/cell.h"

#include "base/text.h"

static void guard_formula(GString *out, const char *cell)
{
	char first = cell[strspn(cell, " \"")];

	if (first && strchr("=+-@", first))
		g_string_append_c(out, '\'');
}

void tr_cell_append_csv(GString *out, const char *text)
{
	g_autofree char *safe = tr_text_printable_new(text);
	/* Spreadsheets in many countries split at semicolons, and then miss our quotes. */
	bool quoted = strpbrk(safe, ",;\"");

	if (quoted)
		g_string_append_c(out, '"');
	guard_formula(out, safe);
	for (const char *at = safe; *at; at++) {
		if (*at == '"')
			g_string_append_c(out, '"');
		g_string_append_c(out, *at);
		if (*at == ';')
			guard_formula(out, at + 1);
	}
	if (quoted)
		g_string_append_c(out, '"');
}

void tr_cell_append_markdown(GString *out, const char *text)
{
	g_autofree char *safe = tr_text_printable_new(text);

	for (const char *at = safe; *at; at++) {
		bool inside_word = at > safe && g_ascii_isalnum(at[-1]) && g_ascii_isalnum(at[1]);

		if (strchr("\\`*[]<>|~&$#@", *at) || (*at == '_' && !inside_word) ||
		    (*at == ':' && at[1] == '/'))
			g_string_append_c(out, '\\');
		g_string_append_c(out, *at);
	}
}

static int width_at(const char *at)
{
	gunichar c = g_utf8_get_char(at);

	if (c < 0x80)
		return 1;
	return g_unichar_iszerowidth(c) ? 0 : 1 + g_unichar_iswide(c);
}

/* The end of as much text as fits in `width` columns, of which `*used` are taken. */
static const char *fit(const char *at, int width, int *used)
{
	for (*used = 0; *at && *used + width_at(at) <= width; at = g_utf8_next_char(at))
		*used += width_at(at);
	return at;
}

int tr_cell_width(const char *printable)
{
	int used;

	fit(printable, G_MAXINT / 2, &used);
	return used;
}

void tr_cell_append_fitted(GString *out, const char *printable, int width)
{
	int room = ABS(width);
	int used;
	const char *end = fit(printable, room, &used);
	bool shortened = *end && room;

	if (shortened)
		end = fit(printable, room - 1, &used);
	used += shortened;
	g_string_append_printf(out, "%*s%.*s%s%*s", width < 0 ? room - used : 0, "",
			       (int)(end - printable), printable, shortened ? "~" : "",
			       width < 0 ? 0 : room - used, "");
}

void tr_cell_append_wrapped(GString *out, const char *lead, const char *text, int width)
{
	g_autofree char *safe = tr_text_printable_new(text);
	int indent = tr_cell_width(lead);
	const char *at = safe;

	do {
		int used;
		const char *end = fit(at, MAX(width - indent, 2), &used);
		const char *blank = *end ? memrchr(at, ' ', end - at + 1) : NULL;

		if (blank && blank > at)
			end = blank;
		g_string_append_printf(out, "%-*s%.*s\n", indent, at == safe ? lead : "",
				       (int)(end - at), at);
		at = end + strspn(end, " ");
	} while (*at);
}
