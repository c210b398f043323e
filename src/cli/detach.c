#include "cli/detach.h"

#include "base/child.h"
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define EXIT_SIGNALLED 128

static pid_t child;
static volatile sig_atomic_t interrupted;
static int to_parent = -1;
static GArray *inherited;

/* Before the tracing runs there is nothing to keep, so every signal cancels. */
static void pass_on(int number)
{
	interrupted = true;
	kill(child, SIGTERM);
}

G_GNUC_NORETURN static void await_child(int from_child)
{
	static const int numbers[] = { SIGINT, SIGTERM, SIGHUP };
	struct sigaction action = { .sa_handler = pass_on, .sa_flags = SA_RESTART };
	struct sigaction before;
	int status;
	char left;

	for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
		if (sigaction(numbers[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
			sigaction(numbers[i], &action, NULL);
	}
	if (read(from_child, &left, 1) == 1 && !interrupted)
		_exit(EXIT_SUCCESS);

	status = tr_child_wait(child);
	_exit(WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_SIGNALLED + WTERMSIG(status));
}

/* They cannot be closed yet: one may be a file that an option names, as in --config <(...). */
static GArray *inherited_new(void)
{
	g_autoptr(GPtrArray) names = tr_dir_list("/proc/self/fd", NULL);
	GArray *fds = g_array_new(false, false, sizeof(int));

	for (size_t i = 0; names && i < names->len; i++) {
		int fd = (int)g_ascii_strtoll(names->pdata[i], NULL, 10);

		if (fcntl(fd, F_GETFD) == 0)
			g_array_append_val(fds, fd);
	}
	return fds;
}

bool tr_detach_begin(GError **error)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return tr_fail_errno(error, TR_ERROR_FAILED, "cannot detach");

	child = tr_child_fork(error);
	if (child < 0)
		return false;

	close(ends[child > 0]);
	if (child)
		await_child(ends[0]);

	/* If the waiting process is killed, nobody will learn of the recording. */
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	to_parent = ends[1];
	inherited = inherited_new();
	return true;
}

/* Nobody waits for the end of a file, and --verbose is of use there. */
static bool is_log_file(int fd)
{
	struct stat status;

	return fd == STDERR_FILENO && fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
}

void tr_detach_leave(void)
{
	g_auto(tr_fd) null = open("/dev/null", O_RDWR | O_CLOEXEC);

	fflush(NULL);
	prctl(PR_SET_PDEATHSIG, 0);
	setsid();
	for (size_t i = 0; i < inherited->len; i++) {
		int fd = g_array_index(inherited, int, i);

		if (fd > STDERR_FILENO)
			close(fd);
		else if (!is_log_file(fd))
			dup2(null, fd);
	}
	while (write(to_parent, "", 1) < 0 && errno == EINTR)
		continue;
	close(to_parent);
}
