/* SPDX-License-Identifier: MIT */
/* Routes on which the loop wants a lock, whose holder acts. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>

#include "planted.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;

static void let_holder_lock(struct delay *delay)
{
	helper_kick(delay->servers[0]);
	take(&delay->servers[0]->ready);
}

static void act_as_holder(struct helper *self)
{
	/* Once the loop has been told, it may go on to its next frame. */
	bool due = self->delay->due;

	sem_post(&self->ready);
	if (due)
		act(self->delay);
}

static void start_holder(struct delay *delay, const char *name, void (*run)(struct helper *),
			 bool process)
{
	delay->servers[0] = helper_start((struct helper){ name, delay->route->cpu, .run = run,
							  .process = process, .delay = delay });
}

static void hold_mutex(struct helper *self)
{
	pthread_mutex_lock(&mutex);
	act_as_holder(self);
	pthread_mutex_unlock(&mutex);
}

static void setup_mutex(struct delay *delay)
{
	start_holder(delay, "cache", hold_mutex, false);
}

static void setup_pi_mutex(struct delay *delay)
{
	pthread_mutexattr_t attributes;

	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
	pthread_mutex_init(&mutex, &attributes);
	start_holder(delay, "logger", hold_mutex, false);
}

static void want_mutex(struct delay *delay)
{
	let_holder_lock(delay);
	pthread_mutex_lock(&mutex);
	pthread_mutex_unlock(&mutex);
}

const struct route by_mutex = { LOOP_CPU, setup_mutex, want_mutex };
const struct route by_pi_mutex = { LOOP_CPU, setup_pi_mutex, want_mutex };

static void hold_rwlock(struct helper *self)
{
	pthread_rwlock_wrlock(&rwlock);
	act_as_holder(self);
	pthread_rwlock_unlock(&rwlock);
}

static void setup_rwlock(struct delay *delay)
{
	start_holder(delay, "indexer", hold_rwlock, false);
}

static void want_rwlock(struct delay *delay)
{
	let_holder_lock(delay);
	pthread_rwlock_rdlock(&rwlock);
	pthread_rwlock_unlock(&rwlock);
}

const struct route by_rwlock = { OTHER_CPU, setup_rwlock, want_rwlock };

/* flock() goes by the open file, so each side opens its own. */
static void open_twice(struct delay *delay)
{
	char path[32];

	delay->in = MUST(memfd_create("lock", 0));
	snprintf(path, sizeof(path), "/proc/self/fd/%d", delay->in);
	delay->out = MUST(open(path, O_RDWR));
}

static void hold_flock(struct helper *self)
{
	MUST(flock(self->delay->out, LOCK_EX));
	act_as_holder(self);
	MUST(flock(self->delay->out, LOCK_UN));
}

static void setup_flock(struct delay *delay)
{
	open_twice(delay);
	start_holder(delay, "updater", hold_flock, true);
}

static void want_flock(struct delay *delay)
{
	let_holder_lock(delay);
	MUST(flock(delay->in, LOCK_EX));
	MUST(flock(delay->in, LOCK_UN));
}

const struct route by_flock = { OTHER_CPU, setup_flock, want_flock };

static void hold_record_lock(struct helper *self)
{
	MUST(lockf(self->delay->out, F_LOCK, 0));
	act_as_holder(self);
	MUST(lockf(self->delay->out, F_ULOCK, 0));
}

static void setup_record_lock(struct delay *delay)
{
	open_twice(delay);
	start_holder(delay, "backup", hold_record_lock, true);
}

static void want_record_lock(struct delay *delay)
{
	let_holder_lock(delay);
	MUST(lockf(delay->in, F_LOCK, 0));
	MUST(lockf(delay->in, F_ULOCK, 0));
}

const struct route by_record_lock = { OTHER_CPU, setup_record_lock, want_record_lock };
