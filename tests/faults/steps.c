/*
 * Preloaded into tracerec by the sweep. It logs the steps of one kind, over all processes of a
 * command, and strikes at one of them:
 *
 *   SWEEP_FAULT   cut-before, cut-after or kill, at a message to the board;
 *                 fail-once, fail-always or crash, at a write, rename or sync;
 *                 none, to log the steps of both kinds
 *   SWEEP_LIKE    a regular expression for the step's line in the log
 *   SWEEP_AT      which of the steps like that, from 1; 0 with none
 *   SWEEP_FOLDER  only files in it count
 *   SWEEP_LOG     an existing file, which gets a line of LINE_BYTES for each step
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <libssh/libssh.h>
#include <limits.h>
#include <regex.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LINE_BYTES 100
#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

static bool is_fault(const char *prefix)
{
	const char *fault = getenv("SWEEP_FAULT");

	return fault && strncmp(fault, prefix, strlen(prefix)) == 0;
}

/* An appending write is atomic, so the log up to there has this step and the earlier ones. */
static bool strikes(const char *call, const char *detail, int length)
{
	const char *path = getenv("SWEEP_LOG"), *at = getenv("SWEEP_AT");
	const char *like = getenv("SWEEP_LIKE");
	char line[LINE_BYTES + 1];
	long count = 0, wanted;
	bool matches = false;
	regex_t pattern;
	int log;

	if (!path || !at || !like || regcomp(&pattern, like, REG_EXTENDED | REG_NEWLINE) ||
	    (log = open(path, O_RDWR | O_APPEND | O_CLOEXEC)) < 0)
		abort();

	snprintf(line, sizeof(line), "%-9.9s %-90.*s", call, length < 90 ? length : 90, detail);
	for (char *letter = line; *letter; letter++) {
		if (*letter < ' ' || *letter > '~')
			*letter = ' ';
	}
	line[LINE_BYTES - 1] = '\n';
	syscall(SYS_write, log, line, LINE_BYTES);
	for (off_t end = lseek(log, 0, SEEK_CUR), offset = 0; offset < end; offset += LINE_BYTES) {
		matches = pread(log, line, LINE_BYTES, offset) == LINE_BYTES &&
			  regexec(&pattern, line, 0, NULL, 0) == 0;
		count += matches;
	}
	regfree(&pattern);
	close(log);
	wanted = strtol(at, NULL, 10);
	return wanted && (is_fault("fail-always") ? count >= wanted : count == wanted && matches);
}

/* The sweep starts each command as a session of its own. */
static void kill_command(void)
{
	kill(-getsid(0), SIGKILL);
	raise(SIGKILL);
}

static bool path_fails(const char *call, const char *path)
{
	const char *folder = getenv("SWEEP_FOLDER");

	if (!(is_fault("fail") || is_fault("crash") || is_fault("none")) || !folder)
		return false;
	if (*path == '/' && strncmp(path, folder, strlen(folder)) != 0)
		return false;

	path += *path == '/' ? strlen(folder) : 0;
	if (!strikes(call, path, LINE_BYTES))
		return false;
	if (is_fault("crash"))
		kill_command();
	errno = ENOSPC;
	return true;
}

static bool file_fails(const char *call, int fd)
{
	char link[32], path[PATH_MAX] = "";

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	return fd > STDERR_FILENO && readlink(link, path, sizeof(path) - 1) > 0 && *path == '/' &&
	       path_fails(call, path);
}

/* The C library's own writes cannot be replaced, so the stream is turned to a full device. */
static void strike_stream(FILE *stream)
{
	if (stream && __fpending(stream) && file_fails("flush", fileno(stream))) {
		int full = open("/dev/full", O_WRONLY);

		dup2(full, fileno(stream));
		close(full);
	}
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
ssize_t write(int fd, const void *data, size_t size)
{
	return file_fails("write", fd) ? -1 : REAL(write)(fd, data, size);
}

ssize_t pwrite(int fd, const void *data, size_t size, off_t offset)
{
	return file_fails("write", fd) ? -1 : REAL(pwrite)(fd, data, size, offset);
}

ssize_t sendfile(int out, int in, off_t *offset, size_t size)
{
	return file_fails("write", out) ? -1 : REAL(sendfile)(out, in, offset, size);
}

int fsync(int fd)
{
	return file_fails("sync", fd) ? -1 : REAL(fsync)(fd);
}

int rename(const char *from, const char *to)
{
	return path_fails("rename", to) ? -1 : REAL(rename)(from, to);
}

int fflush(FILE *stream)
{
	strike_stream(stream);
	return REAL(fflush)(stream);
}

int fclose(FILE *stream)
{
	strike_stream(stream);
	return REAL(fclose)(stream);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

static void cut(ssh_channel channel)
{
	shutdown(ssh_get_fd(ssh_channel_get_session(channel)), SHUT_RDWR);
}

int ssh_channel_write(ssh_channel channel, const void *data, uint32_t len)
{
	bool now = (is_fault("cut") || is_fault("kill") || is_fault("none")) &&
		   strikes("message", data, len < LINE_BYTES ? (int)len : LINE_BYTES);
	int written;

	if (now && is_fault("cut-before"))
		cut(channel);
	written = REAL(ssh_channel_write)(channel, data, len);
	if (now && is_fault("cut-after"))
		cut(channel);
	if (now && is_fault("kill"))
		kill_command();
	return written;
}
