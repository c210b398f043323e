#include "base/lock.h"

/* How soon a waiter notices that it has been cancelled. */
#define CANCEL_CHECK_MS 50

void tr_lock_init(struct tr_lock *lock)
{
	pthread_condattr_t attributes;

	pthread_condattr_init(&attributes);
	pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
	pthread_cond_init(&lock->changed, &attributes);
	pthread_condattr_destroy(&attributes);
	pthread_mutex_init(&lock->mutex, NULL);
}

void tr_lock_clear(struct tr_lock *lock)
{
	pthread_cond_destroy(&lock->changed);
	pthread_mutex_destroy(&lock->mutex);
}

struct tr_lock *tr_lock_acquire(struct tr_lock *lock)
{
	pthread_mutex_lock(&lock->mutex);
	return lock;
}

void tr_lock_release(struct tr_lock **lock)
{
	pthread_mutex_unlock(&(*lock)->mutex);
}

bool tr_lock_wait(struct tr_lock *lock, const struct tr_wait *wait, GError **error)
{
	int64_t timeout_ms = tr_wait_timeout_ms(wait, wait && wait->cancel ? CANCEL_CHECK_MS : -1);
	int64_t until_us = g_get_monotonic_time() + timeout_ms * 1000;
	struct timespec until = { until_us / G_USEC_PER_SEC, until_us % G_USEC_PER_SEC * 1000 };

	if (!tr_wait_check(wait, error))
		return false;

	if (timeout_ms < 0)
		pthread_cond_wait(&lock->changed, &lock->mutex);
	else
		pthread_cond_timedwait(&lock->changed, &lock->mutex, &until);
	return true;
}

void tr_lock_wake(struct tr_lock *lock)
{
	pthread_cond_broadcast(&lock->changed);
}
