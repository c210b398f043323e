#include "rpc/socket.h"

#include "base/file.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#define SOCKET_FLAGS (SOCK_CLOEXEC | SOCK_NONBLOCK)
#define NO_DESCRIPTOR_PAUSE_MS 100

static bool remove_stale(const struct sockaddr_un *address, GError **error)
{
	const char *path = address->sun_path;
	g_auto(tr_fd) probe = socket(AF_UNIX, SOCK_STREAM | SOCKET_FLAGS, 0);
	struct stat status;

	if (lstat(path, &status) < 0)
		return true;
	if (!S_ISSOCK(status.st_mode) || status.st_uid != geteuid()) {
		tr_fail(error, TR_ERROR_USAGE, "%s exists, and is not a socket of yours", path);
		return tr_remedy(error, "choose another path");
	}
	if (connect(probe, (const struct sockaddr *)address, sizeof(*address)) == 0 ||
	    errno != ECONNREFUSED) {
		tr_fail(error, TR_ERROR_BUSY, "another service is listening on %s", path);
		return tr_remedy(error, "connect to that one, or choose another path");
	}
	return unlink(path) == 0 || tr_fail_errno(error, TR_ERROR_IO, "cannot remove %s", path);
}

int tr_socket_listen(const char *path, GError **error)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	g_auto(tr_fd) fd = socket(AF_UNIX, SOCK_STREAM | SOCKET_FLAGS, 0);
	mode_t mask;
	bool bound;

	/* An empty path would name an abstract socket, which has no permissions. */
	if (!*path || strlen(path) >= sizeof(address.sun_path)) {
		tr_fail(error, TR_ERROR_USAGE, "a socket's path must have from 1 to %zu bytes",
			sizeof(address.sun_path) - 1);
		return -1;
	}
	g_strlcpy(address.sun_path, path, sizeof(address.sun_path));
	if (!remove_stale(&address, error))
		return -1;

	mask = umask(0177);
	bound = fd >= 0 && bind(fd, (const struct sockaddr *)&address, sizeof(address)) == 0;
	umask(mask);
	if (!bound || listen(fd, SOMAXCONN) < 0) {
		tr_fail_errno(error, TR_ERROR_IO, "cannot listen on %s", path);
		return -1;
	}
	return g_steal_fd(&fd);
}

int tr_socket_accept(int listener)
{
	g_auto(tr_fd) fd = accept4(listener, NULL, NULL, SOCKET_FLAGS);
	struct ucred client;
	socklen_t size = sizeof(client);

	/* The listener stays readable, and the caller would spin. */
	if (fd < 0 && (errno == EMFILE || errno == ENFILE))
		poll(NULL, 0, NO_DESCRIPTOR_PAUSE_MS);
	if (fd < 0 || getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &client, &size) < 0 ||
	    client.uid != geteuid())
		return -1;
	return g_steal_fd(&fd);
}
