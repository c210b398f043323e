/* A query's rows as a table for people, CSV or JSON. */
#pragma once

#include "query/sql/sql.h"

enum tr_query_style { TR_QUERY_TABLE, TR_QUERY_CSV, TR_QUERY_JSON };

typedef struct tr_query_printer tr_query_printer;

/* Appends to `out`, starting with the header; JSON starts the members "columns" and "rows". */
struct tr_query_printer *tr_query_printer_new(struct tr_query *query, enum tr_query_style style,
					      GString *out);
/* Appends the query's current row. A table holds its first rows back, to measure the columns. */
void tr_query_printer_add_row(struct tr_query_printer *printer);
/* Appends what was held back, and frees the printer. */
void tr_query_printer_finish(struct tr_query_printer *printer);
