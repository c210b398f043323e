#include "base/wait.h"

#include <errno.h>
#include <limits.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct tr_cancel {
	atomic_bool set;
	int fd;
};

tr_cancel *tr_cancel_new(void)
{
	tr_cancel *cancel = g_new0(tr_cancel, 1);

	/* Without a descriptor, tr_wait_poll() falls back to short slices. */
	cancel->fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	return cancel;
}

void tr_cancel_free(tr_cancel *cancel)
{
	if (cancel && cancel->fd >= 0)
		close(cancel->fd);
	g_free(cancel);
}

void tr_cancel_set(tr_cancel *cancel)
{
	int saved = errno;

	atomic_store(&cancel->set, true);
	eventfd_write(cancel->fd, 1);
	errno = saved;
}

bool tr_cancel_is_set(const tr_cancel *cancel)
{
	return cancel && atomic_load(&cancel->set);
}

int tr_cancel_get_fd(const tr_cancel *cancel)
{
	return cancel ? cancel->fd : -1;
}

struct tr_wait tr_wait_within(const struct tr_wait *outer, int64_t timeout_ms)
{
	struct tr_wait wait = outer ? *outer : (struct tr_wait){ 0 };
	int64_t deadline_us = g_get_monotonic_time() + timeout_ms * 1000;

	if (!wait.deadline_us || deadline_us < wait.deadline_us)
		wait.deadline_us = deadline_us;
	return wait;
}

bool tr_wait_check(const struct tr_wait *wait, GError **error)
{
	if (!wait)
		return true;
	if (tr_cancel_is_set(wait->cancel))
		return tr_fail(error, TR_ERROR_CANCELLED, "cancelled");
	if (wait->deadline_us && g_get_monotonic_time() >= wait->deadline_us)
		return tr_fail(error, TR_ERROR_TIMEOUT, "timed out");
	return true;
}

int tr_wait_timeout_ms(const struct tr_wait *wait, int limit_ms)
{
	int64_t left_ms;

	if (!wait || !wait->deadline_us)
		return limit_ms;

	left_ms = (wait->deadline_us - g_get_monotonic_time() + 999) / 1000;
	return (int)CLAMP(left_ms, 0, limit_ms < 0 ? INT_MAX : limit_ms);
}

int tr_wait_poll(const struct tr_wait *wait, struct pollfd *fds, size_t count, int limit_ms,
		 GError **error)
{
	struct tr_wait limit =
		limit_ms < 0 ? (struct tr_wait){ 0 } : tr_wait_within(NULL, limit_ms);
	g_autofree struct pollfd *all = g_new0(struct pollfd, count + 1);
	int cancel_fd = tr_cancel_get_fd(wait ? wait->cancel : NULL);
	int slice_ms = wait && wait->cancel && cancel_fd < 0 ? 100 : -1;

	all[count] = (struct pollfd){ .fd = cancel_fd, .events = POLLIN };
	while (tr_wait_check(wait, error)) {
		int timeout_ms = tr_wait_timeout_ms(wait, tr_wait_timeout_ms(&limit, slice_ms));
		int ready = 0;

		for (size_t i = 0; i < count; i++)
			all[i] = (struct pollfd){ .fd = fds[i].fd, .events = fds[i].events };
		if (poll(all, count + 1, timeout_ms) < 0 && errno != EINTR) {
			tr_fail_errno(error, TR_ERROR_FAILED, "cannot wait");
			return -1;
		}
		for (size_t i = 0; i < count; i++) {
			fds[i].revents = all[i].revents;
			ready += all[i].revents != 0;
		}
		if (ready || !tr_wait_check(&limit, NULL))
			return ready;
	}
	return -1;
}

bool tr_wait_sleep(const struct tr_wait *wait, int ms, GError **error)
{
	return tr_wait_poll(wait, NULL, 0, ms, error) == 0;
}
