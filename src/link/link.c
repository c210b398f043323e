#include "base/log.h"
#include "base/secrets.h"
#include "base/text.h"
#include "link/transport.h"

#include <string.h>

#define MAX_COMMAND_BYTES 8000 /* Dropbear drops the connection above 9000 */
#define MAX_COLLECTED_BYTES ((size_t)64 << 20)
#define MAX_UNREAD_BYTES ((size_t)256 << 20)
#define SILENCE_MS 60000
#define FINISH_MS 10000
#define QUOTED_BYTES 400

void tr_link_free(tr_link *link)
{
	if (link)
		link->transport->free(link);
}

static bool check_length(const char *command, GError **error)
{
	if (command && strlen(command) >= MAX_COMMAND_BYTES)
		return tr_fail(error, TR_ERROR_USAGE,
			       "the command has %zu bytes, and must have fewer than %d",
			       strlen(command), MAX_COMMAND_BYTES);
	return true;
}

tr_channel *tr_link_spawn(tr_link *link, const char *command, const struct tr_wait *wait,
			  GError **error)
{
	if (!check_length(command, error) || !tr_wait_check(wait, error))
		return NULL;
	return link->transport->spawn(link, command, wait, error);
}

bool tr_link_interact(tr_link *link, const char *command, struct tr_exit *exit,
		      const struct tr_wait *wait, GError **error)
{
	return check_length(command, error) &&
	       link->transport->interact(link, command, exit, wait, error);
}

static void output_init(struct tr_output *output)
{
	*output = (struct tr_output){ .out = g_string_new(NULL), .err = g_string_new(NULL) };
}

void tr_output_clear(struct tr_output *output)
{
	if (output->out)
		g_string_free(output->out, TRUE);
	if (output->err)
		g_string_free(output->err, TRUE);
	*output = (struct tr_output){ 0 };
}

static size_t output_size(const struct tr_output *output)
{
	return output->out->len + output->err->len;
}

void tr_channel_init(tr_channel *channel, const struct tr_transport *transport)
{
	channel->transport = transport;
	output_init(&channel->unread);
}

void tr_channel_free(tr_channel *channel)
{
	struct tr_output unread;

	if (!channel)
		return;

	unread = channel->unread;
	channel->transport->free_channel(channel);
	tr_output_clear(&unread);
}

static bool step(tr_channel *channel, GError **error)
{
	if (output_size(&channel->unread) > MAX_UNREAD_BYTES)
		return tr_fail(error, TR_ERROR_LINK,
			       "a command wrote more than 256 MiB before any of it could be read");
	return channel->transport->step(channel, error);
}

static bool await(tr_channel *channel, bool sending, const struct tr_wait *limit,
		  const struct tr_wait *wait, GError **error)
{
	struct pollfd fds[TR_CHANNEL_FDS] = { { .fd = -1 }, { .fd = -1 }, { .fd = -1 } };
	int limit_ms = channel->transport->watch(channel, sending, fds);

	return tr_wait_poll(wait, fds, TR_CHANNEL_FDS, tr_wait_timeout_ms(limit, limit_ms),
			    error) >= 0;
}

/* silence_ms is how long the command may take nothing; -1 for as long as it likes. */
static bool write_all(tr_channel *channel, const char *data, size_t size, int silence_ms,
		      const struct tr_wait *wait, GError **error)
{
	struct tr_wait silence = tr_wait_within(NULL, silence_ms);

	while (size) {
		gssize taken;

		if (!tr_wait_check(wait, error) || !step(channel, error))
			return false;
		taken = channel->transport->send(channel, data, size, error);
		if (taken < 0)
			return false;

		data += taken;
		size -= taken;
		if (taken)
			silence = tr_wait_within(NULL, silence_ms);
		else if (silence_ms >= 0 && !tr_wait_check(&silence, NULL))
			return tr_fail(error, TR_ERROR_TIMEOUT,
				       "the command took no input for %d s", silence_ms / 1000);
		else if (!await(channel, true, silence_ms < 0 ? NULL : &silence, wait, error))
			return false;
	}
	return true;
}

bool tr_channel_write(tr_channel *channel, const void *data, size_t size,
		      const struct tr_wait *wait, GError **error)
{
	return write_all(channel, data, size, -1, wait, error);
}

bool tr_channel_close_input(tr_channel *channel, GError **error)
{
	return channel->transport->close_input(channel, error);
}

static void move_text(GString *to, GString *from)
{
	if (to)
		g_string_append_len(to, from->str, (gssize)from->len);
	g_string_truncate(from, 0);
}

