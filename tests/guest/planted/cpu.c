/* SPDX-License-Identifier: MIT */
/* Actions that use a CPU or are kept from one, and busy threads that delay nobody. */
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/utsname.h>

#include "planted.h"

#define HOG_PRIORITY 60
#define MIDDLE_PRIORITY 20

static void run_computes(struct delay *delay)
{
	compute(DELAY_MS);
}

const struct action computes = { "computing", .run = run_computes };

static void hog(struct helper *self)
{
	compute(DELAY_MS);
	self->delay->done = true;
}

static void start_hog(struct delay *delay, int index, const char *name, int cpu, int priority,
		      void (*run)(struct helper *))
{
	delay->agents[index] = helper_start((struct helper){ name, cpu, priority, .process = true,
							     .run = run, .delay = delay });
}

static struct helper *blame_hog(struct delay *delay)
{
	struct helper *hog = delay->agents[delay->agents[1] ? delay->turn : 0];

	blame(delay, hog->name, hog->tid);
	return hog;
}

/* The thread stays runnable until the hog has had its turn. */
static void run_under_hog(struct delay *delay)
{
	delay->done = false;
	helper_kick(blame_hog(delay));
	while (!delay->done)
		sched_yield();
}

static void setup_hog(struct delay *delay)
{
	start_hog(delay, 0, "encoder", delay->route->cpu, HOG_PRIORITY, hog);
}

const struct action meets_hog = { "preempted", setup_hog, .run = run_under_hog };

static void setup_middle_hog(struct delay *delay)
{
	start_hog(delay, 0, "telemetry", delay->route->cpu, MIDDLE_PRIORITY, hog);
}

const struct action meets_middle_hog = { "preempted", setup_middle_hog, .run = run_under_hog };

static void rise_and_hog(struct helper *self)
{
	set_priority(HOG_PRIORITY);
	hog(self);
	set_priority(0);
}

static void setup_rising_hog(struct delay *delay)
{
	start_hog(delay, 0, "scanner", delay->route->cpu, 0, rise_and_hog);
}

const struct action meets_rising_hog = { "preempted", setup_rising_hog, .run = run_under_hog };

static void setup_hogs(struct delay *delay)
{
	for (int i = 0; i < SLOW_CASES; i++)
		start_hog(delay, i, "stream", delay->route->cpu, HOG_PRIORITY, hog);
}

const struct action meets_hogs = { "preempted", setup_hogs, .run = run_under_hog };

static void hog_over_release(struct helper *self)
{
	sleep_until(self->delay->release_ns - 10 * MS);
	hog(self);
}

static void setup_early_hog(struct delay *delay)
{
	start_hog(delay, 0, "radio", LOOP_CPU, HOG_PRIORITY, hog_over_release);
}

static void kick_hog(struct delay *delay)
{
	helper_kick(delay->agents[0]);
}

static void only_blame_hog(struct delay *delay)
{
	blame_hog(delay);
}

const struct action wakes_under_hog = { "preempted", setup_early_hog, kick_hog, only_blame_hog };

static void announce_and_hog(struct helper *self)
{
	sem_post(&self->ready);
	hog(self);
}

static void setup_flush(struct delay *delay)
{
	delay->file = MUST(open("/proc/sys/vm/stat_refresh", O_WRONLY));
	start_hog(delay, 0, "poller", OTHER_CPU, HOG_PRIORITY, announce_and_hog);
}

/* The write waits for a work item on every CPU, and the hog has one of them. */
static void run_flush(struct delay *delay)
{
	helper_kick(blame_hog(delay));
	take(&delay->agents[0]->ready);
	MUST(pwrite(delay->file, "1", 1, 0));
}

const struct action flushes_under_hog = { "preempted", setup_flush, .run = run_flush };

