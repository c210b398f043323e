/* A mutex with a condition. It is pthreads', as ThreadSanitizer cannot see inside GLib's. */
#pragma once

#include "base/wait.h"

#include <pthread.h>

struct tr_lock {
	pthread_mutex_t mutex;
	pthread_cond_t changed;
};

void tr_lock_init(struct tr_lock *lock);
void tr_lock_clear(struct tr_lock *lock);

/* Holds the lock until the end of the scope. */
#define TR_LOCKED(lock)                                                            \
	__attribute__((cleanup(tr_lock_release), unused)) struct tr_lock *G_PASTE( \
		held_, __LINE__) = tr_lock_acquire(lock)
struct tr_lock *tr_lock_acquire(struct tr_lock *lock);
void tr_lock_release(struct tr_lock **lock);

/* With the lock held. May return early, so call it in a loop; fails once the wait is over. */
bool tr_lock_wait(struct tr_lock *lock, const struct tr_wait *wait, GError **error);
void tr_lock_wake(struct tr_lock *lock);
