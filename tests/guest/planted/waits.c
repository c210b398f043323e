/* SPDX-License-Identifier: MIT */
/* Actions that wait: for time, a signal, the network, the disk or a lock of the kernel. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/uio.h>

#include "planted.h"

#define HOST_PORT 2201
/* The disk takes 20 ms for each. */
#define REQUESTS (DELAY_MS / 20)
#define MEGABYTE (1 << 20)

static void run_sleeps(struct delay *delay)
{
	usleep(DELAY_MS * 1000);
}

const struct action sleeps = { "sleeping", .run = run_sleeps };

static void run_times_out(struct delay *delay)
{
	for (int i = 0; i < 4; i++)
		poll(NULL, 0, DELAY_MS / 4);
}

const struct action times_out = { "sleeping", .run = run_times_out };

static void stop_and_continue(struct helper *self)
{
	MUST(kill(self->delay->target, SIGSTOP));
	usleep(DELAY_MS * 1000);
	self->delay->done = true;
	MUST(kill(self->delay->target, SIGCONT));
}

static void setup_stop(struct delay *delay)
{
	delay->agents[0] =
		helper_start((struct helper){ "supervisor", delay->route->cpu, 90, .process = true,
					      .run = stop_and_continue, .delay = delay });
}

static void run_stop(struct delay *delay)
{
	delay->done = false;
	delay->target = getpid();
	helper_kick(delay->agents[0]);
	while (!delay->done)
		continue;
}

const struct action is_stopped = { "stopped", setup_stop, .run = run_stop };

static void setup_slack(struct delay *delay)
{
	delay->file = MUST(timerfd_create(CLOCK_MONOTONIC, 0));
}

/* Any timer's interrupt would end the sleep within its slack, unless another timer is ahead of it.
 */
static void allow_slack(struct delay *delay)
{
	int64_t ns = delay->release_ns + (DELAY_MS - 1) * MS;
	struct itimerspec ahead = { .it_value = { ns / (1000 * MS), ns % (1000 * MS) } };

	MUST(timerfd_settime(delay->file, TFD_TIMER_ABSTIME, &ahead, NULL));
	prctl(PR_SET_TIMERSLACK, (unsigned long)(DELAY_MS * MS));
}

static void end_slack(struct delay *delay)
{
	prctl(PR_SET_TIMERSLACK, 0);
}

const struct action wakes_late = { "late_timer", setup_slack, allow_slack, end_slack };

/* Whoever runs the scene connects from the host, and answers each message late. */
static void setup_host(struct delay *delay)
{
	struct sockaddr_in address = { AF_INET, htons(HOST_PORT) };
	int listener = MUST(socket(AF_INET, SOCK_STREAM, 0));

	MUST(setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)));
	MUST(bind(listener, (struct sockaddr *)&address, sizeof(address)));
	MUST(listen(listener, 1));
	if (!MUST(poll(&(struct pollfd){ listener, POLLIN }, 1, 20000)))
		errx(UNSUPPORTED, "nobody connected to port %d", HOST_PORT);
	delay->file = MUST(accept(listener, NULL, NULL));
	close(listener);
}

static void run_asks_host(struct delay *delay)
{
	blame(delay, "", 0);
	send_message(delay->file);
	receive_message(delay->file);
}

const struct action asks_host = { "network", setup_host, .run = run_asks_host };

static char block[PAGE] __attribute__((aligned(PAGE)));

static int open_disk(int flags)
{
	int fd = open(DISK, O_RDWR | flags);

	if (fd < 0)
		err(UNSUPPORTED, "cannot open " DISK);
	return fd;
}

static void blame_disk(struct delay *delay)
{
	blame(delay, "nullb0", 0);
}

static void setup_direct(struct delay *delay)
{
	delay->file = open_disk(O_DIRECT);
}

static void run_reads(struct delay *delay)
{
	blame_disk(delay);
	for (int i = 0; i < REQUESTS; i++)
		MUST(pread(delay->file, block, PAGE, i * MEGABYTE));
}

const struct action reads_disk = { "disk", setup_direct, .run = run_reads };

static void setup_buffered(struct delay *delay)
{
	delay->file = open_disk(0);
}