/* A timer tells each of its watchers from its interrupt, so many watchers make that long. */
static void setup_interrupts(struct delay *delay)
{
	int copies[70];

	delay->file = MUST(timerfd_create(CLOCK_MONOTONIC, 0));
	for (size_t i = 0; i < COUNT(copies); i++)
		copies[i] = MUST(dup(delay->file));
	for (size_t round = 0; round < COUNT(copies); round++) {
		int watcher = MUST(epoll_create1(0));

		for (size_t i = 0; i < COUNT(copies); i++) {
			MUST(epoll_ctl(watcher, EPOLL_CTL_ADD, copies[i],
				       &(struct epoll_event){ EPOLLIN }));
		}
	}
}

static void run_interrupts(struct delay *delay)
{
	struct itimerspec at_once = { .it_value.tv_nsec = 1000 }, left;
	int64_t end_ns = now_ns() + DELAY_MS * MS;

	blame(delay, "arch_timer", 0);
	while (now_ns() < end_ns) {
		MUST(timerfd_settime(delay->file, 0, &at_once, NULL));
		do
			MUST(timerfd_gettime(delay->file, &left));
		while (left.it_value.tv_nsec);
		/* Setting it again too soon would cancel an interrupt that is on its way. */
		for (int64_t sure_ns = now_ns() + MS / 5; now_ns() < sure_ns;)
			continue;
	}
}

const struct action meets_interrupts = { "interrupts", setup_interrupts, .run = run_interrupts };

static void stay_busy(int ms)
{
	for (int64_t end_ns = now_ns() + ms * MS; now_ns() < end_ns;)
		compute(1);
}

static void setup_quota(struct delay *delay)
{
	group_create();
	group_join();
}

static void run_quota(struct delay *delay)
{
	group_set("cpu.max", "8000 100000");
	stay_busy(DELAY_MS);
	group_set("cpu.max", "max");
}

const struct action exceeds_quota = { "throttled", setup_quota, .run = run_quota };

/* C libraries lack struct sched_attr, or disagree with the kernel's headers about it. */
struct deadline_settings {
	uint32_t size, policy;
	uint64_t flags;
	int32_t nice;
	uint32_t priority;
	uint64_t runtime_ns, deadline_ns, period_ns;
};

static void run_runtime(struct delay *delay)
{
	struct deadline_settings settings = { sizeof(settings), SCHED_DEADLINE,
					      .runtime_ns = 8 * MS, .deadline_ns = 100 * MS };
	cpu_set_t before, all;

	/* SCHED_DEADLINE refuses a thread that is bound to one CPU. */
	MUST(sched_getaffinity(0, sizeof(before), &before));
	CPU_ZERO(&all);
	for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_ONLN); cpu++)
		CPU_SET(cpu, &all);
	MUST(sched_setaffinity(0, sizeof(all), &all));
	MUST(syscall(SYS_sched_setattr, 0, &settings, 0));
	stay_busy(DELAY_MS);
	set_priority(0);
	MUST(sched_setaffinity(0, sizeof(before), &before));
}

const struct action exceeds_runtime = { "throttled", .run = run_runtime };

static void setup_realtime_share(struct delay *delay)
{
	struct utsname system;
	int major, minor;

	uname(&system);
	if (sscanf(system.release, "%d.%d", &major, &minor) != 2 || major * 100 + minor >= 612)
		errx(UNSUPPORTED, "since Linux 6.12, real-time threads are not throttled");
	limit_realtime("200000", "40000");
}

static void run_realtime_share(struct delay *delay)
{
	set_priority(LOOP_PRIORITY);
	stay_busy(DELAY_MS);
	set_priority(0);
}

const struct action exceeds_realtime_share = { "throttled", setup_realtime_share,
					       .run = run_realtime_share };

static void spin(struct helper *self)
{
	for (;;)
		compute(1000);
}

void start_busy_neighbour(void)
{
	helper_kick(helper_start((struct helper){ "miner", OTHER_CPU, .run = spin }));
}

/* It shares the loop's CPU, so the loop must be real-time. */
void start_busy_background(void)
{
	helper_kick(helper_start((struct helper){ "compress", LOOP_CPU, .run = spin }));
}
