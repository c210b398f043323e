/* Cuts a stream of bytes into messages: one a line, or each after a Content-Length header. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define TR_RPC_MAX_MESSAGE_BYTES ((size_t)1 << 20)

typedef struct tr_framer tr_framer;

enum tr_frame_kind {
	TR_FRAME_NONE, /* more bytes are needed */
	TR_FRAME_MESSAGE,
	TR_FRAME_TOO_LARGE, /* reported at once; the rest of it is passed over as it comes */
	TR_FRAME_BROKEN,    /* a bad header, after which no message can be found */
};

struct tr_rpc_frame {
	enum tr_frame_kind kind;
	const char *text; /* lent until the framer is next fed */
	size_t size;
	bool has_header;
};

tr_framer *tr_framer_new(void);
void tr_framer_free(tr_framer *framer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_framer, tr_framer_free)

/* A size of 0 marks the end of the stream. */
void tr_framer_feed(tr_framer *framer, const void *data, size_t size);
struct tr_rpc_frame tr_framer_next(tr_framer *framer);
