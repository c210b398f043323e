#include "base/log.h"

#include "base/secrets.h"
#include "base/text.h"

#include <string.h>

#define HEAD_BYTES 3000
#define TAIL_BYTES 1000
#define MAX_CAPTURE_BYTES ((size_t)16 << 20)

static void (*log_sink)(const char *lines);
static int64_t sink_start_us;

static _Thread_local GString *capture;
static _Thread_local int64_t capture_start_us;
static GPrivate board_prefix = G_PRIVATE_INIT(g_free);

bool tr_log_is_on(void)
{
	return log_sink || capture;
}

void tr_log_set_sink(void (*sink)(const char *lines))
{
	log_sink = sink;
	sink_start_us = g_get_monotonic_time();
}

void tr_log_capture(GString *buffer)
{
	capture = buffer;
	capture_start_us = g_get_monotonic_time();
}

void tr_log_set_board(const char *name)
{
	g_private_replace(&board_prefix, name ? g_strdup_printf("%.100s: ", name) : NULL);
}

/* Secrets go first: cutting or escaping the text could leave a part of one unrecognised. */
static GString *harmless_new(const char *text, size_t size)
{
	g_autoptr(GString) hidden = tr_secrets_hide_new(text, size);
	g_autofree char *printable = NULL;

	if (hidden->len > HEAD_BYTES + TAIL_BYTES) {
		size_t cut = hidden->len - HEAD_BYTES - TAIL_BYTES;
		g_autofree char *note = g_strdup_printf("\n[%zu bytes left out]\n", cut);

		g_string_erase(hidden, HEAD_BYTES, (gssize)cut);
		g_string_insert(hidden, HEAD_BYTES, note);
	}
	printable = tr_text_printable_lines_new(hidden->str);
	return g_string_new(printable);
}

/* All lines but the first are marked, so that a board's text cannot pass for a line of ours. */
static char *lines_new(const char *entry, int64_t start_us)
{
	const char *board = g_private_get(&board_prefix);
	g_autoptr(GString) name = harmless_new(board ? board : "", board ? strlen(board) : 0);
	double seconds = (double)(g_get_monotonic_time() - start_us) / G_USEC_PER_SEC;
	GString *out = g_string_new(NULL);

	g_strdelimit(name->str, "\n", ' ');
	for (const char *line = entry; *line;) {
		int length = (int)strcspn(line, "\n");

		g_string_append_printf(out, "[%8.3f] %s%s%.*s\n", seconds, name->str,
				       line == entry ? "" : "| ", length, line);
		line += length + (line[length] == '\n');
	}
	return g_string_free(out, false);
}

static void emit(const char *entry)
{
	if (log_sink) {
		g_autofree char *lines = lines_new(entry, sink_start_us);

		log_sink(lines);
	}
	if (capture && capture->len < MAX_CAPTURE_BYTES) {
		g_autofree char *lines = lines_new(entry, capture_start_us);

		g_string_append(capture, lines);
		if (capture->len >= MAX_CAPTURE_BYTES)
			g_string_append(capture, "[the rest of the log is left out]\n");
	}
}

void tr_log(const char *format, ...)
{
	g_autofree char *text = NULL;
	g_autoptr(GString) entry = NULL;
	va_list args;

	if (!tr_log_is_on())
		return;

	va_start(args, format);
	text = g_strdup_vprintf(format, args);
	va_end(args);
	entry = harmless_new(text, strlen(text));
	emit(entry->str);
}

/* A stray byte, as in a Latin-1 name, does not make text binary. */
static bool is_binary(const char *bytes, size_t size)
{
	const char *end = bytes + MIN(size, HEAD_BYTES);
	size_t invalid = 0;

	for (const char *at = bytes; at < end && !g_utf8_validate_len(at, end - at, &at); at++)
		invalid++;
	return invalid > 2 + (size_t)(end - bytes) / 16 || memchr(bytes, '\0', size);
}

void tr_log_text(const char *label, const void *bytes, size_t size)
{
	g_autoptr(GString) entry = NULL;
	bool binary;

	if (!tr_log_is_on())
		return;

	binary = size && is_binary(bytes, size);
	entry = harmless_new(label, strlen(label));
	g_string_append_printf(entry, ", %zu byte%s%s\n", size, size == 1 ? "" : "s",
			       binary ? " of binary data" : "");
	if (size && !binary) {
		g_autoptr(GString) text = harmless_new(bytes, size);

		g_string_append(entry, text->str);
	}
	emit(entry->str);
}
