/* The link through a program on the host: a shell for the local machine, or adb. */
#include "base/child.h"
#include "base/file.h"
#include "link/transport.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#define EXIT_POLL_MS 2
#define TERMINAL_POLL_MS 50

struct process_link {
	tr_link link;
	GStrv argv;
	GStrv terminal_argv;
};

struct process {
	tr_channel channel;
	pid_t pid;
	int fds[3];
	bool helper;
};

/* With NULL fds it shares our terminal. */
static pid_t start_child(GStrv argv, const int fds[3], GError **error)
{
	const struct tr_child child = { (const char *const *)argv, .fds = fds,
					.n_fds = fds ? 3 : 0 };

	return tr_child_start(&child, TR_ERROR_UNREACHABLE, error);
}

/* Whether it has ended, and how. Once true, pid is no longer ours. */
static bool poll_child(pid_t pid, struct tr_exit *exit)
{
	int status = 0;
	pid_t found = waitpid(pid, &status, WNOHANG);

	if (found == 0)
		return false;

	*exit = (struct tr_exit){ 0 };
	if (found > 0 && WIFEXITED(status)) {
		exit->how = TR_EXIT_EXITED;
		exit->status = WEXITSTATUS(status);
	} else if (found > 0) {
		const char *name = sigabbrev_np(WTERMSIG(status));

		exit->how = TR_EXIT_SIGNALLED;
		g_strlcpy(exit->signal, name ? name : "RT", sizeof(exit->signal));
	}
	return true;
}

static GStrv arguments_new(GStrv argv, const char *command)
{
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

	g_strv_builder_addv(builder, (const char **)argv);
	if (command)
		g_strv_builder_add(builder, command);
	return g_strv_builder_end(builder);
}

static void close_fd(int *fd)
{
	if (*fd >= 0)
		close(g_steal_fd(fd));
}

static bool open_pipes(int ours[3], int theirs[3], GError **error)
{
	for (int i = 0; i < 3; i++) {
		int ends[2];

		if (pipe2(ends, O_CLOEXEC) < 0)
			return tr_fail_errno(error, TR_ERROR_FAILED, "cannot create a pipe");
		ours[i] = ends[i == 0];
		theirs[i] = ends[i != 0];
		fcntl(ours[i], F_SETFL, O_NONBLOCK);
	}
	return true;
}

static tr_channel *spawn(tr_link *link, const char *command, const struct tr_wait *wait,
			 GError **error)
{
	struct process_link *self = (struct process_link *)link;
	g_auto(GStrv) argv = arguments_new(self->argv, command);
	struct process *process = g_new(struct process, 1);
	g_autoptr(tr_channel) channel = &process->channel;
	int theirs[3] = { -1, -1, -1 };

	*process = (struct process){ .pid = -1, .fds = { -1, -1, -1 }, .helper = link->helper };
	tr_channel_init(channel, link->transport);
	if (open_pipes(process->fds, theirs, error))
		process->pid = start_child(argv, theirs, error);
	for (int i = 0; i < 3; i++)
		close_fd(&theirs[i]);
	return process->pid < 0 ? NULL : g_steal_pointer(&channel);
}

static void free_channel(tr_channel *channel)
{
	struct process *process = (struct process *)channel;

	for (int i = 0; i < 3; i++)
		close_fd(&process->fds[i]);
	if (process->pid > 0 && !channel->finished) {
		if (process->helper)
			kill(-process->pid, SIGKILL);
		tr_child_release(process->pid);
	}
	g_free(process);
}

static void take(int *fd, GString *text)
{
	char buffer[65536];

	for (size_t taken = 0; *fd >= 0 && taken < TR_CHANNEL_BATCH;) {
		ssize_t count = read(*fd, buffer, sizeof(buffer));

		if (count < 0 && (errno == EAGAIN || errno == EINTR))
			return;
		if (count <= 0) {
			close_fd(fd);
			return;
		}
		g_string_append_len(text, buffer, count);
		taken += count;
	}
}

static bool step(tr_channel *channel, GError **error)
{
	struct process *process = (struct process *)channel;

	take(&process->fds[1], channel->unread.out);
	take(&process->fds[2], channel->unread.err);
	channel->ended = process->fds[1] < 0 && process->fds[2] < 0;
	if (channel->ended && !channel->finished)
		channel->finished = poll_child(process->pid, &channel->unread.exit);
	return true;
}

static gssize send_input(tr_channel *channel, const void *data, size_t size, GError **error)
{
	struct process *process = (struct process *)channel;
	ssize_t count = write(process->fds[0], data, size);

	if (count >= 0)
		return count;
	return errno == EAGAIN || errno == EINTR ? 0 : (gssize)size;
}

static bool close_input(tr_channel *channel, GError **error)
{
	close_fd(&((struct process *)channel)->fds[0]);
	return true;
}

static int watch(tr_channel *channel, bool sending, struct pollfd fds[TR_CHANNEL_FDS])
{
	struct process *process = (struct process *)channel;

	fds[0] = (struct pollfd){ .fd = sending ? process->fds[0] : -1, .events = POLLOUT };
	fds[1] = (struct pollfd){ .fd = process->fds[1], .events = POLLIN };
	fds[2] = (struct pollfd){ .fd = process->fds[2], .events = POLLIN };
	return channel->ended && !channel->finished ? EXIT_POLL_MS : -1;
}

static bool interact(tr_link *link, const char *command, struct tr_exit *exit,
		     const struct tr_wait *wait, GError **error)
{
	struct process_link *self = (struct process_link *)link;
	g_auto(GStrv) argv = arguments_new(self->terminal_argv ? self->terminal_argv : self->argv,
					   command ? command : "exec \"${SHELL:-sh}\" -i");
	pid_t pid = start_child(argv, NULL, error);

	if (pid < 0)
		return false;

	while (!poll_child(pid, exit)) {
		if (!tr_wait_sleep(wait, TERMINAL_POLL_MS, error)) {
			kill(pid, SIGHUP);
			tr_child_release(pid);
			return false;
		}
	}
	return true;
}

static void free_link(tr_link *link)
{
	struct process_link *self = (struct process_link *)link;

	g_strfreev(self->argv);
	g_strfreev(self->terminal_argv);
	g_free(self);
}

static const struct tr_transport transport = {
	.spawn = spawn,
	.interact = interact,
	.free = free_link,
	.step = step,
	.send = send_input,
	.close_input = close_input,
	.watch = watch,
	.free_channel = free_channel,
};

tr_link *tr_link_new_process(const char *const *argv, const char *const *terminal_argv)
{
	struct process_link *self = g_new0(struct process_link, 1);

	self->link.transport = &transport;
	self->argv = g_strdupv((char **)argv);
	self->terminal_argv = g_strdupv((char **)terminal_argv);
	return &self->link;
}

tr_link *tr_link_new_helper(const char *const *argv)
{
	tr_link *link = tr_link_new_process(argv, NULL);

	link->helper = true;
	return link;
}

bool tr_process_run(const char *const *argv, struct tr_output *output, const struct tr_wait *wait,
		    GError **error)
{
	g_autoptr(tr_link) link = tr_link_new_helper(argv);

	return tr_link_run(link, NULL, NULL, output, wait, error);
}
