#include "link/ssh/await.h"

#include "base/text.h"
#include "base/units.h"

/* libssh may take in an answer while it sends, and then nothing would wake the poll. */
#define RETRY_MS 100

struct pollfd tr_ssh_watch(ssh_session session)
{
	bool sending = ssh_get_poll_flags(session) & SSH_WRITE_PENDING;

	return (struct pollfd){ .fd = ssh_get_fd(session),
				.events = sending ? POLLIN | POLLOUT : POLLIN };
}

bool tr_ssh_await(ssh_session session, const struct tr_wait *wait)
{
	struct pollfd fd = tr_ssh_watch(session);

	return tr_wait_poll(wait, &fd, 1, RETRY_MS, NULL) >= 0;
}

char *tr_ssh_error_new(ssh_session session)
{
	const char *text = ssh_get_error(session);

	if (!*text || g_str_has_prefix(text, "Socket error: disconnected") ||
	    g_str_has_prefix(text, "Socket error: Success"))
		text = "the other side closed the connection";
	return tr_text_printable_new(text);
}

bool tr_ssh_fail_silent(const char *label, int timeout_ms, enum tr_error_code code,
			const struct tr_wait *wait, GError **error)
{
	return tr_wait_check(wait, error) &&
	       tr_fail(error, code, "%s did not answer within %s", label,
		       tr_duration_text((int64_t)timeout_ms * 1000000).s);
}
