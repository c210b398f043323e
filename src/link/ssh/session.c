#include "link/ssh/session.h"

#include "base/log.h"
#include "link/ssh/await.h"
#include "link/ssh/handshake.h"
#include "link/transport.h"

#include <libssh/callbacks.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#define REQUEST_MS 60000
#define MAX_STARTS 6
#define SEND_BYTES 32768
#define FIRST_WINDOW_BYTES (1 << 20)
#define STEP_ROUNDS 256

/* Counted, so that a channel may be freed after its link. */
struct session {
	tr_link link;
	ssh_session ssh;
	ssh_event event;
	tr_tunnel *tunnel;
	char *label;
};

struct stream {
	tr_channel channel;
	struct session *session;
	ssh_channel ssh;
	struct ssh_channel_callbacks_struct callbacks;
	bool closed; /* by the server */
	bool input_closed;
	bool stirred; /* libssh took something in outside a step, so a poll might never wake */
	struct winsize size;
};

static void session_clear(void *data)
{
	struct session *session = data;

	if (session->event) {
		ssh_event_remove_session(session->event, session->ssh);
		ssh_event_free(session->event);
	}
	/* After ssh_disconnect(), versions differ on who closes the socket; this always does. */
	ssh_free(session->ssh);
	tr_tunnel_free(session->tunnel);
	g_free(session->label);
}

static void free_link(tr_link *link)
{
	g_rc_box_release_full(link, session_clear);
}

static bool is_alive(const struct session *session)
{
	return ssh_is_connected(session->ssh) &&
	       !(ssh_get_status(session->ssh) & (SSH_CLOSED | SSH_CLOSED_ERROR));
}

static bool fail_lost(const struct session *session, GError **error)
{
	g_autofree char *cause = tr_ssh_cause_new(session->ssh, session->tunnel);

	return tr_fail(error, TR_ERROR_LINK, "the link to %s is lost: %s", session->label, cause);
}

/* Both streams share a window, so both are always taken: unread stderr would stall stdout. */
static int on_data(ssh_session ssh, ssh_channel channel, void *data, uint32_t size, int is_stderr,
		   void *user)
{
	struct stream *stream = user;
	struct tr_output *unread = &stream->channel.unread;

	g_string_append_len(is_stderr ? unread->err : unread->out, data, size);
	return (int)size;
}

static void on_eof(ssh_session ssh, ssh_channel channel, void *user)
{
	struct stream *stream = user;

	stream->channel.ended = stream->stirred = true;
}

static void on_close(ssh_session ssh, ssh_channel channel, void *user)
{
	struct stream *stream = user;

	stream->closed = stream->channel.finished = true;
	on_eof(ssh, channel, user);
}

static void on_status(ssh_session ssh, ssh_channel channel, int status, void *user)
{
	struct stream *stream = user;

	stream->channel.unread.exit = (struct tr_exit){ .how = TR_EXIT_EXITED, .status = status };
	stream->channel.finished = true;
}

static void on_signal(ssh_session ssh, ssh_channel channel, const char *name, int core,
		      const char *message, const char *language, void *user)
{
	struct stream *stream = user;
	struct tr_exit *exit = &stream->channel.unread.exit;

	exit->how = TR_EXIT_SIGNALLED;
	g_strlcpy(exit->signal, name, sizeof(exit->signal));
	g_strcanon(exit->signal, G_CSET_A_2_Z G_CSET_DIGITS, '?');
	stream->channel.finished = true;
}

static bool step(tr_channel *channel, GError **error)
{
	struct stream *stream = (struct stream *)channel;
	struct session *session = stream->session;

	for (int i = 0; i < STEP_ROUNDS && is_alive(session); i++) {
		if (ssh_event_dopoll(session->event, 0) != SSH_OK ||
		    channel->unread.out->len >= TR_CHANNEL_BATCH)
			break;
	}
	stream->stirred = false;
	return is_alive(session) || stream->closed || fail_lost(session, error);
}

static gssize send_input(tr_channel *channel, const void *data, size_t size, GError **error)
{
	struct stream *stream = (struct stream *)channel;
	uint32_t room;
	int count;

	if (stream->closed || stream->input_closed)
		return (gssize)size;

	/* libssh would queue up to a whole window in memory. */
	room = MIN(ssh_channel_window_size(stream->ssh), SEND_BYTES);
	if (!room || ssh_get_status(stream->session->ssh) & SSH_WRITE_PENDING)
		return 0;

	count = ssh_channel_write(stream->ssh, data, MIN(size, room));
	if (count >= 0 || stream->closed)
		return MAX(count, 0);

	fail_lost(stream->session, error);
	return -1;
}

