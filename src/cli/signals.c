#include "cli/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define EXIT_CANCELLED 130
/* A Ctrl-C this long after the cancel gives up on the clean-up; the board does its own. */
#define PATIENCE_S 3

static tr_cancel *stop;
static tr_cancel *cancel;
static unsigned int flags;
static atomic_long cancelled_at_s;
static atomic_bool interrupted;
static atomic_bool closed_pipe;

static void say(const char *text)
{
	if (isatty(STDERR_FILENO) && write(STDERR_FILENO, text, strlen(text)) < 0)
		return;
}

static short stdout_state(void)
{
	struct pollfd out = { .fd = STDOUT_FILENO, .events = POLLOUT };

	poll(&out, 1, 0);
	return out.revents;
}

/* A write to a reader that has stalled would otherwise outlast the cancel. */
static void unblock_stdout(void)
{
	int null = stdout_state() ? -1 : open("/dev/null", O_WRONLY | O_CLOEXEC);

	if (null >= 0) {
		dup2(null, STDOUT_FILENO);
		close(null);
	}
}

static void on_end_request(int number)
{
	int saved = errno;
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	if (number == SIGINT && flags & TR_OP_STOPPABLE && !atomic_exchange(&interrupted, true)) {
		say("\nstopping; press Ctrl-C again to cancel, which discards what was newly recorded\n");
		tr_cancel_set(stop);
	} else if (!tr_cancel_is_set(cancel)) {
		cancelled_at_s = now.tv_sec;
		tr_cancel_set(cancel);
	} else if (number == SIGINT && now.tv_sec - cancelled_at_s >= PATIENCE_S) {
		_exit(EXIT_CANCELLED);
	}
	if (tr_cancel_is_set(cancel))
		unblock_stdout();
	errno = saved;
}

/* A closing terminal and its shell may send several, and nobody has asked to throw work away. */
static void on_hangup(int number)
{
	if (flags & TR_OP_STOPPABLE)
		tr_cancel_set(stop);
	else if (!(flags & TR_OP_UNATTENDED))
		on_end_request(number);
}

/* A handler rather than SIG_IGN, which child processes would inherit. */
static void on_broken_pipe(int number)
{
	int saved = errno;

	if (stdout_state() & (POLLERR | POLLHUP)) {
		closed_pipe = true;
		if (!(flags & TR_OP_CHANGES))
			tr_cancel_set(cancel);
	}
	errno = saved;
}

static void on_file_too_large(int number)
{
	/* The write fails with EFBIG, and is reported like any other. */
}

static void handle(int number, void (*handler)(int))
{
	struct sigaction action = { .sa_handler = handler, .sa_flags = SA_RESTART };

	sigfillset(&action.sa_mask);
	sigaction(number, &action, NULL);
}

void tr_signals_watch(struct tr_call *call, unsigned int op_flags)
{
	struct sigaction hangup;

	call->stop = stop = tr_cancel_new();
	call->wait.cancel = cancel = tr_cancel_new();
	flags = op_flags;

	handle(SIGINT, on_end_request);
	handle(SIGTERM, on_end_request);
	handle(SIGPIPE, on_broken_pipe);
	handle(SIGXFSZ, on_file_too_large);
	/* nohup asks that a hangup be ignored. */
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
		handle(SIGHUP, on_hangup);
}

bool tr_signals_reader_has_gone(void)
{
	/* A write to a closed terminal fails without a signal. */
	return closed_pipe || (ferror(stdout) && stdout_state() & POLLHUP);
}
