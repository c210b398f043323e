/*
 * kernel-waits PAGES: takes a page fault on each of so many pages, in a thread called "faulter".
 * Then two threads read through one descriptor, slowly, and so wait for each other.
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#define PAGE 4096
#define READS 10

static int file;

static void *fault(void *count)
{
	size_t size = (size_t)count * PAGE;
	volatile char *pages =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	prctl(PR_SET_NAME, "faulter");
	madvise((void *)pages, size, MADV_NOHUGEPAGE);
	for (size_t at = 0; at < size; at += PAGE)
		pages[at] = 1;
	return NULL;
}

/* read() holds the mutex of the file's position while its buffer comes in from the disk. */
static void *read_into(void *pages)
{
	for (int i = 0; i < READS; i++) {
		if (read(file, (char *)pages + i * PAGE, 1) != 1)
			exit(1);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	char *disk = mmap(NULL, 2 * READS * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE,
			  open("/dev/nullb0", O_RDONLY), 0);
	pthread_t thread;

	file = open("/proc/self/exe", O_RDONLY);
	if (argc != 2 || disk == MAP_FAILED || madvise(disk, 2 * READS * PAGE, MADV_RANDOM))
		return 2;
	pthread_create(&thread, NULL, fault, (void *)atol(argv[1]));
	pthread_join(thread, NULL);
	pthread_create(&thread, NULL, read_into, disk);
	read_into(disk + READS * PAGE);
	return pthread_join(thread, NULL);
}
