#include "export/events/row.h"

#include "base/text.h"
#include "export/cell.h"

#include <inttypes.h>
#include <math.h>

#define THREAD_COLUMNS 16
#define TID_COLUMNS 5
#define NAME_COLUMNS 22

static void pad(GString *out, char filler, ssize_t count)
{
	while (count-- > 0)
		g_string_append_c(out, filler);
}

static void append_uint(GString *out, uint64_t value, char filler, int width)
{
	char digits[20];
	char *end = digits + sizeof(digits), *first = end;

	do
		*--first = (char)('0' + value % 10);
	while (value /= 10);
	pad(out, filler, width - (end - first));
	g_string_append_len(out, first, end - first);
}

/* A CPU or a thread id, which is negative if unknown. */
static void append_id(GString *out, int32_t id, const char *unknown)
{
	if (id < 0)
		g_string_append(out, unknown);
	else
		append_uint(out, id, ' ', 0);
}

static const char *get_text(const struct tr_row *row, GString *scratch)
{
	g_string_truncate(scratch, 0);
	tr_cursor_append_text(row->cursor, row->event, scratch);
	return scratch->str;
}

static void append_gap(GString *out, const struct tr_event *event)
{
	g_string_append(out, "CPU:");
	append_id(out, event->cpu, "?");
	if (event->gap.count < 0)
		g_string_append(out, " [EVENTS DROPPED]\n");
	else
		g_string_append_printf(out, " [%" PRId64 " EVENTS DROPPED]\n", event->gap.count);
}

static void append_time(GString *out, uint64_t ts_ns, bool nanoseconds)
{
	uint64_t ticks = nanoseconds ? ts_ns : (ts_ns + 500) / 1000;
	uint64_t second = nanoseconds ? 1000000000 : 1000000;

	append_uint(out, ticks / second, ' ', 5);
	g_string_append_c(out, '.');
	append_uint(out, ticks % second, '0', nanoseconds ? 9 : 6);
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

void tr_row_append_text(GString *out, const struct tr_row *row, bool nanoseconds, GString *scratch)
{
	const struct tr_event *event = row->event;
	const char *buffer = tr_cursor_get_buffer(row->cursor, event);
	const struct tr_frame *frames;
	size_t start, count;

	if (event->kind == TR_EVENT_GAP) {
		append_gap(out, event);
		return;
	}

	if (buffer) {
		tr_text_append_printable(out, buffer, -1);
		g_string_append(out, ": ");
	}
	pad(out, ' ', THREAD_COLUMNS - (ssize_t)strlen(row->thread));
	tr_text_append_printable(out, row->thread, -1);
	g_string_append_c(out, '-');
	start = out->len;
	append_id(out, row->tid, "?");
	pad(out, ' ', TID_COLUMNS - (ssize_t)(out->len - start));

	g_string_append(out, event->cpu < 0 ? " [---" : " [");
	if (event->cpu >= 0)
		append_uint(out, event->cpu, '0', 3);
	g_string_append(out, "] ");
	append_time(out, event->ts_ns, nanoseconds);
	g_string_append(out, ": ");

	start = out->len;
	tr_text_append_printable(out, event->type->name, -1);
	g_string_append(out, ": ");
	pad(out, ' ', NAME_COLUMNS - (ssize_t)(out->len - start));
	/* Newlines are escaped too, or a thread's name could forge a line. */
	tr_text_append_printable(out, get_text(row, scratch), -1);
	g_string_append_c(out, '\n');

	count = tr_cursor_get_frames(row->cursor, event, &frames);
	append_stack(out, frames, count);
}

/* Returns the bytes taken. */
static size_t append_json_special(GString *out, const char *text)
{
	gunichar c = g_utf8_get_char_validated(text, -1);

	if (!g_unichar_validate(c)) {
		g_string_append_printf(out, "\\\\x%02x", (unsigned char)*text);
		return 1;
	}

	if (c == '"' || c == '\\')
		g_string_append(out, c == '"' ? "\\\"" : "\\\\");
	else if (c < 0xa0 || c == 0x2028 || c == 0x2029)
		g_string_append_printf(out, "\\u%04x", c);
	else
		g_string_append_unichar(out, c);
	return g_utf8_next_char(text) - text;
}

void tr_string_append_json(GString *out, const char *text)
{
	g_string_append_c(out, '"');
	while (*text) {
		size_t plain = 0;

		while (text[plain] >= ' ' && text[plain] <= '~' && text[plain] != '"' &&
		       text[plain] != '\\')
			plain++;
		g_string_append_len(out, text, (gssize)plain);
		text += plain;
		if (*text)
			text += append_json_special(out, text);
	}
	g_string_append_c(out, '"');
}

static void append_json_value(GString *out, const struct tr_field *field)
{
	if (field->type == TR_FIELD_STRING)
		tr_string_append_json(out, field->s);
	else if (field->type == TR_FIELD_ADDRESS)
		g_string_append_printf(out, "\"0x%" PRIx64 "\"", field->u);
	else if (field->type == TR_FIELD_UINT || (field->type == TR_FIELD_INT && field->i >= 0))
		append_uint(out, field->u, ' ', 0);
	else if (field->type == TR_FIELD_DOUBLE && !isfinite(field->d))
		g_string_append(out, "null");
	else
		tr_field_append_value(field, out);
}

void tr_fields_append_json(GString *out, struct tr_cursor *cursor, const struct tr_event *event)
{
	const struct tr_field *fields;
	size_t count = tr_cursor_get_fields(cursor, event, &fields);

	g_string_append_c(out, '{');
	for (size_t i = 0; i < count; i++) {
		if (i)
			g_string_append_c(out, ',');
		tr_string_append_json(out, fields[i].name);
		g_string_append_c(out, ':');
		append_json_value(out, &fields[i]);
	}
	g_string_append_c(out, '}');
}

static void append_member(GString *out, const char *key_text, const char *value)
{
	if (!value)
		return;

	g_string_append(out, key_text);
	tr_string_append_json(out, value);
}

static void append_json_stack(GString *out, const struct tr_row *row)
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

void tr_row_append_json(GString *out, const struct tr_row *row, GString *scratch)
{
	const struct tr_event *event = row->event;

	g_string_append(out, "\"ts_ns\":");
	append_uint(out, event->ts_ns, ' ', 0);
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

void tr_row_append_csv(GString *out, const struct tr_row *row, GString *scratch)
{
	const struct tr_event *event = row->event;
	const char *buffer = tr_cursor_get_buffer(row->cursor, event);
	const char *cells[] = { row->thread, event->type->name, get_text(row, scratch),
				buffer ? buffer : "" };

	append_uint(out, event->ts_ns, ' ', 0);
	g_string_append_c(out, ',');
	append_id(out, event->cpu, "");
	g_string_append_c(out, ',');
	append_id(out, row->tid, "");
	for (size_t i = 0; i < G_N_ELEMENTS(cells); i++) {
		g_string_append_c(out, ',');
		tr_cell_append_csv(out, cells[i]);
	}
	g_string_append_c(out, '\n');
}
