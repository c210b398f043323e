/* marks COUNT PAUSE_US [FILE]: numbered trace markers, with a pause after every twentieth. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	const char *path = argc > 3 ? argv[3] : getenv("TRACEREC_MARKER");
	int fd = argc > 2 && path ? open(path, O_WRONLY) : -1;

	if (fd < 0)
		return 1;

	for (long i = 0; i < strtol(argv[1], NULL, 10); i++) {
		char text[200];

		/* A full buffer that discards refuses the write; the test counts what arrives. */
		if (write(fd, text, snprintf(text, sizeof(text), "mark %ld %0160d\n", i, 0)) < 0)
			continue;
		if (i % 20 == 19 && strtol(argv[2], NULL, 10))
			usleep(strtol(argv[2], NULL, 10));
	}
	return 0;
}
