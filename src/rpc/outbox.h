/* Messages on their way to one client. Any thread may add to it, and none blocks on the client. */
#pragma once

#include "base/wait.h"

typedef struct tr_outbox tr_outbox;

/* Borrows fd. */
tr_outbox *tr_outbox_new(int fd);
void tr_outbox_free(tr_outbox *outbox);

/* Whether messages go out with a Content-Length header, or one a line. */
void tr_outbox_set_headers(tr_outbox *outbox, bool headers);
/* Writes what the client takes at once, and keeps the rest. True if the state may differ. */
bool tr_outbox_send(tr_outbox *outbox, const char *text);
/* Writes more of what is kept. */
void tr_outbox_flush(tr_outbox *outbox);
/* Drops what is kept, and whatever is sent later. */
void tr_outbox_close(tr_outbox *outbox);

struct tr_outbox_state {
	bool closed;
	bool full;		  /* so much is kept that nothing more should be made */
	int64_t waiting_since_us; /* when the client last took any of what is kept; 0 if none is */
};

struct tr_outbox_state tr_outbox_get_state(tr_outbox *outbox);
