#include "rpc/outbox.h"

#include "base/lock.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define FULL_BYTES ((size_t)1 << 20)

struct tr_outbox {
	struct tr_lock lock;
	int fd;
	bool headers;
	bool closed;
	bool not_socket;
	GQueue texts;
	size_t head_size; /* of the first text; 0 until it is measured */
	size_t head_written;
	size_t bytes;
	int64_t waiting_since_us;
};

tr_outbox *tr_outbox_new(int fd)
{
	tr_outbox *outbox = g_new0(tr_outbox, 1);

	tr_lock_init(&outbox->lock);
	outbox->fd = fd;
	return outbox;
}

void tr_outbox_free(tr_outbox *outbox)
{
	g_queue_clear_full(&outbox->texts, g_free);
	tr_lock_clear(&outbox->lock);
	g_free(outbox);
}

void tr_outbox_set_headers(tr_outbox *outbox, bool headers)
{
	TR_LOCKED(&outbox->lock);

	outbox->headers = headers;
}

static void discard(tr_outbox *outbox)
{
	g_queue_clear_full(&outbox->texts, g_free);
	outbox->closed = true;
	outbox->bytes = 0;
}

void tr_outbox_close(tr_outbox *outbox)
{
	TR_LOCKED(&outbox->lock);

	discard(outbox);
}

/* stdout is shared with other processes, so O_NONBLOCK is not ours to set on it. */
static ssize_t write_now(tr_outbox *outbox, const char *data, size_t size)
{
	struct pollfd out = { .fd = outbox->fd, .events = POLLOUT };

	if (!outbox->not_socket) {
		ssize_t sent = send(outbox->fd, data, size, MSG_DONTWAIT | MSG_NOSIGNAL);

		outbox->not_socket = sent < 0 && errno == ENOTSOCK;
		if (!outbox->not_socket)
			return sent;
	}
	if (poll(&out, 1, 0) > 0)
		return write(outbox->fd, data, MIN(size, PIPE_BUF));
	errno = EAGAIN;
	return -1;
}

static void write_kept(tr_outbox *outbox)
{
	for (const char *text; (text = g_queue_peek_head(&outbox->texts));) {
		ssize_t written;

		if (!outbox->head_size)
			outbox->head_size = strlen(text);
		written = write_now(outbox, text + outbox->head_written,
				    outbox->head_size - outbox->head_written);
		if (written < 0) {
			if (errno != EAGAIN && errno != EINTR)
				discard(outbox);
			return;
		}

		outbox->waiting_since_us = g_get_monotonic_time();
		outbox->bytes -= written;
		outbox->head_written += written;
		if (outbox->head_written == outbox->head_size) {
			g_free(g_queue_pop_head(&outbox->texts));
			outbox->head_size = outbox->head_written = 0;
		}
	}
}

void tr_outbox_flush(tr_outbox *outbox)
{
	TR_LOCKED(&outbox->lock);

	write_kept(outbox);
}

bool tr_outbox_send(tr_outbox *outbox, const char *text)
{
	TR_LOCKED(&outbox->lock);
	bool was_behind = outbox->bytes;
	char header[48] = "";
	char *framed;

	if (outbox->closed)
		return false;

	if (outbox->headers)
		g_snprintf(header, sizeof(header), "Content-Length: %zu\r\n\r\n", strlen(text));
	framed = g_strconcat(header, text, outbox->headers ? "" : "\n", NULL);
	if (!was_behind)
		outbox->waiting_since_us = g_get_monotonic_time();
	outbox->bytes += strlen(framed);
	g_queue_push_tail(&outbox->texts, framed);
	write_kept(outbox);
	return was_behind || outbox->bytes || outbox->closed;
}

struct tr_outbox_state tr_outbox_get_state(tr_outbox *outbox)
{
	TR_LOCKED(&outbox->lock);

	return (struct tr_outbox_state){
		.closed = outbox->closed,
		.full = outbox->bytes >= FULL_BYTES,
		.waiting_since_us = outbox->bytes ? outbox->waiting_since_us : 0,
	};
}
