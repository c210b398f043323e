/* The framing and the message parser. How the bytes are split into reads must not matter. */
#include "rpc/message.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Whatever came in, the reply must be one line that parses, and carry the same id. */
static void check_reply(const struct tr_message *message)
{
	json_object *fault = message->kind == TR_MESSAGE_INVALID ? message->body : NULL;
	g_autofree char *reply = tr_rpc_reply_new(message->id, NULL, fault);
	const struct tr_rpc_frame frame = { TR_FRAME_MESSAGE, reply, strlen(reply), false };
	bool is_batch;
	g_autoptr(GPtrArray) again = tr_messages_parse(&frame, &is_batch);
	const struct tr_message *echo = again->pdata[0];

	g_assert(!strchr(reply, '\n') && !is_batch);
	g_assert(echo->kind == TR_MESSAGE_RESPONSE && g_str_equal(echo->id, message->id));
}

static void check_frame(const struct tr_rpc_frame *frame)
{
	bool is_batch;
	g_autoptr(GPtrArray) messages = tr_messages_parse(frame, &is_batch);

	g_assert(messages->len >= 1 && messages->len <= (is_batch ? TR_RPC_MAX_BATCH : 1));
	for (size_t i = 0; i < messages->len; i++)
		check_reply(messages->pdata[i]);
}

static GString *frames_new(const uint8_t *data, size_t size, size_t step, bool parse)
{
	g_autoptr(tr_framer) framer = tr_framer_new();
	GString *seen = g_string_new(NULL);
	size_t part = 1;

	for (size_t at = 0; part; at += part) {
		struct tr_rpc_frame frame;

		part = MIN(step, size - at);
		tr_framer_feed(framer, data + at, part);
		while ((frame = tr_framer_next(framer)).kind) {
			g_string_append_printf(seen, "%d %d %zu:", frame.kind, frame.has_header,
					       frame.size);
			g_string_append_len(seen, frame.text, (gssize)frame.size);
			if (parse)
				check_frame(&frame);
		}
	}
	return seen;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(GString) whole = frames_new(data, size, SIZE_MAX, true);
	g_autoptr(GString) split = frames_new(data, size, size % 7 + 1, false);

	g_assert(g_string_equal(whole, split));
	return 0;
}