enum tr_read tr_channel_read(tr_channel *channel, GString *out, GString *err, int idle_ms,
			     const struct tr_wait *wait, GError **error)
{
	struct tr_wait idle = idle_ms < 0 ? (struct tr_wait){ 0 } : tr_wait_within(NULL, idle_ms);

	while (tr_wait_check(wait, error)) {
		g_autoptr(GError) failure = NULL;
		/* What came before a link died is delivered first; the next step fails again. */
		bool alive = step(channel, &failure);

		if (output_size(&channel->unread)) {
			move_text(out, channel->unread.out);
			move_text(err, channel->unread.err);
			return TR_READ_DATA;
		}
		if (channel->ended)
			return TR_READ_END;
		if (!alive) {
			g_propagate_error(error, g_steal_pointer(&failure));
			break;
		}
		if (!tr_wait_check(&idle, NULL))
			return TR_READ_IDLE;
		if (!await(channel, false, &idle, wait, error))
			break;
	}
	return TR_READ_ERROR;
}

static void log_exit(const struct tr_exit *exit)
{
	if (exit->how == TR_EXIT_EXITED)
		tr_log("the command ended with status %d", exit->status);
	else if (exit->how == TR_EXIT_SIGNALLED)
		tr_log("the command was ended by SIG%s", exit->signal);
	else
		tr_log("the command ended without an exit status");
}

struct tr_exit tr_channel_finish(tr_channel *channel, const struct tr_wait *wait)
{
	struct tr_wait bounded = tr_wait_within(wait, FINISH_MS);
	/* Old versions of Dropbear hold the status back until the input has ended. */
	bool alive = tr_channel_close_input(channel, NULL);

	while (alive && step(channel, NULL) && !channel->finished)
		alive = await(channel, false, NULL, &bounded, NULL);
	log_exit(&channel->unread.exit);
	return channel->unread.exit;
}

static bool collect(tr_channel *channel, struct tr_output *output, const struct tr_wait *wait,
		    GError **error)
{
	while (output_size(output) <= MAX_COLLECTED_BYTES) {
		switch (tr_channel_read(channel, output->out, output->err, SILENCE_MS, wait,
					error)) {
		case TR_READ_ERROR:
			return false;
		case TR_READ_IDLE:
			return tr_fail(error, TR_ERROR_TIMEOUT, "no answer came for %d s",
				       SILENCE_MS / 1000);
		case TR_READ_END:
			output->exit = tr_channel_finish(channel, wait);
			return output->exit.how != TR_EXIT_UNKNOWN ||
			       (tr_wait_check(wait, error) && step(channel, error));
		case TR_READ_DATA:
			break;
		}
	}
	return tr_fail(error, TR_ERROR_FAILED, "a command wrote more than the limit of 64 MiB");
}

/* A helper prints whole configurations, with secrets of others that we could not recognise. */
static void log_output(const tr_link *link, const struct tr_output *output)
{
	if (link->helper) {
		tr_secrets_add_tokens(output->out->str);
		tr_log("its output, %zu bytes, is not logged", output->out->len);
	} else {
		tr_log_text("its output", output->out->str, output->out->len);
	}
	if (output->err->len)
		tr_log_text("its error output", output->err->str, output->err->len);
}

bool tr_link_run(tr_link *link, const char *command, GBytes *input, struct tr_output *output,
		 const struct tr_wait *wait, GError **error)
{
	g_autoptr(tr_channel) channel = tr_link_spawn(link, command, wait, error);
	size_t size = 0;
	const char *data = input ? g_bytes_get_data(input, &size) : NULL;
	bool ok;

	output_init(output);
	if (!channel)
		return false;

	if (size)
		tr_log("sending it %zu bytes", size);
	ok = write_all(channel, data, size, SILENCE_MS, wait, error) &&
	     tr_channel_close_input(channel, error) && collect(channel, output, wait, error);
	log_output(link, output);
	return ok;
}

bool tr_output_check(const struct tr_output *output, enum tr_error_code code, const char *what,
		     GError **error)
{
	const GString *said = output->err->len ? output->err : output->out;
	g_autofree char *tail = g_strdup(said->str + said->len - MIN(said->len, QUOTED_BYTES));
	g_autofree char *text = tr_text_printable_lines_new(g_strstrip(tail));
	const char *colon = *text ? ": " : "";

	if (output->exit.how == TR_EXIT_SIGNALLED)
		return tr_fail(error, code, "%s was ended by SIG%s%s%s", what, output->exit.signal,
			       colon, text);
	if (output->exit.how == TR_EXIT_UNKNOWN)
		return tr_fail(error, code, "%s ended without an exit status%s%s", what, colon,
			       text);
	if (output->exit.status)
		return tr_fail(error, code, "%s failed with status %d%s%s", what,
			       output->exit.status, colon, text);
	return true;
}
