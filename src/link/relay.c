/* Joining a channel to file descriptors: for a shell, and for a tunnel through a jump host. */
#include "link/transport.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#define TICK_MS 200

enum { INPUT = TR_CHANNEL_FDS, OUTPUT, ERRORS, FD_COUNT };

struct relay {
	tr_channel *channel;
	int in_fd; /* -1 once it has ended */
	char input[32768];
	size_t input_from, input_to;
	struct sink {
		int fd;
		size_t chunk; /* the most that can be written without blocking once poll agrees */
		GString *text;
		size_t written;
	} sinks[2];
};

static struct sink sink_of(int fd, GString *text)
{
	bool blocks = fd >= 0 && !(fcntl(fd, F_GETFL) & O_NONBLOCK);

	return (struct sink){ fd, blocks ? PIPE_BUF : TR_CHANNEL_BATCH, text, 0 };
}

static bool drain(struct sink *sink, short events, GError **error)
{
	size_t left = sink->text->len - sink->written;
	ssize_t count = (ssize_t)left;

	if (sink->fd >= 0)
		count = events ? write(sink->fd, sink->text->str + sink->written,
				       MIN(left, sink->chunk)) :
				 0;
	if (count < 0 && errno != EAGAIN && errno != EINTR)
		return tr_fail_errno(error, TR_ERROR_IO, "cannot pass on the command's output");

	sink->written += MAX(count, 0);
	if (sink->written == sink->text->len || sink->written >= TR_CHANNEL_BATCH) {
		g_string_erase(sink->text, 0, (gssize)sink->written);
		sink->written = 0;
	}
	return true;
}

static bool take_input(struct relay *relay, GError **error)
{
	ssize_t count = read(relay->in_fd, relay->input, sizeof(relay->input));

	relay->input_from = 0;
	relay->input_to = MAX(count, 0);
	if (count > 0 || (count < 0 && (errno == EAGAIN || errno == EINTR)))
		return true;

	relay->in_fd = -1;
	return tr_channel_close_input(relay->channel, error);
}

static bool send_input(struct relay *relay, GError **error)
{
	gssize taken = 1;

	while (taken > 0 && relay->input_from < relay->input_to) {
		taken = relay->channel->transport->send(relay->channel,
							relay->input + relay->input_from,
							relay->input_to - relay->input_from, error);
		relay->input_from += MAX(taken, 0);
	}
	return taken >= 0;
}

static size_t backlog(const struct relay *relay)
{
	return relay->sinks[0].text->len + relay->sinks[1].text->len;
}

static bool exchange(struct relay *relay, bool receiving, const struct tr_wait *wait,
		     GError **error)
{
	bool sending = relay->input_from < relay->input_to;
	struct pollfd fds[FD_COUNT];
	int limit_ms = -1;

	for (size_t i = 0; i < FD_COUNT; i++)
		fds[i] = (struct pollfd){ .fd = -1, .events = i == INPUT ? POLLIN : POLLOUT };
	if (receiving)
		limit_ms = relay->channel->transport->watch(relay->channel, sending, fds);
	if (receiving && !sending)
		fds[INPUT].fd = relay->in_fd;
	for (size_t i = 0; i < 2; i++) {
		if (relay->sinks[i].text->len)
			fds[OUTPUT + i].fd = relay->sinks[i].fd;
	}

	return tr_wait_poll(wait, fds, FD_COUNT, limit_ms < 0 ? TICK_MS : MIN(limit_ms, TICK_MS),
			    error) >= 0 &&
	       drain(&relay->sinks[0], fds[OUTPUT].revents, error) &&
	       drain(&relay->sinks[1], fds[ERRORS].revents, error) &&
	       (!fds[INPUT].revents || take_input(relay, error));
}

bool tr_channel_relay(tr_channel *channel, const int fds[3], void (*tick)(tr_channel *channel),
		      const struct tr_wait *wait, GError **error)
{
	g_autofree struct relay *relay = g_new0(struct relay, 1);
	g_autoptr(GError) failure = NULL;

	relay->channel = channel;
	relay->in_fd = fds[0];
	relay->sinks[0] = sink_of(fds[1], channel->unread.out);
	relay->sinks[1] = sink_of(fds[2], channel->unread.err);

	for (;;) {
		bool receiving = !failure && !channel->ended && backlog(relay) < TR_CHANNEL_BATCH;

		if (receiving)
			receiving = channel->transport->step(channel, &failure) &&
				    send_input(relay, &failure) && !channel->ended;
		if ((failure || channel->ended) && !backlog(relay))
			break;
		if (tick)
			tick(channel);
		if (!exchange(relay, receiving, wait, error))
			return false;
	}
	if (!channel->ended)
		g_propagate_error(error, g_steal_pointer(&failure));
	return channel->ended;
}

bool tr_link_attach(tr_link *link, const char *command, const int fds[3], struct tr_exit *exit,
		    const struct tr_wait *wait, GError **error)
{
	g_autoptr(tr_channel) channel = tr_link_spawn(link, command, wait, error);

	if (!channel || !tr_channel_relay(channel, fds, NULL, wait, error))
		return false;

	*exit = tr_channel_finish(channel, wait);
	return true;
}
