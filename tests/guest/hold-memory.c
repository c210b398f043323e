/*
 * hold-memory MIB: stands for an application that needs most of a board's memory. It takes all but
 * so much of what is available, says "holding", and waits.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define STEP_BYTES ((size_t)4 << 20)

static long available_kb(void)
{
	FILE *file = fopen("/proc/meminfo", "r");
	char line[128];
	long kb = 0;

	while (file && fgets(line, sizeof(line), file)) {
		if (strncmp(line, "MemAvailable:", strlen("MemAvailable:")) == 0)
			kb = strtol(line + strlen("MemAvailable:"), NULL, 10);
	}
	if (file)
		fclose(file);
	return kb;
}

int main(int argc, char **argv)
{
	long left_kb = argc > 1 ? strtol(argv[1], NULL, 10) * 1024 : 0;

	while (!left_kb || available_kb() > left_kb) {
		if (mmap(NULL, STEP_BYTES, PROT_READ | PROT_WRITE,
			 MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) == MAP_FAILED)
			return 1;
	}
	puts("holding");
	fflush(stdout);
	pause();
	return 0;
}
