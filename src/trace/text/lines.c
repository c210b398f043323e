/* SPDX-License-Identifier: MIT */
/* The lines of a file, however an editor or a terminal saved them. */
#include <errno.h>
#include <unistd.h>

#include "trace/text/text.h"

#define READ_BYTES 65536
/* A part of a line, one read, and room for a line end that the file lacks. */
#define BUFFER_BYTES (TEXT_MAX_LINE_BYTES + 2 * READ_BYTES)
#define SHOWN_BYTES 256

void text_lines_init(struct text_lines *lines, int fd, uint64_t size)
{
	char *head = g_malloc(BUFFER_BYTES);
	ssize_t got = pread(fd, head, READ_BYTES, 0);

	*lines = (struct text_lines){ .fd = fd, .size = size, .line_end = '\n', .buffer = head };
	if (got < 0)
		lines->failure = errno;
	else if (!memchr(head, '\n', (size_t)got) && memchr(head, '\r', (size_t)got))
		lines->line_end = '\r';
}

void text_lines_clear(struct text_lines *lines)
{
	g_clear_pointer(&lines->buffer, g_free);
}

static bool fill(struct text_lines *lines)
{
	ssize_t got;

	memmove(lines->buffer, lines->buffer + lines->start, lines->end - lines->start);
	lines->end -= lines->start;
	lines->start = 0;
	got = pread(lines->fd, lines->buffer + lines->end,
		    MIN(READ_BYTES, lines->size - lines->offset), (off_t)lines->offset);
	if (got < 0)
		lines->failure = errno;
	if (got <= 0)
		return false;

	lines->offset += (uint64_t)got;
	lines->end += (size_t)got;
	return true;
}

bool text_lines_next(struct text_lines *lines)
{
	char *line, *end;

	if (lines->again) {
		lines->again = false;
		return true;
	}

	lines->too_long = false;
	while (!(end = memchr(lines->buffer + lines->start, lines->line_end,
			      lines->end - lines->start))) {
		if (lines->end - lines->start > TEXT_MAX_LINE_BYTES + 1) {
			lines->too_long = true;
			lines->end = lines->start + SHOWN_BYTES;
		}
		if (fill(lines))
			continue;
		if (lines->start == lines->end || lines->failure)
			return false;
		lines->buffer[lines->end++] = lines->line_end;
	}

	line = lines->buffer + lines->start;
	lines->start = (size_t)(end + 1 - lines->buffer);
	while (end > line && (end[-1] == '\r' || end[-1] == ' ' || !end[-1]))
		end--;
	*end = '\0';
	lines->too_long |= end - line > TEXT_MAX_LINE_BYTES;
	if (*line == '\xef' && g_str_has_prefix(line, "\xef\xbb\xbf"))
		line += 3;
	while (line < end && (*line == '\r' || !*line))
		line++;
	lines->line = line;
	lines->length = (size_t)(end - line);
	lines->number++;
	return true;
}