/* Far apart, so that they are not merged. */
static void dirty_pages(struct delay *delay)
{
	blame_disk(delay);
	for (int i = 0; i < REQUESTS; i++)
		MUST(pwrite(delay->file, block, PAGE, i * MEGABYTE));
}

static void run_syncs(struct delay *delay)
{
	dirty_pages(delay);
	MUST(fsync(delay->file));
}

const struct action syncs_disk = { "disk", setup_buffered, .run = run_syncs };

static aio_context_t aio;

static void setup_aio(struct delay *delay)
{
	setup_buffered(delay);
	MUST(syscall(SYS_io_setup, 1, &aio));
}

/* The kernel does an asynchronous fsync in a work item. */
static void run_aio(struct delay *delay)
{
	struct iocb request = { .aio_lio_opcode = IOCB_CMD_FSYNC, .aio_fildes = delay->file };
	struct io_event result;

	dirty_pages(delay);
	MUST(syscall(SYS_io_submit, aio, 1, &(struct iocb *){ &request }));
	MUST(syscall(SYS_io_getevents, aio, 1, 1, &result, NULL));
}

const struct action syncs_by_work_item = { "disk", setup_aio, .run = run_aio };

static void kick_agent(struct delay *delay)
{
	helper_kick(delay->agents[0]);
}

/* read() holds the mutex of the file's position while its buffer comes in from the disk. */
static void read_into_disk_pages(struct helper *self)
{
	size_t size = (REQUESTS + 1) * PAGE;
	char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE, self->in,
			   (100 + self->delay->turn) * MEGABYTE);

	MUST(madvise(pages, size, MADV_RANDOM));
	sleep_until(self->delay->release_ns - 15 * MS);
	MUST(read(self->delay->file, pages, size));
}

static void setup_file_position(struct delay *delay)
{
	delay->file = MUST(open("/proc/self/exe", O_RDONLY));
	delay->agents[0] =
		helper_start((struct helper){ "loader", OTHER_CPU, .in = open_disk(0),
					      .run = read_into_disk_pages, .delay = delay });
}

static void run_seek(struct delay *delay)
{
	blame_disk(delay);
	MUST(lseek(delay->file, 0, SEEK_SET));
}

const struct action meets_file_position_lock = { "disk", setup_file_position, kick_agent,
						 run_seek };

/* One long write holds the inode's semaphore throughout. */
static void write_much(struct helper *self)
{
	static char zeros[64 * 1024];
	struct iovec pieces[1024];

	for (size_t i = 0; i < COUNT(pieces); i++)
		pieces[i] = (struct iovec){ zeros, sizeof(zeros) };
	sleep_until(self->delay->release_ns - 15 * MS);
	MUST(pwritev(self->delay->file, pieces, COUNT(pieces),
		     self->delay->turn * COUNT(pieces) * sizeof(zeros)));
}

/* On the loop's CPU, since a waiter spins for as long as the holder runs on another. */
static void setup_inode(struct delay *delay)
{
	delay->file = MUST(memfd_create("data", 0));
	delay->agents[0] = helper_start(
		(struct helper){ "bulk", LOOP_CPU, .run = write_much, .delay = delay });
}

static void run_write(struct delay *delay)
{
	blame(delay, delay->agents[0]->name, delay->agents[0]->tid);
	MUST(pwrite(delay->file, block, 1, 0));
}

const struct action meets_inode_lock = { "computing", setup_inode, kick_agent, run_write };

static void read_forever(struct helper *self)
{
	for (;;)
		MUST(pread(self->in, block, PAGE, 0));
}

void start_disk_reader(void)
{
	helper_kick(helper_start((struct helper){ "scrubber", OTHER_CPU, .run = read_forever,
						  .in = open_disk(O_DIRECT) }));
}

static void sleep_unevenly(struct helper *self)
{
	for (int i = self->tid;; i++)
		usleep((30 + i * 137 % 300) * 1000);
}

/* They have the name of the pool's threads. */
void start_sleepers(void)
{
	for (int cpu = OTHER_CPU; cpu <= LOOP_CPU; cpu++)
		helper_kick(helper_start((struct helper){ "worker", cpu, .run = sleep_unevenly }));
}
