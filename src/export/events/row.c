#include "export/events/row.h"

#include "analysis/graph.h"
#include "base/digits.h"
#include "base/text.h"
#include "export/cell.h"
#include "query/json-text.h"

#include <inttypes.h>

#define THREAD_COLUMNS 16
#define TID_COLUMNS 5
#define NAME_COLUMNS 22
#define DURATION_COLUMNS 14
#define MAX_INDENT 100

/* A CPU or a thread id, which is negative if unknown. */
static void append_id(GString *out, int32_t id, const char *unknown)
{
	if (id < 0)
		g_string_append(out, unknown);
	else
		tr_append_uint(out, id, ' ', 0);
}

static const char *get_text(const struct tr_event_row *row, GString *scratch)
{
	g_string_truncate(scratch, 0);
	tr_cursor_append_text(row->cursor, row->event, scratch);
	return scratch->str;
}

static void append_gap(GString *out, const struct tr_event *event)
{
	g_string_append(out, "CPU:");
	append_id(out, event->cpu, "?");
	if (tr_gap_is_clock_step(&event->gap))
		g_string_append(out, " [CLOCK STEPPED]\n");
	else if (event->gap.count < 0)
		g_string_append(out, " [EVENTS DROPPED]\n");
	else
		g_string_append_printf(out, " [%" PRId64 " EVENTS DROPPED]\n", event->gap.count);
}

static void append_time(GString *out, uint64_t ts_ns, bool nanoseconds)
{
	uint64_t ticks = nanoseconds ? ts_ns : (ts_ns + 500) / 1000;
	uint64_t second = nanoseconds ? 1000000000 : 1000000;

	tr_append_uint(out, ticks / second, ' ', 5);
	g_string_append_c(out, '.');
	tr_append_uint(out, ticks % second, '0', nanoseconds ? 9 : 6);
}

static void append_stack(GString *out, const struct tr_frame *frames, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		g_string_append(out, "=> ");
		if (frames[i].symbol)
			tr_text_append_printable(out, frames[i].symbol, -1);
		g_string_append_printf(out, frames[i].symbol ? " (%" PRIx64 ")\n" : "%" PRIx64 "\n",
				       frames[i].address);
	}
}

static void append_function(GString *out, const struct tr_event_row *row)
{
	uint64_t address = row->event->func.address;
	const char *symbol = tr_trace_get_symbol(row->trace, address);

	if (symbol)
		tr_text_append_printable(out, symbol, -1);
	else
		g_string_append_printf(out, "0x%" PRIx64, address);
}

/* An exit names its function too: its entry may be far above, or not in the trace. */
static void append_call(GString *out, const struct tr_event_row *row)
{
	const struct tr_event *event = row->event;
	bool exit = event->kind == TR_EVENT_FUNC_EXIT;
	struct tr_call_times times;

	if (exit && tr_graph_get_times(row->cursor, event, &times)) {
		uint64_t ns = times.return_ns - times.call_ns;

		tr_append_uint(out, ns / 1000, ' ', DURATION_COLUMNS - (int)strlen(".000 us"));
		g_string_append_c(out, '.');
		tr_append_uint(out, ns % 1000, '0', 3);
		g_string_append(out, " us");
	} else {
		tr_append_padding(out, ' ', DURATION_COLUMNS);
	}
	g_string_append(out, " | ");
	tr_append_padding(out, ' ', 2 * (ssize_t)CLAMP(event->func.depth, 0, MAX_INDENT));
	g_string_append(out, exit ? "} /* " : "");
	append_function(out, row);
	g_string_append(out, exit ? " */\n" : "() {\n");
}

