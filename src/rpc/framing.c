#include "rpc/framing.h"

#include <stdint.h>
#include <string.h>

#define MAX_HEADER_BYTES 4096
#define BOM "\xef\xbb\xbf"

enum state { BETWEEN, IN_HEADER, IN_BODY, SKIPPING_BODY, SKIPPING_LINE, BROKEN };

struct tr_framer {
	GString *buffer;
	size_t start;	/* of what has not been consumed */
	size_t scanned; /* bytes after start that hold no newline, so a slow line stays linear */
	enum state state;
	bool ended;
	bool has_length;
	uint64_t length;
	size_t header_bytes;
};

tr_framer *tr_framer_new(void)
{
	tr_framer *framer = g_new0(tr_framer, 1);

	framer->buffer = g_string_new(NULL);
	return framer;
}

void tr_framer_free(tr_framer *framer)
{
	if (framer)
		g_string_free(framer->buffer, true);
	g_free(framer);
}

void tr_framer_feed(tr_framer *framer, const void *data, size_t size)
{
	g_string_erase(framer->buffer, 0, (gssize)framer->start);
	framer->start = 0;
	if (size)
		g_string_append_len(framer->buffer, data, (gssize)size);
	else
		framer->ended = true;
}

static size_t available(const tr_framer *framer)
{
	return framer->buffer->len - framer->start;
}

static const char *consume(tr_framer *framer, size_t size)
{
	const char *text = framer->buffer->str + framer->start;

	framer->start += size;
	framer->scanned = 0;
	return text;
}

/* The size of the next line with its newline, which the last may lack; 0 if it is not whole. */
static size_t line_size(tr_framer *framer)
{
	const char *text = framer->buffer->str + framer->start;
	const char *end = memchr(text + framer->scanned, '\n', available(framer) - framer->scanned);

	if (end)
		return end + 1 - text;
	framer->scanned = available(framer);
	return framer->ended ? available(framer) : 0;
}

static bool starts_with(const char *text, size_t size, const char *prefix)
{
	return size >= strlen(prefix) && g_ascii_strncasecmp(text, prefix, strlen(prefix)) == 0;
}

static bool is_blank(const char *text, size_t size)
{
	while (size && g_ascii_isspace(text[size - 1]))
		size--;
	return !size;
}

static bool give_up(tr_framer *framer, struct tr_rpc_frame *frame)
{
	framer->state = BROKEN;
	*frame = (struct tr_rpc_frame){ .kind = TR_FRAME_BROKEN, .has_header = true };
	return true;
}

/* Each step returns false when it needs more bytes, and may fill frame. */
static bool step_between(tr_framer *framer, struct tr_rpc_frame *frame)
{
	const char *text = framer->buffer->str + framer->start;
	size_t size = line_size(framer);

	if (size > TR_RPC_MAX_MESSAGE_BYTES ||
	    (!size && available(framer) > TR_RPC_MAX_MESSAGE_BYTES)) {
		framer->state = SKIPPING_LINE;
		frame->kind = TR_FRAME_TOO_LARGE;
	} else if (starts_with(text, size, BOM)) {
		consume(framer, strlen(BOM));
	} else if (starts_with(text, size, "Content-")) {
		framer->state = IN_HEADER;
		framer->has_length = false;
		framer->header_bytes = 0;
	} else if (size && !is_blank(consume(framer, size), size)) {
		*frame = (struct tr_rpc_frame){ TR_FRAME_MESSAGE, text, size, false };
	}
	return size || frame->kind;
}

static bool read_field(tr_framer *framer, const char *text, size_t size)
{
	static const char name[] = "Content-Length:";
	g_autofree char *value = NULL;
	guint64 length;

	if (!starts_with(text, size, name))
		return g_ascii_isalpha(*text) && memchr(text, ':', size);

	value = g_strstrip(g_strndup(text + strlen(name), size - strlen(name)));
	if (framer->has_length ||
	    !g_ascii_string_to_unsigned(value, 10, 0, UINT64_MAX, &length, NULL))
		return false;

	framer->has_length = true;
	framer->length = length;
	return true;
}

static bool step_header(tr_framer *framer, struct tr_rpc_frame *frame)
{
	size_t size = line_size(framer);
	const char *text;

	if (framer->header_bytes + (size ? size : available(framer)) > MAX_HEADER_BYTES)
		return give_up(framer, frame);
	if (!size)
		return framer->ended && give_up(framer, frame);

	text = consume(framer, size);
	framer->header_bytes += size;
	if (!is_blank(text, size))
		return read_field(framer, text, size) || give_up(framer, frame);
	if (!framer->has_length)
		return give_up(framer, frame);

	framer->state = framer->length > TR_RPC_MAX_MESSAGE_BYTES ? SKIPPING_BODY : IN_BODY;
	if (framer->state == SKIPPING_BODY)
		*frame = (struct tr_rpc_frame){ .kind = TR_FRAME_TOO_LARGE, .has_header = true };
	return true;
}

static bool step_body(tr_framer *framer, struct tr_rpc_frame *frame)
{
	size_t size = framer->length;

	if (available(framer) < size)
		return framer->ended && give_up(framer, frame);

	*frame = (struct tr_rpc_frame){ TR_FRAME_MESSAGE, consume(framer, size), size, true };
	framer->state = BETWEEN;
	return true;
}

static bool step_skip(tr_framer *framer)
{
	bool line = framer->state == SKIPPING_LINE;
	size_t rest = line ? line_size(framer) : MIN(framer->length, SIZE_MAX);

	if (rest && rest <= available(framer)) {
		consume(framer, rest);
		framer->state = BETWEEN;
		return true;
	}

	if (!line)
		framer->length -= available(framer);
	consume(framer, available(framer));
	return false;
}

struct tr_rpc_frame tr_framer_next(tr_framer *framer)
{
	struct tr_rpc_frame frame = { 0 };
	bool more = true;

	while (more && !frame.kind) {
		switch (framer->state) {
		case BETWEEN:
			more = step_between(framer, &frame);
			break;
		case IN_HEADER:
			more = step_header(framer, &frame);
			break;
		case IN_BODY:
			more = step_body(framer, &frame);
			break;
		case SKIPPING_BODY:
		case SKIPPING_LINE:
			more = step_skip(framer);
			break;
		case BROKEN:
			consume(framer, available(framer));
			more = false;
		}
	}
	return frame;
}
