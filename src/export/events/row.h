/* One event as text, JSON or CSV. Written straight into a buffer: there may be millions. */
#pragma once

#include "query/events/listing.h"

enum tr_row_flags {
	TR_ROW_NANOSECONDS = 1 << 0,
	TR_ROW_GRAPH =
		1 << 1, /* the calls of a function graph are indented, with their durations */
};

/* A line in trace-cmd's layout, or more with a stack. Takes gaps too. `scratch` is overwritten. */
void tr_row_append_text(GString *out, const struct tr_event_row *row, unsigned int flags,
			GString *scratch);

/* The members of schemas/event.schema.json, without the braces around them. */
void tr_row_append_json(GString *out, const struct tr_event_row *row, GString *scratch);

#define TR_ROW_CSV_HEADER \
	"ts_ns,cpu,tid,thread,event,text,buffer" /* and ",board" if there are several */
void tr_row_append_csv(GString *out, const struct tr_event_row *row, GString *scratch);
