/* SPDX-License-Identifier: MIT */
/* Tables that give up their least needed columns, and then the ends of names, to fit a terminal. */
#include "analysis/labels.h"
#include "base/text.h"
#include "export/cell.h"
#include "export/report/page.h"

#include <inttypes.h>
#include <math.h>

#define MAX_COLUMNS 20
#define GAP 2
#define BARS 14
/* A longer name is shortened before a column is given up. */
#define COMFORTABLE_TEXT 28
#define SHORTEST_TEXT 4

struct layout {
	const struct tr_column *column;
	GPtrArray *cells; /* printable text; the title comes first */
	int width;	  /* 0 once it is left out */
	int natural;
};

/* The powers of two that a table's histograms share, so that rows can be compared. */
struct scale {
	int first, last, step;
};

static bool locale_is_utf8(void)
{
	static const char *const variables[] = { "LC_ALL", "LC_CTYPE", "LANG" };

	for (size_t i = 0; i < G_N_ELEMENTS(variables); i++) {
		const char *value = g_getenv(variables[i]);

		if (value && *value)
			return strcasestr(value, "utf-8") || strcasestr(value, "utf8");
	}
	return false;
}

static const void *member_of(const struct tr_column *column, const void *row)
{
	return (const char *)row + column->offset;
}

static struct scale scale_of(const struct tr_column *column, const GPtrArray *rows, size_t count)
{
	struct scale scale = { 63, 0, 1 };

	for (size_t i = 0; i < count; i++) {
		const struct tr_report_histogram *histogram = member_of(column, rows->pdata[i]);

		scale.first = MIN(scale.first, histogram->first_log2_ns);
		scale.last = MAX(scale.last, histogram->first_log2_ns + histogram->length - 1);
	}
	scale.step = MAX(scale.last - scale.first, 0) / BARS + 1;
	return scale;
}

/* Heights go by the square root, so that the rare slow case shows beside the common one. */
static void append_histogram(GString *out, const struct tr_report_histogram *histogram,
			     struct scale scale, bool utf8)
{
	static const char *const blocks[] = { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	static const char *const marks[] = { ".", ":", "-", "=", "+", "*", "#", "#" };
	int first = histogram->first_log2_ns - scale.first;
	double bars[BARS] = { 0 }, tallest = 0;

	for (int i = 0; i < histogram->length; i++) {
		double *bar = &bars[(first + i) / scale.step];

		*bar += (double)histogram->counts[i];
		tallest = MAX(tallest, *bar);
	}
	for (int i = 0; i <= (scale.last - scale.first) / scale.step; i++)
		g_string_append(
			out, bars[i] > 0 ?
				     (utf8 ? blocks : marks)[(int)(sqrt(bars[i] / tallest) * 7)] :
				     " ");
}

static void append_bound(GString *out, int log2_ns)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	int unit = MIN(log2_ns / 10, 3);

	g_string_append_printf(out, "%.0f%s", ldexp(1, log2_ns) / pow(1000, unit), units[unit]);
}

static void append_whole(GString *out, const struct tr_page *page, enum tr_column_type type,
			 int64_t value)
{
	if (value == TR_UNKNOWN)
		return;

	if (type == TR_COLUMN_COUNT) {
		g_string_append(out, tr_count_text(value).s);
	} else if (type == TR_COLUMN_SIZE) {
		g_string_append(out, tr_size_text(value).s);
	} else if (type == TR_COLUMN_DURATION) {
		g_string_append(out, value ? tr_duration_text(value).s : "0");
	} else if (type == TR_COLUMN_TIME) {
		g_string_append(out, tr_timestamp_text(value).s);
		g_string_truncate(out, out->len - (page->style.markdown ? 0 : 3));
	} else {
		g_string_append_printf(out, "%" PRId64, value);
	}
}

static void append_value(GString *out, const struct tr_page *page, enum tr_column_type type,
			 const void *value)
{
	switch (type) {
	case TR_COLUMN_TEXT:
		g_string_append(out, *(const char *const *)value ?: "");
		break;
	case TR_COLUMN_OWNER:
		g_string_append(out, tr_owner_name(*(const enum tr_owner *)value) ?: "");
		break;
	case TR_COLUMN_PERCENT:
	case TR_COLUMN_NUMBER:
		if (!isnan(*(const double *)value))
			g_string_append_printf(out, type == TR_COLUMN_PERCENT ? "%.1f%%" : "%.12g",
					       *(const double *)value);
		break;
	default:
		append_whole(out, page, type, *(const int64_t *)value);
	}
}

static bool is_text(const struct tr_column *column)
{
	return column->type == TR_COLUMN_TEXT || column->type == TR_COLUMN_OWNER;
}

static void add_cell(struct layout *layout, GString *text)
{
	char *cell = tr_text_printable_new(text->str);

	layout->natural = MAX(layout->natural, tr_cell_width(cell));
	g_ptr_array_add(layout->cells, cell);
	g_string_truncate(text, 0);
}

