/* SPDX-License-Identifier: MIT */
/* Time, threads and processes, for all scenes. */
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>

#include "planted.h"

long must(long result, const char *call)
{
	if (result < 0)
		err(1, "%s", call);
	return result;
}

void *shared_new(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

	if (memory == MAP_FAILED)
		err(1, "cannot map %zu bytes", size);
	return memory;
}

int64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 * MS + now.tv_nsec;
}

void sleep_until(int64_t ns)
{
	struct timespec due = { ns / (1000 * MS), ns % (1000 * MS) };

	while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL) == EINTR)
		continue;
}

/* In steps, so that time off the CPU does not count as work done. */
void compute(int ms)
{
	while (ms--) {
		int64_t end_ns = now_ns() + MS;

		/* Without a vDSO, as on 32-bit boards, reading the clock is a system call. */
		while (now_ns() < end_ns) {
			for (volatile int i = 0; i < 2000; i++)
				continue;
		}
	}
}

void set_priority(int priority)
{
	struct sched_param param = { .sched_priority = priority };

	MUST(sched_setscheduler(0, priority ? SCHED_FIFO : SCHED_OTHER, &param));
}

void become(const char *name, int cpu, int priority)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	prctl(PR_SET_NAME, name);
	MUST(sched_setaffinity(0, sizeof(cpus), &cpus));
	set_priority(priority);
}

void take(sem_t *semaphore)
{
	while (sem_wait(semaphore))
		continue;
}

/* Eight bytes, which is what an eventfd takes. The newline ends a terminal's line. */
void send_message(int fd)
{
	MUST(write(fd, "1234567\n", 8));
}

void receive_message(int fd)
{
	char message[8];

	/* The other end has gone, so the scene is over. */
	if (read(fd, message, sizeof(message)) <= 0)
		_exit(0);
}

static void *serve(void *data)
{
	struct helper *self = data;

	self->tid = gettid();
	become(self->name, self->cpu, self->priority);
	sem_post(&self->ready);
	for (;;) {
		take(&self->kicked);
		self->run(self);
	}
	return NULL;
}

struct helper *helper_start(struct helper settings)
{
	struct helper *helper = shared_new(sizeof(*helper));
	pthread_t thread;

	*helper = settings;
	sem_init(&helper->kicked, true, 0);
	sem_init(&helper->ready, true, 0);
	if (!helper->process) {
		if (pthread_create(&thread, NULL, serve, helper))
			errx(1, "cannot start %s", helper->name);
	} else if (!MUST(fork())) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		serve(helper);
	}
	take(&helper->ready);
	return helper;
}

void helper_kick(struct helper *helper)
{
	sem_post(&helper->kicked);
}

/* The thread that acts is the culprit, unless its action blames another. */
void act(struct delay *delay)
{
	if (!delay->due)
		return;
	blame_self(delay);
	delay->action->run(delay);
}

void blame(struct delay *delay, const char *name, pid_t tid)
{
	snprintf(delay->culprit, sizeof(delay->culprit), "%s", name);
	delay->culprit_tid = tid;
}

void blame_self(struct delay *delay)
{
	prctl(PR_GET_NAME, delay->culprit);
	delay->culprit_tid = gettid();
}
