#include "link/child.h"

#include "base/log.h"
#include "base/secrets.h"
#include "base/text.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>

pid_t tr_child_start(const char *const *argv, const int fds[3], GError **error)
{
	g_auto(GStrv) environment = tr_child_environ_new();
	g_autofree char *command = tr_shell_join_new(argv);
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t all, none;
	pid_t pid = -1;
	int cause;

	tr_log("running on the host: %s", command);
	posix_spawn_file_actions_init(&actions);
	for (int i = 0; fds && i < 3; i++)
		posix_spawn_file_actions_adddup2(&actions, fds[i], i);
	posix_spawn_file_actions_addclosefrom_np(&actions, 3);

	/* A shell cannot trap a signal that was ignored when it started. */
	sigfillset(&all);
	sigemptyset(&none);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigdefault(&attributes, &all);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK |
						      (fds ? POSIX_SPAWN_SETSID : 0));

	cause = posix_spawnp(&pid, argv[0], &actions, &attributes, (char **)argv, environment);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	if (!cause)
		return pid;

	tr_fail(error, TR_ERROR_UNREACHABLE, "cannot run %s: %s", argv[0], g_strerror(cause));
	return -1;
}

bool tr_child_poll(pid_t pid, struct tr_exit *exit)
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

static void *reap(void *data)
{
	while (waitpid(GPOINTER_TO_INT(data), NULL, 0) < 0 && errno == EINTR)
		;
	return NULL;
}

void tr_child_release(pid_t pid)
{
	struct tr_exit exit;
	GThread *thread;

	if (tr_child_poll(pid, &exit))
		return;

	thread = g_thread_try_new("reap", reap, GINT_TO_POINTER(pid), NULL);
	if (thread)
		g_thread_unref(thread);
}
