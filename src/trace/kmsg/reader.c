/* SPDX-License-Identifier: MIT */
/* Reads the kernel's log. A message has no CPU and no thread. */
#include "base/file.h"
#include "trace/clock.h"
#include "trace/extraction.h"
#include "trace/format.h"
#include "trace/kmsg/kmsg.h"

/* Twice the largest buffer that a kernel can be built with. */
#define MAX_FILE_BYTES ((size_t)64 << 20)
#define MAX_LOSS_DETAILS 1000
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
/* A line of ftrace, in the latency format or the usual one. The group is its CPU. */
#define DUMPED_EVENT                                                     \
	"^.{1,24}-\\d+ +(?|(\\d{1,4})[A-Za-z.][\\w.]{3,11} +\\d+us.?: |" \
	"(?:\\(.{1,9}\\) )?\\[(\\d{1,4})\\].{0,12} +\\d+\\.\\d+: )"

struct kmsg {
	GBytes *file;
	GArray *records; /* struct tr_kmsg_record, whose times never decrease */
	const struct tr_event_type *type;
};

struct stream {
	const struct kmsg *kmsg;
	size_t next;
	GString *text;
};

static bool take_number(const char **at, uint64_t max, uint64_t *number)
{
	char *end;

	if (!g_ascii_isdigit(**at))
		return false;
	*number = g_ascii_strtoull(*at, &end, 10);
	*at = end + (*end == ',');
	return *end == ',' && *number <= max;
}

bool tr_kmsg_parse(const char *line, struct tr_kmsg_record *record)
{
	uint64_t priority, us;

	if (!take_number(&line, UINT16_MAX, &priority) ||
	    !take_number(&line, INT64_MAX, &record->sequence) ||
	    !take_number(&line, INT64_MAX / 1000, &us))
		return false;

	line += strcspn(line, ";\n");
	record->priority = (unsigned int)priority;
	record->ts_ns = us * 1000;
	record->text = line + 1;
	return *line == ';';
}

