/*
 * spike ROUNDS MS: after ROUNDS quick sleeps that wrap the ring buffer, the thread "victim" is
 * woken while "hog" holds its CPU for MS.
 */
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

static sem_t bell;

static void become(const char *name, int priority)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(0, &cpus);
	prctl(PR_SET_NAME, name);
	sched_setaffinity(0, sizeof(cpus), &cpus);
	sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ priority });
}

static double now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static void *victim(void *unused)
{
	become("victim", 10);
	while (sem_wait(&bell) == 0)
		continue;
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t thread;
	double end;

	if (argc < 3)
		return 2;

	sem_init(&bell, 0, 0);
	pthread_create(&thread, NULL, victim, NULL);
	become("hog", 20);
	for (long i = strtol(argv[1], NULL, 10); i > 0; i--) {
		sem_post(&bell);
		usleep(100);
	}
	usleep(100000);

	sem_post(&bell);
	for (end = now_ms() + strtod(argv[2], NULL); now_ms() < end;)
		continue;
	pause();
	return 0;
}
