#include "base/child.h"

#include "base/log.h"
#include "base/secrets.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

static GStrv environment_new(const char *const *variables)
{
	GStrv environment = tr_child_environ_new();

	for (; variables && *variables; variables++) {
		g_auto(GStrv) parts = g_strsplit(*variables, "=", 2);

		environment = g_environ_setenv(environment, parts[0], parts[1], true);
	}
	return environment;
}

static void set_files(posix_spawn_file_actions_t *actions, const struct tr_child *child)
{
	for (int i = 0; i < child->n_fds; i++) {
		if (child->fds[i] == TR_CHILD_NULL)
			posix_spawn_file_actions_addopen(actions, i, "/dev/null", O_RDWR, 0);
		else
			posix_spawn_file_actions_adddup2(actions, child->fds[i], i);
	}
	posix_spawn_file_actions_addclosefrom_np(actions, MAX(child->n_fds, 3));
	if (child->dir)
		posix_spawn_file_actions_addchdir_np(actions, child->dir);
}

pid_t tr_child_start(const struct tr_child *child, enum tr_error_code code, GError **error)
{
	const char *program = child->program ? child->program : child->argv[0];
	g_auto(GStrv) environment = environment_new(child->variables);
	g_autofree char *command = tr_shell_join_new(child->argv);
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t all, none;
	pid_t pid = -1;
	int cause;

	tr_log("running on the host: %s", command);
	posix_spawn_file_actions_init(&actions);
	set_files(&actions, child);

	/* A shell cannot trap a signal that was ignored when it started. */
	sigfillset(&all);
	sigemptyset(&none);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigdefault(&attributes, &all);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK |
						      (child->n_fds ? POSIX_SPAWN_SETSID : 0));

	cause = posix_spawnp(&pid, program, &actions, &attributes, (char **)child->argv,
			     environment);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	if (!cause)
		return pid;

	tr_fail(error, code, "cannot run %s: %s", program, g_strerror(cause));
	return -1;
}

pid_t tr_child_fork(GError **error)
{
	pid_t pid = fork();

	if (pid < 0)
		tr_fail_errno(error, TR_ERROR_FAILED, "cannot start another process");
	return pid;
}

int tr_child_wait(pid_t pid)
{
	int status = 0;

	while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
		continue;
	return status;
}

static void *reap(void *data)
{
	tr_child_wait(GPOINTER_TO_INT(data));
	return NULL;
}

void tr_child_release(pid_t pid)
{
	GThread *thread;

	if (waitpid(pid, NULL, WNOHANG) != 0)
		return;

	thread = g_thread_try_new("reap", reap, GINT_TO_POINTER(pid), NULL);
	if (thread)
		g_thread_unref(thread);
}
