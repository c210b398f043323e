/*
 * A shell reads ahead in its input, so the bytes cannot go through the session. Each file gets a
 * channel of its own, with cat at its other end.
 */
#include "record/job/push.h"

#include "base/file.h"
#include "base/log.h"

#define PIECE_BYTES 16384
#define FEED_US 250000

struct push {
	tr_remote *remote;
	tr_cancel *stop;
	const struct tr_observer *observer;
	const struct tr_wait *wait;
};

static struct tr_wait patience_of(const struct push *push)
{
	return tr_wait_within(push->wait, tr_session_get_silence(push->remote->session));
}

static bool feed_if_due(const struct push *push, int64_t *fed_us, GError **error)
{
	if (g_get_monotonic_time() - *fed_us < FEED_US)
		return true;

	*fed_us = g_get_monotonic_time();
	return tr_remote_post(push->remote, "alive", push->wait, error);
}

/* Until cat has written all and ended. */
static bool finish(const struct push *push, tr_channel *channel, GError **error)
{
	g_autoptr(GString) said = g_string_new(NULL);
	struct tr_wait patience = patience_of(push);
	int64_t fed_us = g_get_monotonic_time();
	enum tr_read got = tr_channel_close_input(channel, NULL) ? TR_READ_IDLE : TR_READ_ERROR;

	while (got != TR_READ_END && got != TR_READ_ERROR) {
		if (!feed_if_due(push, &fed_us, error))
			return false;
		g_string_truncate(said, 0);
		got = tr_channel_read(channel, said, said, FEED_US / 1000, &patience, NULL);
		if (said->len)
			tr_log_text("cat said", said->str, said->len);
	}
	return true;
}

/* A cat that fails is no error here: the job finds the file short, and knows if it has no room. */
static bool send_file(const struct push *push, tr_channel *channel, const char *path,
		      GError **error)
{
	uint64_t total, done = 0;
	g_auto(tr_fd) fd = tr_file_open_sized(path, &total, error);
	int64_t fed_us = 0;
	char piece[PIECE_BYTES];

	if (fd < 0)
		return false;

	for (ssize_t size; (size = read(fd, piece, sizeof(piece))); done += size) {
		struct tr_wait patience = patience_of(push);

		if (size < 0)
			return tr_fail_errno(error, TR_ERROR_IO, "cannot read %s", path);
		if (tr_cancel_is_set(push->stop) ||
		    !tr_channel_write(channel, piece, size, &patience, NULL))
			return true;
		if (!feed_if_due(push, &fed_us, error))
			return false;
		tr_notify_progress(push->observer, "push", done + size, total, TR_UNIT_BYTES);
	}
	return finish(push, channel, error);
}

bool tr_push_send(tr_remote *remote, const tr_request *request, const char *id, tr_cancel *stop,
		  const struct tr_observer *observer, const struct tr_wait *wait, GError **error)
{
	const struct push push = { remote, stop, observer, wait };
	const char *scratch = tr_session_get_facts(remote->session)->scratch;

	for (char **path = request->push; *path && !tr_cancel_is_set(stop); path++) {
		g_autofree char *name = g_path_get_basename(*path);
		/* By this mark, a job whose link has stalled finds the cat that still waits. */
		g_autofree char *script = tr_script_new(
			"TRACEREC_PART=link-%s.push exec cat >%s/tracerec-job-%s/pushed/%s", id,
			scratch, id, name);
		g_autoptr(tr_channel) channel =
			tr_session_spawn(remote->session, script, wait, error);

		if (!channel || !send_file(&push, channel, *path, error))
			return false;
	}
	remote->heard_us = g_get_monotonic_time();
	return tr_cancel_is_set(stop) || tr_remote_tell(remote, "set pushed 1", wait, error);
}
