/* SPDX-License-Identifier: MIT */
/*
 * Periodic loops of each kind, which log their own cycles and write no markers.
 *
 *   periodic control   one loop, delayed by a hog, a held lock and an overrun of its own
 *   periodic kinds     a thread for each way to keep a period, and two that keep none
 *
 * Each line of the output is: thread, cycle, and the times of its release, start and end.
 */
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

#define MS 1000000LL
#define PERIOD (40 * MS)
#define CYCLES 60
#define LOCK_CYCLE 10
#define HOG_CYCLE 25
#define OVERRUN_CYCLE 40

struct loop {
	const char *name;
	void (*run)(struct loop *loop);
	pthread_t thread;
	int count;
	struct {
		long long release, start, end;
	} cycles[CYCLES];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t hog_go, holder_go;

static void check(int ok, const char *what)
{
	if (!ok) {
		perror(what);
		exit(1);
	}
}

static long long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000 * MS + time.tv_nsec;
}

static struct timespec spec(long long ns)
{
	return (struct timespec){ ns / (1000 * MS), ns % (1000 * MS) };
}

static void sleep_until(long long ns)
{
	struct timespec time = spec(ns);

	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
}

static void compute(long long ns)
{
	for (long long end = now() + ns; now() < end;)
		;
}

static void become(int priority, int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	check(!sched_setaffinity(0, sizeof(set), &set), "sched_setaffinity");
	check(!sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ priority }), "SCHED_FIFO");
}

/* One cycle, which takes two and a half periods at `overrun`. Returns when it ended. */
static long long work(struct loop *loop, long long release, int overrun)
{
	int cycle = loop->count++;

	loop->cycles[cycle].release = release;
	loop->cycles[cycle].start = now();
	pthread_mutex_lock(&lock);
	pthread_mutex_unlock(&lock);
	compute(cycle == overrun ? PERIOD * 5 / 2 : MS);
	return loop->cycles[cycle].end = now();
}

static void control(struct loop *loop)
{
	become(50, 1);
	for (long long next = now() + PERIOD; loop->count < CYCLES;) {
		long long end;

		sleep_until(next);
		if (loop->count == LOCK_CYCLE - 1)
			sem_post(&holder_go);
		if (loop->count == HOG_CYCLE - 1)
			sem_post(&hog_go);
		end = work(loop, next, OVERRUN_CYCLE);
		do
			next += PERIOD;
		while (next < end);
	}
}

static void hog(struct loop *loop)
{
	become(70, 1);
	sem_wait(&hog_go);
	usleep(PERIOD / 2 / 1000);
	compute(2 * PERIOD);
}

static void holder(struct loop *loop)
{
	become(10, 0);
	sem_wait(&holder_go);
	usleep(PERIOD / 2 / 1000);
	pthread_mutex_lock(&lock);
	usleep(2 * PERIOD / 1000);
	pthread_mutex_unlock(&lock);
}

/* It leaves no release out, so after its overrun it sleeps until times that have passed. */
static void catch_up(struct loop *loop)
{
	become(40, 1);
	for (long long next = now() + PERIOD; loop->count < CYCLES; next += PERIOD) {
		sleep_until(next);
		work(loop, next, 10);
	}
}

static void relative(struct loop *loop)
{
	become(60, 0);
	while (loop->count < CYCLES) {
		long long due = now() + PERIOD;

		usleep(PERIOD / 1000);
		work(loop, due, -1);
	}
}

static void poll_timeout(struct loop *loop)
{
	become(61, 0);
	while (loop->count < CYCLES) {
		long long due = now() + PERIOD;

		poll(NULL, 0, PERIOD / MS);
		work(loop, due, -1);
	}
}

static void timerfd(struct loop *loop)
{
	struct itimerspec every = { spec(PERIOD), spec(PERIOD) };
	int fd = timerfd_create(CLOCK_MONOTONIC, 0);
	long long release;
	uint64_t expiries;

	become(41, 1);
	release = now();
	check(!timerfd_settime(fd, 0, &every, NULL), "timerfd_settime");
	while (loop->count < CYCLES && read(fd, &expiries, sizeof(expiries)) > 0)
		work(loop, release += (long long)expiries * PERIOD, 30);
	close(fd);
}

static void posix_timer(struct loop *loop)
{
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGUSR1 };
	struct itimerspec every = { spec(PERIOD), spec(PERIOD) };
	long long release;
	timer_t timer;
	sigset_t set;
	int signal;

	become(62, 0);
	sigemptyset(&set);
	sigaddset(&set, SIGUSR1);
	pthread_sigmask(SIG_BLOCK, &set, NULL);
	event._sigev_un._tid = gettid();
	release = now();
	check(!timer_create(CLOCK_MONOTONIC, &event, &timer) &&
		      !timer_settime(timer, 0, &every, NULL),
	      "timer_settime");
	while (loop->count < CYCLES && !sigwait(&set, &signal))
		work(loop, release += (1 + timer_getoverrun(timer)) * PERIOD, -1);
	timer_delete(timer);
}

static void deadline(struct loop *loop)
{
	struct {
		uint32_t size, policy;
		uint64_t flags;
		uint32_t nice, priority;
		uint64_t runtime, deadline, period;
	} attr = { sizeof(attr), SCHED_DEADLINE, 0, 0, 0, PERIOD / 2, PERIOD, PERIOD };

	check(!syscall(SYS_sched_setattr, 0, &attr, 0), "SCHED_DEADLINE");
	while (loop->count < CYCLES) {
		sched_yield();
		work(loop, now(), -1);
	}
}

static void random_sleeps(struct loop *loop)
{
	for (unsigned int seed = 1; loop->count < CYCLES; work(loop, now(), -1))
		usleep(25000 + rand_r(&seed) % 30000);
}

/* Its times lie on a grid, but it has no reason to leave any out. */
static void random_ticks(struct loop *loop)
{
	long long next = now();

	for (unsigned int seed = 2; loop->count < CYCLES; work(loop, next, -1))
		sleep_until(next += (1 + rand_r(&seed) % 3) * 20 * MS);
}

static void *start(void *data)
{
	struct loop *loop = data;

	pthread_setname_np(pthread_self(), loop->name);
	loop->run(loop);
	return NULL;
}

int main(int argc, char **argv)
{
	static struct loop planted[] = { { "hog", .run = hog },
					 { "holder", .run = holder },
					 { "control", .run = control },
					 { 0 } };
	static struct loop kinds[] = { { "catch-up", .run = catch_up },
				       { "relative", .run = relative },
				       { "poll", .run = poll_timeout },
				       { "timerfd", .run = timerfd },
				       { "posix-timer", .run = posix_timer },
				       { "deadline", .run = deadline },
				       { "random-sleeps", .run = random_sleeps },
				       { "random-ticks", .run = random_ticks },
				       { 0 } };
	struct loop *loops = argc > 1 && !strcmp(argv[1], "kinds") ? kinds : planted;

	sem_init(&hog_go, 0, 0);
	sem_init(&holder_go, 0, 0);
	for (struct loop *loop = loops; loop->name; loop++)
		check(!pthread_create(&loop->thread, NULL, start, loop), "pthread_create");
	for (struct loop *loop = loops; loop->name; loop++)
		pthread_join(loop->thread, NULL);
	for (struct loop *loop = loops; loop->name; loop++) {
		for (int i = 0; i < loop->count; i++)
			printf("%s %d %lld %lld %lld\n", loop->name, i, loop->cycles[i].release,
			       loop->cycles[i].start, loop->cycles[i].end);
	}
	return 0;
}
