/*
 * pace COUNT PERIOD_MS SLOW_MS: a loop on a timer, whose work is the section "frame". After COUNT
 * turns, one takes SLOW_MS; the loop then goes on for ever.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define MS 1000000LL

static long long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 * MS + now.tv_nsec;
}

int main(int argc, char **argv)
{
	const char *path = getenv("TRACEREC_MARKER");
	int fd = argc > 3 && path ? open(path, O_WRONLY) : -1;
	long long due_ns = now_ns();

	if (fd < 0)
		return 1;

	prctl(PR_SET_NAME, "control");
	for (long turn = 0;; turn++) {
		long long end_ns;

		dprintf(fd, "B|%d|frame\n", getpid());
		end_ns = now_ns() + strtol(argv[3], NULL, 10) * MS;
		while (turn == strtol(argv[1], NULL, 10) && now_ns() < end_ns)
			continue;
		dprintf(fd, "E|%d\n", getpid());
		due_ns += strtol(argv[2], NULL, 10) * MS;
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
				&(struct timespec){ due_ns / (1000 * MS), due_ns % (1000 * MS) },
				NULL);
	}
}
