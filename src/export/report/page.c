/* SPDX-License-Identifier: MIT */
#include "export/report/page.h"

#include "base/text.h"
#include "export/cell.h"

#include <inttypes.h>

#define LABEL_WIDTH 9

struct tr_short_text tr_count_text(int64_t count)
{
	struct tr_short_text text = { "" };
	char digits[24];
	int length = g_snprintf(digits, sizeof(digits), "%" PRId64, count);

	for (int i = 0, at = 0; i < length; i++) {
		if (i > (count < 0) && (length - i) % 3 == 0)
			text.s[at++] = ',';
		text.s[at++] = digits[i];
	}
	return text;
}

static void append_coloured(struct tr_page *page, const char *colour, const char *lead,
			    const char *text)
{
	bool coloured = colour && page->style.colour;

	if (coloured)
		g_string_append(page->out, colour);
	tr_cell_append_wrapped(page->out, lead, text, page->style.columns);
	if (coloured)
		g_string_insert(page->out, (gssize)page->out->len - 1, "\033[0m");
}

void tr_page_heading(struct tr_page *page, const char *title)
{
	g_autofree char *text = g_strconcat(title, page->incomplete ? " (incomplete)" : NULL, NULL);

	if (page->out->len && !g_str_has_suffix(page->out->str, "\n\n"))
		g_string_append_c(page->out, '\n');
	if (!page->style.markdown) {
		append_coloured(page, "\033[1m", "", text);
		return;
	}
	g_string_append(page->out, page->is_nested ? "### " : "## ");
	tr_cell_append_markdown(page->out, text);
	g_string_append(page->out, "\n\n");
}

static void add_fact(struct tr_page *page, bool alert, const char *label, const char *format,
		     va_list args) G_GNUC_PRINTF(4, 0);

static void add_fact(struct tr_page *page, bool alert, const char *label, const char *format,
		     va_list args)
{
	g_autofree char *text = g_strdup_vprintf(format, args);
	g_autofree char *lead = g_strdup_printf("%-*s", LABEL_WIDTH, label ? label : "");

	if (!page->style.markdown) {
		append_coloured(page, alert ? "\033[1;31m" : NULL, label ? lead : "  ", text);
		return;
	}
	if (label && *label)
		g_string_append_printf(page->out, "- **%s:** ", label);
	else
		g_string_append(page->out, label ? "  - " : "- ");
	tr_cell_append_markdown(page->out, text);
	g_string_append_c(page->out, '\n');
}

void tr_page_fact(struct tr_page *page, const char *label, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	add_fact(page, false, label, format, args);
	va_end(args);
}

void tr_page_alert(struct tr_page *page, const char *label, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	add_fact(page, true, label, format, args);
	va_end(args);
}

void tr_page_line(struct tr_page *page, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	add_fact(page, false, NULL, format, args);
	va_end(args);
}

void tr_page_rest(struct tr_page *page, size_t shown, size_t total)
{
	if (shown < total)
		tr_page_line(page, "and %s more", tr_count_text((int64_t)(total - shown)).s);
}

void tr_page_add_next(struct tr_page *page, const char *label, const char *command,
		      const char *path, const char *options)
{
	g_autoptr(GString) quoted = g_string_new(path[0] == '-' && path[1] ? "./" : "");

	tr_shell_append(quoted, path);
	g_string_append_printf(page->out, "%-*stracerec %s ", LABEL_WIDTH, label, command);
	tr_text_append_printable(page->out, quoted->str, -1);
	g_string_append_printf(page->out, "%s%s\n", *options ? " " : "", options);
}
