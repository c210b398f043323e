/* SPDX-License-Identifier: MIT */
/* Routes on which the loop waits for an answer from whoever acts. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <termios.h>

#include "planted.h"

const struct route itself = { LOOP_CPU, NULL, act };

static void answer(struct helper *self)
{
	for (;;) {
		receive_message(self->in);
		act(self->delay);
		send_message(self->out);
	}
}

static void start_server(struct delay *delay, const char *name, int in, int out)
{
	helper_kick(helper_start((struct helper){ name, delay->route->cpu, .process = true,
						  .run = answer, .delay = delay, .in = in,
						  .out = out }));
}

static void ask(struct delay *delay)
{
	send_message(delay->out);
	receive_message(delay->in);
}

static void ask_and_poll(struct delay *delay)
{
	send_message(delay->out);
	MUST(poll(&(struct pollfd){ delay->in, POLLIN }, 1, 10000));
	receive_message(delay->in);
}

static void setup_pipe(struct delay *delay)
{
	int requests[2], answers[2];

	MUST(pipe(requests));
	MUST(pipe(answers));
	start_server(delay, "decoder", requests[0], answers[1]);
	delay->out = requests[1];
	delay->in = answers[0];
}

const struct route by_pipe = { LOOP_CPU, setup_pipe, ask };

static int listen_on_loopback(int type, struct sockaddr_in *address)
{
	int fd = MUST(socket(AF_INET, type, 0));
	socklen_t size = sizeof(*address);

	*address = (struct sockaddr_in){ AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	MUST(bind(fd, (struct sockaddr *)address, size));
	MUST(getsockname(fd, (struct sockaddr *)address, &size));
	if (type == SOCK_STREAM)
		MUST(listen(fd, 1));
	return fd;
}

static void setup_tcp(struct delay *delay)
{
	struct sockaddr_in address;
	int listener = listen_on_loopback(SOCK_STREAM, &address), server;

	delay->in = delay->out = MUST(socket(AF_INET, SOCK_STREAM, 0));
	MUST(connect(delay->out, (struct sockaddr *)&address, sizeof(address)));
	server = MUST(accept(listener, NULL, NULL));
	start_server(delay, "db", server, server);
}

const struct route by_tcp = { OTHER_CPU, setup_tcp, ask };

static void setup_udp(struct delay *delay)
{
	struct sockaddr_in ours, theirs;
	int server = listen_on_loopback(SOCK_DGRAM, &theirs);

	delay->in = delay->out = listen_on_loopback(SOCK_DGRAM, &ours);
	MUST(connect(delay->out, (struct sockaddr *)&theirs, sizeof(theirs)));
	MUST(connect(server, (struct sockaddr *)&ours, sizeof(ours)));
	start_server(delay, "resolver", server, server);
}

const struct route by_udp = { LOOP_CPU, setup_udp, ask_and_poll };

static void setup_unix_socket(struct delay *delay)
{
	int ends[2];

	MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	start_server(delay, "compositor", ends[1], ends[1]);
	delay->in = delay->out = ends[0];
}

const struct route by_unix_socket = { OTHER_CPU, setup_unix_socket, ask_and_poll };

static void setup_eventfd(struct delay *delay)
{
	delay->in = MUST(eventfd(0, 0));
	delay->out = MUST(eventfd(0, 0));
	start_server(delay, "mixer", delay->out, delay->in);
}

const struct route by_eventfd = { OTHER_CPU, setup_eventfd, ask_and_poll };

/* The kernel hands a terminal's input to its reader in a work item. */
static void setup_terminal(struct delay *delay)
{
	int master = MUST(posix_openpt(O_RDWR | O_NOCTTY));
	struct termios modes;

	MUST(unlockpt(master));
	delay->in = MUST(open(ptsname(master), O_RDWR | O_NOCTTY));
	MUST(tcgetattr(delay->in, &modes));
	modes.c_lflag &= ~ECHO;
	MUST(tcsetattr(delay->in, TCSANOW, &modes));
	delay->out = MUST(eventfd(0, 0));
	start_server(delay, "modem", delay->out, master);
}

const struct route by_terminal = { OTHER_CPU, setup_terminal, ask };

static int next_in, next_out;

static void forward(struct helper *self)
{
	for (;;) {
		receive_message(self->in);
		send_message(next_out);
		receive_message(next_in);
		send_message(self->out);
	}
}

/* Puts a process between the loop and what it has asked so far. */
static void add_proxy(struct delay *delay, const char *name, int cpu)
{
	int requests[2], answers[2];

	MUST(pipe(requests));
	MUST(pipe(answers));
	next_in = delay->in;
	next_out = delay->out;
	helper_kick(helper_start((struct helper){ name, cpu, .process = true, .run = forward,
						  .in = requests[0], .out = answers[1] }));
	delay->out = requests[1];
	delay->in = answers[0];
}

static void setup_chain(struct delay *delay)
{
	setup_tcp(delay);
	add_proxy(delay, "broker", OTHER_CPU);
	add_proxy(delay, "gateway", LOOP_CPU);
}

const struct route by_chain = { OTHER_CPU, setup_chain, ask };

static void do_job(struct helper *self)
{
	act(self->delay);
	sem_post(&self->ready);
}

static void setup_pool(struct delay *delay)
{
	for (int i = 0; i < SLOW_CASES; i++) {
		delay->servers[i] = helper_start(
			(struct helper){ "worker", OTHER_CPU, .run = do_job, .delay = delay });
	}
}

static void ask_pool(struct delay *delay)
{
	struct helper *worker = delay->servers[delay->turn % SLOW_CASES];

	helper_kick(worker);
	take(&worker->ready);
}

const struct route by_pool = { OTHER_CPU, setup_pool, ask_pool };

static sigset_t answer_signal;

static void answer_by_signal(struct helper *self)
{
	act(self->delay);
	MUST(kill(getppid(), SIGUSR1));
}

static void setup_signal(struct delay *delay)
{
	sigemptyset(&answer_signal);
	sigaddset(&answer_signal, SIGUSR1);
	sigprocmask(SIG_BLOCK, &answer_signal, NULL);
	delay->servers[0] = helper_start((struct helper){
		"sensor", OTHER_CPU, .process = true, .run = answer_by_signal, .delay = delay });
}

static void await_signal(struct delay *delay)
{
	helper_kick(delay->servers[0]);
	MUST(sigwaitinfo(&answer_signal, NULL));
}

const struct route by_signal = { OTHER_CPU, setup_signal, await_signal };

static void run_in_child(struct delay *delay, const char *name, void (*run)(struct delay *))
{
	pid_t child;

	/* On an emulated board, a new process alone would make a frame slow. */
	if (!delay->due)
		return;
	child = MUST(fork());
	if (!child) {
		prctl(PR_SET_NAME, name);
		run(delay);
		_exit(0);
	}
	MUST(waitpid(child, NULL, 0));
}

static void await_child(struct delay *delay)
{
	run_in_child(delay, "convert", act);
}

static void await_grandchild(struct delay *delay)
{
	run_in_child(delay, "script", await_child);
}

const struct route by_child = { LOOP_CPU, NULL, await_child };
const struct route by_grandchild = { LOOP_CPU, NULL, await_grandchild };