/* Past what an editor may have put in front. */
static const char *find_start(const char *text)
{
	text += g_str_has_prefix(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
	return text + strspn(text, "\r\n");
}

static bool recognise(const char *path, const uint8_t *head, size_t size)
{
	g_autofree char *text = head ? g_strndup((const char *)head, size) : NULL;
	struct tr_kmsg_record record;

	return text && (g_str_has_prefix(find_start(text), TR_KMSG_HEADING) ||
			tr_kmsg_parse(find_start(text), &record));
}

/* The kernel writes a backslash, and each byte that is not printable ASCII, as \xNN. */
static void append_message(GString *out, const char *text)
{
	for (; *text && *text != '\n' && *text != '\r'; text++) {
		if (text[0] == '\\' && text[1] == 'x' && g_ascii_isxdigit(text[2]) &&
		    g_ascii_isxdigit(text[3])) {
			int byte =
				g_ascii_xdigit_value(text[2]) << 4 | g_ascii_xdigit_value(text[3]);

			g_string_append_c(out, byte ? (char)byte : ' ');
			text += 3;
		} else {
			g_string_append_c(out, *text);
		}
	}
}

/* Writes the messages as a console shows them. Returns whether any is an event of ftrace. */
static bool print_messages(const char *line, GString *out)
{
	g_autoptr(GRegex) event = g_regex_new(DUMPED_EVENT, G_REGEX_RAW, 0, NULL);
	g_autoptr(GString) text = g_string_new(NULL);
	bool seen[TR_MAX_CPUS] = { 0 }, has_events = false, has_hole = false;
	uint64_t expected = 0;

	for (const char *end; (end = strchr(line, '\n')); line = end + 1) {
		g_autoptr(GMatchInfo) match = NULL;
		struct tr_kmsg_record record;

		g_string_truncate(text, 0);
		if (tr_kmsg_parse(line, &record)) {
			append_message(text, record.text);
			has_hole |= has_events && record.sequence != expected;
			expected = record.sequence + 1;
		}
		if (g_regex_match(event, text->str, 0, &match)) {
			g_autofree char *cpu = g_match_info_fetch(match, 1);

			/* The messages that are missing may have been any CPU's events. */
			for (int i = 0; has_hole && i < TR_MAX_CPUS; i++) {
				if (seen[i])
					g_string_append_printf(out, "CPU:%d [LOST EVENTS]\n", i);
				seen[i] = false;
			}
			seen[MIN(g_ascii_strtoull(cpu, NULL, 10), TR_MAX_CPUS - 1)] = true;
			has_events = true;
			has_hole = false;
		}
		g_string_append_c(g_string_append(out, text->str), '\n');
	}
	return has_events;
}

/* A log with ftrace's dump is opened for that. A recording's stays a log, beside its own trace. */
static void extract_dump(struct tr_extraction *to, const char *path)
{
	g_autoptr(GBytes) file = tr_file_read(path, MAX_FILE_BYTES, NULL);
	const char *start = file ? find_start(g_bytes_get_data(file, NULL)) : "";
	g_autoptr(GString) text = g_string_new(NULL);

	if (!g_str_has_prefix(start, TR_KMSG_HEADING) && print_messages(start, text))
		tr_extraction_write(to, TR_CONTENT_TEXT, text->str, text->len);
}

static void kmsg_close(void *reader)
{
	struct kmsg *kmsg = reader;

	g_bytes_unref(kmsg->file);
	g_array_unref(kmsg->records);
	g_free(kmsg);
}

/* Messages are numbered without holes, so a hole is what the kernel overwrote. */
static void add_record(struct kmsg *kmsg, struct tr_kmsg_record record, uint64_t *expected,
		       struct tr_loss *loss)
{
	GArray *records = kmsg->records;
	uint64_t before_ns =
		records->len ?
			g_array_index(records, struct tr_kmsg_record, records->len - 1).ts_ns :
			0;

	/* A CPU reads its clock before it takes its place in the log. */
	record.ts_ns = MAX(record.ts_ns, before_ns);
	if (*expected && record.sequence > *expected) {
		if (tr_loss_count_details(loss) < MAX_LOSS_DETAILS)
			tr_loss_add(loss, "overwritten", TR_LOSS_UNKNOWN,
				    (int64_t)(record.sequence - *expected));
		else
			loss->lower_bound = true;
	}
	*expected = record.sequence + 1;
	g_array_append_val(records, record);
}

static bool parse(struct kmsg *kmsg, struct tr_trace_info *info, GError **error)
{
	size_t size;
	const char *line = g_bytes_get_data(kmsg->file, &size), *end = line + size;
	const char *start = find_start(line);
	uint64_t expected = 0;

	for (size_t number = 1; line < end; number++) {
		const char *newline = memchr(line, '\n', end - line);
		struct tr_kmsg_record record;

		if (!newline)
			return tr_fail(error, TR_ERROR_TRUNCATED, "%s ends inside line %zu",
				       info->path, number);

		line = CLAMP(start, line, newline);
		if (tr_kmsg_parse(line, &record)) {
			if (record.sequence < expected)
				return tr_fail(
					error, TR_ERROR_DAMAGED,
					"%s starts again at line %zu: it may be several logs in one file",
					info->path, number);
			add_record(kmsg, record, &expected, &info->loss);
		} else if (line == start && g_str_has_prefix(line, TR_KMSG_HEADING)) {
			expected = g_ascii_strtoull(line + strlen(TR_KMSG_HEADING), NULL, 10) + 1;
		} else if (*line != ' ' && line + strspn(line, "\r") != newline) {
			return tr_fail(error, TR_ERROR_DAMAGED,
				       "%s is damaged: line %zu is not a message of the kernel",
				       info->path, number);
		}
		line = newline + 1;
	}
	return true;
}

static void *kmsg_open(struct tr_trace *trace, struct tr_trace_info *info,
		       const struct tr_wait *wait, GError **error)
{
	GBytes *file = tr_file_read(info->path, MAX_FILE_BYTES, error);
	struct kmsg *kmsg;

	if (!file)
		return NULL;

	kmsg = g_new0(struct kmsg, 1);
	kmsg->file = file;
	kmsg->records = g_array_new(false, false, sizeof(struct tr_kmsg_record));
	kmsg->type = tr_trace_add_type(trace, "printk", TR_LOG_EVENT, TR_EVENT_OTHER, NULL);
	if (!parse(kmsg, info, error) && !tr_trace_tolerate(trace, error)) {
		kmsg_close(kmsg);
		return NULL;
	}

	info->tracer = g_strdup("printk");
	info->clock = g_strdup(TR_CLOCK_OF_LOG);
	info->loss.known = info->seekable = true;
	if (kmsg->records->len)
		info->start_ns = g_array_index(kmsg->records, struct tr_kmsg_record, 0).ts_ns;
	return kmsg;
}

static void *kmsg_start(void *reader, struct tr_cursor *cursor, uint64_t from_ns, GError **error)
{
	struct stream *stream = g_new0(struct stream, 1);

	stream->kmsg = reader;
	stream->text = g_string_new(NULL);
	return stream;
}

static void kmsg_stop(void *data)
{
	struct stream *stream = data;

	g_string_free(stream->text, true);
	g_free(stream);
}

static int kmsg_read(void *data, struct tr_event *events, int capacity, GError **error)
{
	struct stream *stream = data;
	const GArray *records = stream->kmsg->records;
	int count = 0;

	for (; count < capacity && stream->next < records->len; count++) {
		const struct tr_kmsg_record *record =
			&g_array_index(records, struct tr_kmsg_record, stream->next++);

		tr_event_init_derived(&events[count], TR_EVENT_OTHER, record->ts_ns, TR_NO_CPU);
		events[count].type = stream->kmsg->type;
		events[count].raw = record;
	}
	return count;
}

static void get_fields(void *data, const struct tr_event *event, struct tr_fields *fields)
{
	const struct tr_kmsg_record *record = event->raw;
	struct stream *stream = data;

	append_message(g_string_truncate(stream->text, 0), record->text);
	tr_fields_add_uint(fields, "level", record->priority & 7);
	tr_fields_add_uint(fields, "facility", record->priority >> 3);
	tr_fields_add_str(fields, "msg", tr_str_of(stream->text->str));
}

static void append_text(void *data, const struct tr_event *event, GString *out)
{
	const struct tr_kmsg_record *record = event->raw;

	g_string_append_printf(out, "%s: ", tr_log_level_name(record->priority & 7));
	append_message(out, record->text);
}

const struct tr_format tr_format_kmsg = {
	.name = "kmsg",
	.recognise = recognise,
	.extract = extract_dump,
	.open = kmsg_open,
	.close = kmsg_close,
	.start = kmsg_start,
	.read = kmsg_read,
	.stop = kmsg_stop,
	.fields = get_fields,
	.text = append_text,
};
