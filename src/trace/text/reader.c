/* SPDX-License-Identifier: MIT */
/* Reads what tracefs, trace-cmd, atrace and perf print. */
#include <sys/stat.h>

#include "base/file.h"
#include "trace/text/text.h"

/* A console log or a systrace page can have much before its first event. */
#define MAX_SEARCHED_BYTES ((uint64_t)64 << 20)

/* A serial console leaves a few stray bytes; a binary file has many. */
static bool looks_like_text(const uint8_t *head, size_t size)
{
	size_t controls = 0;

	for (size_t i = 0; i < size; i++)
		controls += head[i] < ' ' && !g_ascii_isspace(head[i]) && head[i] != '\033';
	return controls <= size / 100;
}

static bool is_of_a_trace(const char *line)
{
	struct text_heading heading;

	line = text_skip_log_prefix(line);
	if (g_str_has_prefix(line, "# tracer: "))
		return true;
	if (text_parse_graph_heading(line, &heading))
		return strstr(heading.rest, "()") || strchr(heading.rest, '}');
	if (text_parse_untimed_heading(line, &heading))
		return true;
	/* JSON can hold such lines in its strings. */
	return text_parse_heading(line, &heading) &&
	       !memchr(line, '"', (size_t)(heading.rest - line)) &&
	       (!heading.is_perf || strchr(heading.rest, ':') || !*heading.rest ||
		text_is_perf_frame(heading.rest));
}

static bool recognise(const char *path, const uint8_t *head, size_t size)
{
	g_auto(tr_fd) fd =
		head && looks_like_text(head, size) ? tr_file_open_regular(path, NULL) : -1;
	bool found = false, in_html = false;
	struct text_lines lines;
	unsigned int returns;

	if (head && text_find_atrace_stream(head, size, &returns))
		return true;
	if (fd < 0)
		return false;

	text_lines_init(&lines, fd, MAX_SEARCHED_BYTES);
	while (!found && text_lines_next(&lines)) {
		in_html |= text_starts_html(lines.line);
		found = in_html ? text_starts_html_data(lines.line) :
				  !lines.too_long && is_of_a_trace(lines.line);
	}
	text_lines_clear(&lines);
	return found;
}

static void text_close(void *reader)
{
	struct text *text = reader;

	close(text->fd);
	g_hash_table_unref(text->types);
	g_hash_table_unref(text->threads);
	g_hash_table_unref(text->symbols);
	g_hash_table_unref(text->first_tids);
	g_array_unref(text->gaps);
	g_free(text);
}

static void *text_open(struct tr_trace *trace, struct tr_trace_info *info,
		       const struct tr_wait *wait, GError **error)
{
	int fd = tr_file_open_regular(info->path, error);
	struct text *text;
	struct stat status;

	if (fd < 0)
		return NULL;

	text = g_new(struct text, 1);
	*text = (struct text){
		.trace = trace,
		.path = info->path,
		.fd = fd,
		.types = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, text_type_free),
		.threads = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.symbols = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, g_free),
		.first_tids = g_hash_table_new(NULL, NULL),
		.gaps = g_array_new(false, false, sizeof(struct text_gap)),
		.end_line = UINT64_MAX,
	};
	/* A file that is still growing must give every pass the same events. */
	if (fstat(fd, &status) == 0) {
		text->size = (uint64_t)status.st_size;
		if (text_survey(text, info, wait, error))
			return text;
	} else {
		tr_fail_errno(error, TR_ERROR_IO, "cannot read %s", info->path);
	}
	text_close(text);
	return NULL;
}

static void append_text(void *stream, const struct tr_event *event, GString *out)
{
	const struct text_record *record = event->raw;
	const struct text_call *call = &record->call;

	/* In the kernel's own form for these events, a line makes sense without those around it. */
	if (call->known && call->name.size) {
		g_string_append_printf(out, "%s %s (%d)", *record->text->str == '}' ? "<--" : "-->",
				       call->name.data, call->depth);
		if (call->end_ns)
			g_string_append_printf(out,
					       " (start: %" G_GINT64_MODIFIER
					       "x  end: %" G_GINT64_MODIFIER "x) over: 0",
					       call->start_ns, call->end_ns);
		return;
	}
	g_string_append(out, record->text->str);
	if (record->text->len > record->body_size && !record->is_perf)
		g_string_append(g_string_append_c(out, '\n'),
				record->text->str + record->body_size + 1);
}

static const char *get_buffer(void *stream, const struct tr_event *event)
{
	return ((const struct text_record *)event->raw)->buffer;
}

static const char *get_symbol(void *reader, uint64_t address)
{
	return g_hash_table_lookup(((struct text *)reader)->symbols, &address);
}

static const char *get_thread_name(void *reader, int32_t tid)
{
	return g_hash_table_lookup(((struct text *)reader)->threads, GINT_TO_POINTER(tid));
}

const struct tr_format tr_format_text = {
	.name = "text",
	.recognise = recognise,
	.extract = text_extract,
	.open = text_open,
	.close = text_close,
	.start = text_start,
	.read = text_read,
	.stop = text_stop,
	.fields = text_get_fields,
	.read_bound = text_read_bound,
	.text = append_text,
	.frames = text_get_frames,
	.buffer = get_buffer,
	.symbol = get_symbol,
	.thread_name = get_thread_name,
};