static bool close_input(tr_channel *channel, GError **error)
{
	struct stream *stream = (struct stream *)channel;

	if (stream->closed || stream->input_closed)
		return true;

	stream->input_closed = true;
	return ssh_channel_send_eof(stream->ssh) != SSH_ERROR || stream->closed ||
	       fail_lost(stream->session, error);
}

static int watch(tr_channel *channel, bool sending, struct pollfd fds[TR_CHANNEL_FDS])
{
	struct stream *stream = (struct stream *)channel;

	fds[0] = tr_ssh_watch(stream->session->ssh);
	return stream->stirred || !is_alive(stream->session) ? 0 : -1;
}

static void free_channel(tr_channel *channel)
{
	struct stream *stream = (struct stream *)channel;

	if (stream->ssh) {
		ssh_remove_channel_callbacks(stream->ssh, &stream->callbacks);
		ssh_channel_free(stream->ssh);
	}
	free_link(&stream->session->link);
	g_free(stream);
}

enum request { OPEN, FORWARD, TERMINAL, RUN };

static int call(struct stream *stream, enum request kind, const void *argument)
{
	const struct tr_address *address = argument;

	switch (kind) {
	case OPEN:
		return ssh_channel_open_session(stream->ssh);
	case FORWARD:
		return ssh_channel_open_forward(stream->ssh, address->host, address->port,
						"127.0.0.1", 0);
	case TERMINAL:
		return ssh_channel_request_pty_size(stream->ssh, argument, stream->size.ws_col,
						    stream->size.ws_row);
	default:
		return argument ? ssh_channel_request_exec(stream->ssh, argument) :
				  ssh_channel_request_shell(stream->ssh);
	}
}

static bool request(struct stream *stream, enum request kind, const void *argument,
		    const struct tr_wait *wait, GError **error)
{
	static const char *const goals[] = { "open a channel", "forward a connection",
					     "give a terminal", "run a command" };
	struct session *session = stream->session;
	struct tr_wait bounded = tr_wait_within(wait, REQUEST_MS);
	g_autofree char *cause = NULL;
	int result;

	if (!stream->ssh || !is_alive(session))
		return fail_lost(session, error);
	do
		result = call(stream, kind, argument);
	while (result == SSH_AGAIN && is_alive(session) && !stream->closed &&
	       tr_ssh_await(session->ssh, &bounded));

	if (result == SSH_OK)
		return true;
	if (!is_alive(session))
		return fail_lost(session, error);
	if (stream->closed)
		return tr_fail(error, TR_ERROR_UNREACHABLE, "%s does not %s: it closed the channel",
			       session->label, goals[kind]);
	if (result == SSH_AGAIN)
		return tr_ssh_fail_silent(session->label, REQUEST_MS, TR_ERROR_LINK, wait, error);

	cause = tr_ssh_error_new(session->ssh);
	return tr_fail(error, TR_ERROR_UNREACHABLE, "%s does not %s: %s", session->label,
		       goals[kind], cause);
}

static struct stream *stream_new(tr_link *link)
{
	struct stream *stream = g_new0(struct stream, 1);

	tr_channel_init(&stream->channel, link->transport);
	stream->session = g_rc_box_acquire((struct session *)link);
	stream->callbacks = (struct ssh_channel_callbacks_struct){
		.size = sizeof(stream->callbacks),
		.userdata = stream,
		.channel_data_function = on_data,
		.channel_eof_function = on_eof,
		.channel_close_function = on_close,
		.channel_exit_status_function = on_status,
		.channel_exit_signal_function = on_signal,
	};
	stream->ssh = ssh_channel_new(stream->session->ssh);
	if (stream->ssh)
		ssh_set_channel_callbacks(stream->ssh, &stream->callbacks);
	return stream;
}

/*
 * libssh 0.10 lets the server send only 64000 bytes before its first acknowledgement, which costs
 * a round trip. It allows more once it is asked to read more; nothing can have come yet.
 */
static void widen_window(struct stream *stream)
{
	g_autofree char *room = g_malloc(FIRST_WINDOW_BYTES);

	ssh_channel_read_timeout(stream->ssh, room, FIRST_WINDOW_BYTES, 0, 0);
}

/*
 * Dropbear 2022.83 closes a channel that has no command yet whenever another channel's command
 * ends. A request that it has not answered has started nothing, so it is safe to repeat.
 */
