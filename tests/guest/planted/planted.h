/* SPDX-License-Identifier: MIT */
/*
 * A scene is a loop of frames or cycles, of which a few are made slow. Each delay in it has a
 * route, by which the loop waits for some thread, and an action, which that thread then takes its
 * time over.
 */
#pragma once

#include <err.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <unistd.h>

/* The tables leave out what a row does not need. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

#define MS 1000000LL
#define DELAY_MS 200
#define SLOW_CASES 3
#define PAGE 4096
#define DISK "/dev/nullb0"

#define OTHER_CPU 0
#define LOOP_CPU 1
#define LOOP_PRIORITY 30

/* The exit status for a scene that this board cannot show. */
#define UNSUPPORTED 77

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define MUST(call) must((call), #call)

struct delay;

/* A thread or process that runs its function once for each kick. */
struct helper {
	const char *name;
	int cpu;
	int priority; /* real-time, or 0 */
	bool process;
	void (*run)(struct helper *self);
	struct delay *delay;
	int in, out;

	pid_t tid;
	sem_t kicked, ready;
};

/* It is taken in every frame, so that the slow ones differ only in the action. */
struct route {
	int cpu; /* of the thread that acts */
	void (*setup)(struct delay *delay);
	void (*call)(struct delay *delay);
};

struct action {
	const char *cause;
	void (*setup)(struct delay *delay);
	/* Called by the loop before it sleeps, for a delay that begins before the release. */
	void (*before)(struct delay *delay);
	void (*run)(struct delay *delay);
};

/* In memory that all of a scene's processes share. */
struct delay {
	const struct route *route;
	const struct action *action;
	bool due;
	int turn; /* how many cases were slow before this one */
	int64_t release_ns;

	struct helper *servers[SLOW_CASES], *agents[SLOW_CASES];
	int in, out, file;
	pid_t target;
	volatile bool done;

	char culprit[32];
	pid_t culprit_tid; /* 0 for a device or an interrupt */
};

enum scene_flags {
	FRAMES = 0,	 /* marked as sections */
	CYCLES = 1 << 0, /* not marked */
	REALTIME = 1 << 1,
	NESTED = 1 << 2, /* each frame has sections within it */
	UNEVEN = 1 << 3, /* the usual work varies by half */
};

struct scene {
	const char *name;
	enum scene_flags flags;
	struct {
		const struct route *route;
		const struct action *action;
	} delays[2];
	void (*start_decoy)(void);
};

extern const struct scene scenes[];

/* helpers.c */
long must(long result, const char *call);
void *shared_new(size_t size);
int64_t now_ns(void);
void sleep_until(int64_t ns);
void compute(int ms);
void become(const char *name, int cpu, int priority);
void set_priority(int priority);
void take(sem_t *semaphore);
void send_message(int fd);
void receive_message(int fd);
struct helper *helper_start(struct helper settings);
void helper_kick(struct helper *helper);
void act(struct delay *delay);
void blame(struct delay *delay, const char *name, pid_t tid);
void blame_self(struct delay *delay);

/* settings.c: what a scene changes on the board, and the first process puts back. */
void settings_init(void);
void settings_restore(void);
void group_create(void);
void group_join(void);
void group_set(const char *file, const char *value);
long long group_get(const char *file);
void limit_realtime(const char *period_us, const char *runtime_us);

/* locks.c */
extern const struct route by_mutex, by_pi_mutex, by_rwlock, by_flock, by_record_lock;

/* messages.c */
extern const struct route itself, by_pipe, by_chain, by_pool, by_tcp, by_udp, by_unix_socket,
	by_eventfd, by_terminal, by_signal, by_child, by_grandchild;

/* cpu.c */
extern const struct action computes, meets_hog, meets_middle_hog, meets_rising_hog, meets_hogs,
	wakes_under_hog, flushes_under_hog, meets_interrupts, exceeds_quota, exceeds_runtime,
	exceeds_realtime_share;
void start_busy_neighbour(void);
void start_busy_background(void);

/* waits.c */
extern const struct action sleeps, times_out, is_stopped, wakes_late, asks_host, reads_disk,
	syncs_disk, syncs_by_work_item, meets_file_position_lock, meets_inode_lock;
void start_disk_reader(void);
void start_sleepers(void);

/* memory.c */
extern const struct action touches_pages, hits_memory_limit, reclaims;
