/* Makes the wall clock equal the time since boot, as on a board that has never been told the time.
 */
#include <stdio.h>
#include <sys/timex.h>
#include <time.h>

static long long read_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

int main(void)
{
	long long before, wall;

	/* Between two ticks, the coarse clocks differ by exactly the kernel's offset. */
	do {
		before = read_ns(CLOCK_MONOTONIC_COARSE);
		wall = read_ns(CLOCK_REALTIME_COARSE);
	} while (before != read_ns(CLOCK_MONOTONIC_COARSE));

	long long offset = wall - before;
	long long seconds = (offset + 999999999) / 1000000000;
	struct timex step = {
		.modes = ADJ_SETOFFSET | ADJ_NANO,
		.time = { .tv_sec = -seconds, .tv_usec = seconds * 1000000000 - offset },
	};

	if (adjtimex(&step) >= 0)
		return 0;
	perror("adjtimex");
	return 1;
}