static struct layout lay_out(const struct tr_page *page, const struct tr_column *column,
			     const GPtrArray *rows, size_t count)
{
	struct layout layout = { .column = column,
				 .cells = g_ptr_array_new_with_free_func(g_free) };
	bool histogram = column->type == TR_COLUMN_HISTOGRAM;
	struct scale scale = scale_of(column, rows, histogram ? count : 0);
	g_autoptr(GString) text = g_string_new(NULL);
	bool any = false;

	if (histogram) {
		append_bound(text, scale.first);
		g_string_append(text, "..");
		append_bound(text, scale.last + 1);
	} else {
		g_string_append(text, column->title);
		if (!page->style.markdown)
			g_string_ascii_up(text);
	}
	add_cell(&layout, text);

	for (size_t i = 0; i < count; i++) {
		const void *value = member_of(column, rows->pdata[i]);

		if (column->text)
			column->text(text, rows->pdata[i]);
		else if (histogram)
			append_histogram(text, value, scale, locale_is_utf8());
		else
			append_value(text, page, column->type, value);
		any |= text->len > 0;
		if (!text->len && !is_text(column))
			g_string_append_c(text, '-');
		add_cell(&layout, text);
	}

	if (any && !(histogram && page->style.markdown))
		layout.width =
			is_text(column) ? MIN(layout.natural, COMFORTABLE_TEXT) : layout.natural;
	return layout;
}

static int spare_width(const struct layout *layouts, size_t count, int columns)
{
	for (size_t i = 0; i < count; i++)
		columns -= layouts[i].width ? GAP + layouts[i].width : 0;
	return columns;
}

static void fit(struct layout *layouts, size_t count, int columns)
{
	while (spare_width(layouts, count, columns) < 0) {
		struct layout *least = NULL;

		for (size_t i = 0; i < count; i++) {
			if (layouts[i].width &&
			    layouts[i].column->rank > (least ? least->column->rank : 0))
				least = &layouts[i];
		}
		if (!least)
			break;
		least->width = 0;
	}
	for (size_t i = 0; i < count; i++) {
		int wanted = layouts[i].width + spare_width(layouts, count, columns);

		if (layouts[i].width && is_text(layouts[i].column))
			layouts[i].width = MIN(MAX(wanted, SHORTEST_TEXT), layouts[i].natural);
	}
}

static bool is_left_aligned(const struct layout *layout)
{
	return is_text(layout->column) || layout->column->type == TR_COLUMN_HISTOGRAM;
}

static void append_text_row(struct tr_page *page, const struct layout *layouts, size_t count,
			    size_t row)
{
	GString *out = page->out;
	bool dim = !row && page->style.colour;

	g_string_append(out, dim ? "\033[2m" : "");
	for (const struct layout *layout = layouts; layout < layouts + count; layout++) {
		if (!layout->width)
			continue;
		g_string_append_printf(out, "%*s", GAP, "");
		tr_cell_append_fitted(out, layout->cells->pdata[row],
				      is_left_aligned(layout) ? layout->width : -layout->width);
	}
	while (out->len && out->str[out->len - 1] == ' ')
		g_string_truncate(out, out->len - 1);
	g_string_append(out, dim ? "\033[0m\n" : "\n");
}

static void append_markdown_row(GString *out, const struct layout *layouts, size_t count,
				size_t row)
{
	for (size_t i = 0; i < count; i++) {
		if (!layouts[i].width)
			continue;
		g_string_append(out, "| ");
		tr_cell_append_markdown(out, layouts[i].cells->pdata[row]);
		g_string_append_c(out, ' ');
	}
	g_string_append(out, "|\n");
	for (size_t i = 0; !row && i < count; i++) {
		if (layouts[i].width)
			g_string_append(out, is_left_aligned(&layouts[i]) ? "| --- " : "| ---: ");
	}
	g_string_append(out, row ? "" : "|\n");
}

void tr_page_table(struct tr_page *page, const char *title, const struct tr_column *columns,
		   const GPtrArray *rows)
{
	size_t shown = page->style.top ? MIN(page->style.top, rows->len) : rows->len;
	struct layout layouts[MAX_COLUMNS];
	size_t count = 0;

	if (!rows->len)
		return;
	if (title)
		tr_page_heading(page, title);

	for (; columns[count].title; count++) {
		g_assert(count < MAX_COLUMNS);
		layouts[count] = lay_out(page, &columns[count], rows, shown);
	}
	if (!page->style.markdown)
		fit(layouts, count, page->style.columns);
	for (size_t row = 0; row <= shown; row++) {
		if (page->style.markdown)
			append_markdown_row(page->out, layouts, count, row);
		else
			append_text_row(page, layouts, count, row);
	}
	if (page->style.markdown)
		g_string_append_c(page->out, '\n');
	tr_page_rest(page, shown, rows->len + page->left_out);

	for (size_t i = 0; i < count; i++)
		g_ptr_array_unref(layouts[i].cells);
}
