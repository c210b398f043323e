/* Deadlines and cancellation. Whatever can block takes a tr_wait; NULL waits for ever. */
#pragma once

#include "base/error.h"

#include <poll.h>
#include <stdint.h>

/* A latch that any thread, or a signal handler, can set. NULL is never set. */
typedef struct tr_cancel tr_cancel;

tr_cancel *tr_cancel_new(void);
void tr_cancel_free(tr_cancel *cancel);
void tr_cancel_set(tr_cancel *cancel);
bool tr_cancel_is_set(const tr_cancel *cancel);
/* Readable once set; -1 for NULL, which poll() passes over. */
int tr_cancel_get_fd(const tr_cancel *cancel);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_cancel, tr_cancel_free)

struct tr_wait {
	int64_t deadline_us; /* on g_get_monotonic_time(); 0 for none */
	tr_cancel *cancel;
	/* Is told how a long pass over a trace goes; may be NULL. */
	const struct tr_observer *observer;
};

/* The outer wait, ending no later than timeout_ms from now. */
struct tr_wait tr_wait_within(const struct tr_wait *outer, int64_t timeout_ms);

/* Fails with TR_ERROR_CANCELLED or TR_ERROR_TIMEOUT once the wait is over. */
bool tr_wait_check(const struct tr_wait *wait, GError **error) TR_MUST_CHECK;

/* A timeout for poll(): the time left, at most limit_ms. A limit of -1 is none. */
int tr_wait_timeout_ms(const struct tr_wait *wait, int limit_ms);

/* poll() that also ends with the wait. Returns the number ready, 0 at limit_ms, -1 on error. */
int tr_wait_poll(const struct tr_wait *wait, struct pollfd *fds, size_t count, int limit_ms,
		 GError **error) TR_MUST_CHECK;

bool tr_wait_sleep(const struct tr_wait *wait, int ms, GError **error) TR_MUST_CHECK;