void tr_row_append_text(GString *out, const struct tr_event_row *row, unsigned int flags,
			GString *scratch)
{
	const struct tr_event *event = row->event;
	const char *buffer = tr_cursor_get_buffer(row->cursor, event);
	const struct tr_frame *frames;
	size_t start, count;

	if (row->board)
		g_string_append(g_string_append(out, row->board), ": ");
	if (event->kind == TR_EVENT_GAP) {
		append_gap(out, event);
		return;
	}

	if (buffer) {
		tr_text_append_printable(out, buffer, -1);
		g_string_append(out, ": ");
	}
	tr_append_padding(out, ' ', THREAD_COLUMNS - (ssize_t)strlen(row->thread));
	tr_text_append_printable(out, row->thread, -1);
	g_string_append_c(out, '-');
	start = out->len;
	append_id(out, row->tid, "?");
	tr_append_padding(out, ' ', TID_COLUMNS - (ssize_t)(out->len - start));

	g_string_append(out, event->cpu < 0 ? " [---" : " [");
	if (event->cpu >= 0)
		tr_append_uint(out, event->cpu, '0', 3);
	g_string_append(out, "] ");
	append_time(out, event->ts_ns, flags & TR_ROW_NANOSECONDS);
	g_string_append(out, ": ");
	if (flags & TR_ROW_GRAPH &&
	    (event->kind == TR_EVENT_FUNC_ENTRY || event->kind == TR_EVENT_FUNC_EXIT)) {
		append_call(out, row);
		return;
	}

	start = out->len;
	tr_text_append_printable(out, event->type->name, -1);
	g_string_append(out, ": ");
	tr_append_padding(out, ' ', NAME_COLUMNS - (ssize_t)(out->len - start));
	/* Newlines are escaped too, or a thread's name could forge a line. */
	tr_text_append_printable(out, get_text(row, scratch), -1);
	g_string_append_c(out, '\n');

	count = tr_cursor_get_frames(row->cursor, event, &frames);
	append_stack(out, frames, count);
}

static void append_member(GString *out, const char *key_text, const char *value)
{
	if (!value)
		return;

	g_string_append(out, key_text);
	tr_string_append_json(out, value);
}

static void append_json_stack(GString *out, const struct tr_event_row *row)
{
	const struct tr_frame *frames;
	size_t count = tr_cursor_get_frames(row->cursor, row->event, &frames);

	for (size_t i = 0; i < count; i++) {
		g_string_append_printf(out, "%s{\"address\":\"0x%" PRIx64 "\"",
				       i ? "," : ",\"stack\":[", frames[i].address);
		append_member(out, ",\"symbol\":", frames[i].symbol);
		append_member(out, ",\"module\":", frames[i].module);
		g_string_append(out, i + 1 < count ? "}" : "}]");
	}
}

void tr_row_append_json(GString *out, const struct tr_event_row *row, GString *scratch)
{
	const struct tr_event *event = row->event;

	g_string_append(out, "\"ts_ns\":");
	tr_append_uint(out, event->ts_ns, ' ', 0);
	append_member(out, ",\"board\":", row->board);
	g_string_append(out, ",\"cpu\":");
	append_id(out, event->cpu, "null");
	g_string_append(out, ",\"tid\":");
	append_id(out, row->tid, "null");
	append_member(out, ",\"thread\":", row->thread);
	append_member(out, ",\"event\":", event->type->name);
	append_member(out, ",\"buffer\":", tr_cursor_get_buffer(row->cursor, event));
	append_member(out, ",\"text\":", get_text(row, scratch));
	g_string_append(out, ",\"fields\":");
	tr_fields_append_json(out, row->cursor, event);
	append_json_stack(out, row);
}

void tr_row_append_csv(GString *out, const struct tr_event_row *row, GString *scratch)
{
	const struct tr_event *event = row->event;
	const char *buffer = tr_cursor_get_buffer(row->cursor, event);
	const char *cells[] = { row->thread, event->type->name, get_text(row, scratch),
				buffer ? buffer : "", row->board };

	tr_append_uint(out, event->ts_ns, ' ', 0);
	g_string_append_c(out, ',');
	append_id(out, event->cpu, "");
	g_string_append_c(out, ',');
	append_id(out, row->tid, "");
	for (size_t i = 0; i < G_N_ELEMENTS(cells) - !row->board; i++) {
		g_string_append_c(out, ',');
		tr_cell_append_csv(out, cells[i]);
	}
	g_string_append_c(out, '\n');
}
