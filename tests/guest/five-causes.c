/* SPDX-License-Identifier: MIT */
/*
 * Makes five threads slow, one after another, each for a different reason:
 *
 *	busy		computes
 *	starved		loses its CPU to the real-time thread hog
 *	locked-out	wants a mutex that sleeper holds while it sleeps
 *	pipe-a		reads from pipe-b, which reads from pipe-c, which computes
 *	high		wants a mutex that low holds, while mid keeps low off the CPU
 */
#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define LONG_MS 400
#define SHORT_MS 5

struct role {
	const char *name;
	int priority; /* real-time, or 0 */
	void (*act)(void);
	pthread_t thread;
	pid_t tid;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t ready, go;

static int64_t now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000LL + now.tv_nsec / 1000;
}

/* In steps, so that a pause of the emulator does not count as work done. */
static void compute(int ms)
{
	while (ms--) {
		int64_t end_us = now_us() + 1000;

		while (now_us() < end_us)
			continue;
	}
}

static void *play(void *data)
{
	struct role *role = data;
	struct sched_param param = { .sched_priority = role->priority };

	role->tid = gettid();
	prctl(PR_SET_NAME, role->name);
	if (role->priority && sched_setscheduler(0, SCHED_FIFO, &param))
		err(1, "cannot make %s real-time", role->name);
	role->act();
	return NULL;
}

/* Each role but the last says when it is ready for the next. */
static void stage(struct role *roles, int count)
{
	for (int i = 0; i < count; i++) {
		if (pthread_create(&roles[i].thread, NULL, play, &roles[i]))
			errx(1, "cannot start %s", roles[i].name);
		if (i < count - 1)
			sem_wait(&ready);
	}
	for (int i = 0; i < count; i++)
		pthread_join(roles[i].thread, NULL);
	/* A joined thread is still exiting, and the next scene would keep it waiting. */
	for (int i = 0; i < count; i++) {
		do
			usleep(20000);
		while (tgkill(getpid(), roles[i].tid, 0) == 0);
	}
}

static void be_busy(void)
{
	compute(LONG_MS);
}

static void hog(void)
{
	sem_post(&ready);
	sem_wait(&go);
	compute(LONG_MS);
}

static void starve(void)
{
	sem_post(&go);
	compute(SHORT_MS);
}

static void sleep_with_lock(void)
{
	pthread_mutex_lock(&lock);
	sem_post(&ready);
	sem_wait(&go);
	usleep(LONG_MS * 1000);
	pthread_mutex_unlock(&lock);
}

static void work_with_lock(void)
{
	pthread_mutex_lock(&lock);
	sem_post(&ready);
	sem_wait(&go);
	compute(SHORT_MS);
	pthread_mutex_unlock(&lock);
}

static void want_lock(void)
{
	sem_post(&go);
	pthread_mutex_lock(&lock);
	pthread_mutex_unlock(&lock);
}

static void wake_both_and_want_lock(void)
{
	sem_post(&go);
	want_lock();
}

/* Without an input it computes first; without an output it is the end of the chain. */
static void relay(const char *name, int in, int out)
{
	char byte = 0;

	if (fork())
		return;
	prctl(PR_SET_NAME, name);
	if (in < 0)
		compute(LONG_MS);
	_exit((in >= 0 && read(in, &byte, 1) != 1) || (out >= 0 && write(out, &byte, 1) != 1));
}

static void chain_pipes(void)
{
	int to_a[2], to_b[2];

	if (pipe(to_a) || pipe(to_b))
		err(1, "cannot make a pipe");
	relay("pipe-a", to_a[0], -1);
	relay("pipe-b", to_b[0], to_a[1]);
	relay("pipe-c", -1, to_b[1]);
	while (wait(NULL) > 0)
		continue;
}

int main(void)
{
	cpu_set_t one_cpu;

	CPU_ZERO(&one_cpu);
	CPU_SET(sysconf(_SC_NPROCESSORS_ONLN) - 1, &one_cpu);
	if (sched_setaffinity(0, sizeof(one_cpu), &one_cpu))
		err(1, "cannot choose a CPU");
	sem_init(&ready, 0, 0);
	sem_init(&go, 0, 0);

	stage((struct role[]){ { "busy", .act = be_busy } }, 1);
	stage((struct role[]){ { "hog", 80, .act = hog }, { "starved", .act = starve } }, 2);
	stage((struct role[]){ { "sleeper", .act = sleep_with_lock },
			       { "locked-out", .act = want_lock } },
	      2);
	chain_pipes();
	stage((struct role[]){ { "low", 10, .act = work_with_lock },
			       { "mid", 20, .act = hog },
			       { "high", 30, .act = wake_both_and_want_lock } },
	      3);
	return 0;
}
