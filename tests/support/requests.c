/*
 * Numbered requests over TCP, with a marker before each is sent and after each has arrived.
 *
 *	requests serve PORT [WORK_US]		answers one client after the other
 *	requests ask ADDRESS PORT COUNT PAUSE_US	each request is also a section "request"
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static int marker;

/* It fails while nothing records. */
static void mark(const char *format, int number)
{
	char text[64];

	(void)!write(marker, text, snprintf(text, sizeof(text), format, number));
}

static long cpu_time_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void answer(int client, long work_us)
{
	int number;

	while (recv(client, &number, sizeof(number), MSG_WAITALL) == sizeof(number)) {
		mark("received request %d", number);
		for (long until = cpu_time_us() + work_us; cpu_time_us() < until;)
			continue;
		mark("sent answer %d", number);
		send(client, &number, sizeof(number), MSG_NOSIGNAL);
	}
	close(client);
}

static int ask(int server, int count, int pause_us)
{
	for (int number = 0; number < count; number++) {
		mark("B|%d|request", getpid());
		mark("sent request %d", number);
		if (send(server, &number, sizeof(number), 0) < 0 ||
		    recv(server, &number, sizeof(number), MSG_WAITALL) != sizeof(number))
			return 1;
		mark("received answer %d", number);
		mark("E|%d", getpid());
		usleep(pause_us);
	}
	return 0;
}

int main(int argc, char **argv)
{
	struct sockaddr_in address = { .sin_family = AF_INET };
	int fd = socket(AF_INET, SOCK_STREAM, 0), on = 1;

	marker = open("/sys/kernel/tracing/trace_marker", O_WRONLY);
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
	if (argc == 6 && strcmp(argv[1], "ask") == 0) {
		address.sin_addr.s_addr = inet_addr(argv[2]);
		address.sin_port = htons(atoi(argv[3]));
		if (connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0)
			return ask(fd, atoi(argv[4]), atoi(argv[5]));
	} else if (argc >= 3 && strcmp(argv[1], "serve") == 0) {
		address.sin_port = htons(atoi(argv[2]));
		if (bind(fd, (struct sockaddr *)&address, sizeof(address)) == 0 &&
		    listen(fd, 4) == 0) {
			for (;;)
				answer(accept(fd, NULL, NULL), argc > 3 ? atol(argv[3]) : 0);
		}
	}
	perror("requests");
	return 1;
}
