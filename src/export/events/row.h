/* One event as text, JSON or CSV. Written straight into a buffer: there may be millions. */
#pragma once

#include "query/events/listing.h"

/* A line in trace-cmd's layout, or more with a stack. Takes gaps too. `scratch` is overwritten. */
void tr_row_append_text(GString *out, const struct tr_row *row, bool nanoseconds, GString *scratch);

/* The members of schemas/event.schema.json, without the braces around them. */
void tr_row_append_json(GString *out, const struct tr_row *row, GString *scratch);

#define TR_ROW_CSV_HEADER "ts_ns,cpu,tid,thread,event,text,buffer\n"
void tr_row_append_csv(GString *out, const struct tr_row *row, GString *scratch);
