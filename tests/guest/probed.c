/* SPDX-License-Identifier: MIT */
/*
 * A program to probe, which counts its own calls and prints "NAME COUNT" for each function. With
 * -DLIBRARY this is its shared library, and with -DWITH_LIBRARY it calls that.
 *
 *	probed calls | deep | sorts | faults
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define PROBED __attribute__((noipa)) /* NOLINT(clang-diagnostic-unknown-attributes) */
#define COUNT(counter) __atomic_fetch_add(&(counter), 1, __ATOMIC_RELAXED)

#ifdef LIBRARY
int library_calls;

PROBED int in_library(int value)
{
	COUNT(library_calls);
	return value + 1;
}
#else
extern int library_calls;
int in_library(int value);

static int decodes, priorities, descents, comparisons, naps, choices;

static PROBED int decode(int size, const char *name)
{
	COUNT(decodes);
	if (size % 3 == 0)
		return -size;
	return size + (int)strlen(name);
}

static PROBED int nap(void)
{
	COUNT(naps);
	return usleep(20000) + 1;
}

/* It has a switch, constants among its code, a call that never returns, and a return in the middle.
 */
static PROBED int choose(int value)
{
	COUNT(choices);
	switch (value % 7) {
	case 0:
		return 0x012fff1e + value;
	case 1:
		return getpid() + 1;
	case 2:
		return (int)(value * 1.37);
	case 3:
		return getuid() * 3;
	case 4:
		return value;
	case 5:
		return -getgid();
	case 6:
		return 9;
	}
	abort();
}

/* It ends in a jump. */
static PROBED int hand_on(int value)
{
	return choose(value + 1);
}

static void *work(void *rounds)
{
	for (int i = 0; i < *(int *)rounds; i++) {
		decode(i, "picture");
		if (i % 2 && getpriority(PRIO_PROCESS, 0) < 100)
			COUNT(priorities);
#ifdef WITH_LIBRARY
		if (i % 3)
			in_library(i);
#endif
	}
	return NULL;
}

static void calls(void)
{
	int rounds = 40 + getpid() % 17;
	pthread_t threads[3];

	for (int i = 0; i < 3; i++)
		pthread_create(&threads[i], NULL, work, &rounds);
	for (int i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);
	for (int i = 0; i < 3; i++)
		nap();
	printf("decode %d\ngetpriority %d\nnap %d\n", decodes, priorities, naps);
#ifdef WITH_LIBRARY
	printf("in_library %d\n", library_calls);
#endif
}

static PROBED int descend(int levels)
{
	int below;

	COUNT(descents);
	below = levels ? descend(levels - 1) : 0;
	__asm__ volatile("" : "+r"(below));
	return below + 1;
}

/* The C library calls this, and on 32-bit ARM that is Thumb code. */
static PROBED int compare(const void *a, const void *b)
{
	COUNT(comparisons);
	return *(const int *)a - *(const int *)b;
}

static void sorts(void)
{
	int values[32];

	for (int i = 0; i < 32; i++)
		values[i] = i * 7 % 32;
	qsort(values, 32, sizeof(*values), compare);
	for (int i = 0; i < 14; i++)
		hand_on(values[i]);
	printf("compare %d\nchoose %d\n", comparisons, choices);
}

static void faults(void)
{
	long page = sysconf(_SC_PAGESIZE);
	volatile char *memory =
		mmap(NULL, 200 * page, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	for (int i = 0; i < 200; i++)
		memory[i * page] = 1;
	printf("first %lu\nend %lu\n", (unsigned long)memory, (unsigned long)(memory + 200 * page));
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";

	if (!strcmp(mode, "calls"))
		calls();
	if (!strcmp(mode, "sorts"))
		sorts();
	if (!strcmp(mode, "faults"))
		faults();
	if (!strcmp(mode, "deep"))
		descend(99);
	if (descents)
		printf("descend %d\n", descents);
	return 0;
}
#endif
