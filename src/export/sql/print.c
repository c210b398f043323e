#include "export/sql/print.h"

#include "base/text.h"
#include "export/cell.h"
#include "query/json-text.h"

#define MEASURED_ROWS 1000
#define MEASURED_BYTES (4u << 20)
/* A longer value is printed whole, but does not widen its column. */
#define MAX_COLUMN_WIDTH 60

struct column {
	int width;
	bool has_text; /* a column of numbers is aligned on the right */
};

struct tr_query_printer {
	struct tr_query *query;
	enum tr_query_style style;
	GString *out, *value;
	int count;
	uint64_t rows;
	struct column *columns;
	GPtrArray *held; /* printable cells, the header's first; NULL once they are printed */
	size_t held_bytes;
};

static void print_cell(struct tr_query_printer *printer, int index, const char *printable)
{
	const struct column *column = &printer->columns[index];
	int blanks = MAX(column->width - tr_cell_width(printable), 0);
	bool last = index == printer->count - 1;

	g_string_append_printf(printer->out, "%*s%s%*s", column->has_text ? 0 : blanks, "",
			       printable, column->has_text && !last ? blanks : 0, "");
	g_string_append(printer->out, last ? "\n" : "  ");
}

static void release(struct tr_query_printer *printer)
{
	for (size_t i = 0; printer->held && i < printer->held->len; i++)
		print_cell(printer, (int)(i % printer->count), printer->held->pdata[i]);
	g_clear_pointer(&printer->held, g_ptr_array_unref);
}

static void add_table_cell(struct tr_query_printer *printer, int index, const char *text)
{
	g_autofree char *printable = tr_text_printable_new(text);
	struct column *column = &printer->columns[index];

	if (!printer->held) {
		print_cell(printer, index, printable);
		return;
	}

	column->width = MAX(column->width, MIN(tr_cell_width(printable), MAX_COLUMN_WIDTH));
	printer->held_bytes += strlen(printable);
	g_ptr_array_add(printer->held, g_steal_pointer(&printable));
}

static void add_cell(struct tr_query_printer *printer, int index, enum tr_value_type type,
		     const char *text)
{
	GString *out = printer->out;

	if (printer->style == TR_QUERY_TABLE) {
		add_table_cell(printer, index, type == TR_VALUE_NULL ? "NULL" : text);
		return;
	}

	if (index)
		g_string_append_c(out, ',');
	if (type == TR_VALUE_TEXT)
		(printer->style == TR_QUERY_CSV ? tr_cell_append_csv : tr_string_append_json)(out,
											      text);
	else
		g_string_append(out, type == TR_VALUE_NULL && printer->style == TR_QUERY_JSON ?
					     "null" :
					     text);
	if (index == printer->count - 1)
		g_string_append_c(out, printer->style == TR_QUERY_CSV ? '\n' : ']');
}

struct tr_query_printer *tr_query_printer_new(struct tr_query *query, enum tr_query_style style,
					      GString *out)
{
	struct tr_query_printer *printer = g_new(struct tr_query_printer, 1);

	*printer = (struct tr_query_printer){ query, style, out, g_string_new(NULL),
					      .count = tr_query_get_column_count(query) };
	printer->columns = g_new0(struct column, printer->count);
	if (style == TR_QUERY_TABLE)
		printer->held = g_ptr_array_new_with_free_func(g_free);

	g_string_append(out, style == TR_QUERY_JSON ? "\"columns\":[" : "");
	for (int i = 0; i < printer->count; i++)
		add_cell(printer, i, TR_VALUE_TEXT, tr_query_get_column_name(query, i));
	g_string_append(out, style == TR_QUERY_JSON ? ",\"rows\":[" : "");
	return printer;
}

void tr_query_printer_add_row(struct tr_query_printer *printer)
{
	if (printer->style == TR_QUERY_JSON)
		g_string_append(printer->out, printer->rows ? ",\n[" : "\n[");

	for (int i = 0; i < printer->count; i++) {
		enum tr_value_type type = tr_query_get_value(printer->query, i, printer->value);

		printer->columns[i].has_text |= printer->held && type == TR_VALUE_TEXT;
		add_cell(printer, i, type, printer->value->str);
	}
	if (++printer->rows == MEASURED_ROWS || printer->held_bytes > MEASURED_BYTES)
		release(printer);
}

void tr_query_printer_finish(struct tr_query_printer *printer)
{
	release(printer);
	g_string_free(printer->value, true);
	g_free(printer->columns);
	g_free(printer);
}