static tr_channel *spawn(tr_link *link, const char *command, const struct tr_wait *wait,
			 GError **error)
{
	tr_log("running: %s", command ? command : "a login shell");
	for (int starts = 1;; starts++) {
		struct stream *stream = stream_new(link);
		g_autoptr(tr_channel) channel = &stream->channel;

		if (request(stream, OPEN, NULL, wait, error)) {
			widen_window(stream);
			if (request(stream, RUN, command, wait, error))
				return g_steal_pointer(&channel);
		}
		if (!stream->closed || starts == MAX_STARTS)
			return NULL;

		tr_log("the server closed the channel before the command; trying again");
		g_clear_error(error);
	}
}

tr_channel *tr_ssh_forward(tr_link *link, const struct tr_hop *next, const struct tr_wait *wait,
			   GError **error)
{
	struct stream *stream = stream_new(link);
	g_autoptr(tr_channel) channel = &stream->channel;
	struct tr_wait bounded = tr_wait_within(wait, next->timeout_ms);
	g_autoptr(GError) failure = NULL;

	if (request(stream, FORWARD, &next->address, &bounded, &failure))
		return g_steal_pointer(&channel);
	if (!tr_wait_check(wait, error))
		return NULL;

	tr_fail(error, TR_ERROR_UNREACHABLE, "cannot reach %s through its jump host: %s",
		next->label, failure->message);
	tr_remedy(error, "check that the jump host can reach it, and allows TCP forwarding");
	return NULL;
}

static void follow_size(tr_channel *channel)
{
	struct stream *stream = (struct stream *)channel;
	struct winsize size;

	if (stream->closed || ioctl(STDIN_FILENO, TIOCGWINSZ, &size) < 0 ||
	    (size.ws_col == stream->size.ws_col && size.ws_row == stream->size.ws_row))
		return;

	stream->size = size;
	ssh_channel_change_pty_size(stream->ssh, size.ws_col, size.ws_row);
}

static bool interact(tr_link *link, const char *command, struct tr_exit *exit,
		     const struct tr_wait *wait, GError **error)
{
	static const int fds[3] = { STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO };
	struct stream *stream = stream_new(link);
	g_autoptr(tr_channel) channel = &stream->channel;
	const char *kind = g_getenv("TERM");
	struct termios saved, raw;
	bool relayed;

	if (tcgetattr(STDIN_FILENO, &saved) < 0 ||
	    ioctl(STDIN_FILENO, TIOCGWINSZ, &stream->size) < 0)
		return tr_fail_errno(error, TR_ERROR_IO, "cannot use the terminal");

	tr_log("running on a terminal: %s", command ? command : "a login shell");
	if (!request(stream, OPEN, NULL, wait, error) ||
	    !request(stream, TERMINAL, kind ? kind : "vt100", wait, error) ||
	    !request(stream, RUN, command, wait, error))
		return false;

	raw = saved;
	cfmakeraw(&raw);
	tcsetattr(STDIN_FILENO, TCSADRAIN, &raw);
	relayed = tr_channel_relay(channel, fds, follow_size, wait, error);
	tcsetattr(STDIN_FILENO, TCSADRAIN, &saved);
	if (relayed)
		*exit = tr_channel_finish(channel, wait);
	return relayed;
}

static const struct tr_transport transport = {
	.spawn = spawn,
	.interact = interact,
	.free = free_link,
	.step = step,
	.send = send_input,
	.close_input = close_input,
	.watch = watch,
	.free_channel = free_channel,
};

tr_link *tr_ssh_open(struct tr_hop *hop, int fd, tr_tunnel *tunnel,
		     const struct tr_observer *observer, const struct tr_wait *wait, GError **error)
{
	struct session *session = g_rc_box_new0(struct session);
	g_autoptr(tr_link) link = &session->link;

	link->transport = &transport;
	session->tunnel = tunnel;
	session->label = g_strdup(hop->label);
	session->ssh = ssh_new();
	if (!session->ssh || !tr_ssh_set_options(session->ssh, hop, fd)) {
		close(fd);
		tr_fail(error, TR_ERROR_FAILED, "cannot set up libssh: %s",
			session->ssh ? ssh_get_error(session->ssh) : "out of memory");
		return NULL;
	}
	if (!tr_ssh_shake_hands(session->ssh, session->tunnel, hop, wait, error) ||
	    !tr_hop_check_key(hop, session->ssh, observer, wait, error) ||
	    (!hop->key_only && !tr_hop_log_in(hop, session->ssh, observer, wait, error)))
		return NULL;

	session->event = ssh_event_new();
	if (!session->event || ssh_event_add_session(session->event, session->ssh) != SSH_OK) {
		fail_lost(session, error);
		return NULL;
	}
	return g_steal_pointer(&link);
}
