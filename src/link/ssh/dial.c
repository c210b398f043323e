/* Name lookup and TCP connection. libssh's own cannot be cancelled and tries one address only. */
#include "base/file.h"
#include "base/log.h"
#include "base/thread.h"
#include "link/ssh/hop.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

/* Shared with a thread, which may outlive the caller's patience. */
typedef struct {
	char *host;
	char port[8];
	struct addrinfo *found;
	int status;
	tr_cancel *done;
} lookup;

static void lookup_clear(void *data)
{
	lookup *self = data;

	if (self->found)
		freeaddrinfo(self->found);
	tr_cancel_free(self->done);
	g_free(self->host);
}

static void lookup_release(lookup *self)
{
	g_atomic_rc_box_release_full(self, lookup_clear);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(lookup, lookup_release)

static void resolve(lookup *self, int flags)
{
	struct addrinfo hints = { .ai_flags = flags | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM };

	self->status = getaddrinfo(self->host, self->port, &hints, &self->found);
}

static void *resolve_apart(void *data)
{
	g_autoptr(lookup) self = data;

	resolve(self, 0);
	tr_cancel_set(self->done);
	return NULL;
}

static bool look_up(lookup *self, struct tr_hop *hop, const struct tr_wait *wait, GError **error)
{
	struct pollfd done = { .fd = tr_cancel_get_fd(self->done), .events = POLLIN };
	GThread *thread;

	resolve(self, AI_NUMERICHOST);
	if (!self->status)
		return true;

	thread =
		tr_thread_start("name lookup", resolve_apart, g_atomic_rc_box_acquire(self), error);
	if (!thread) {
		lookup_release(self);
		return false;
	}
	g_thread_unref(thread);
	if (tr_wait_poll(wait, &done, 1, hop->timeout_ms, error) < 0)
		return false;
	hop->not_found = !tr_cancel_is_set(self->done) || self->status;
	if (!tr_cancel_is_set(self->done))
		return tr_fail(error, TR_ERROR_UNREACHABLE,
			       "cannot find the host %s: the name server does not answer",
			       self->host);
	if (self->status)
		return tr_fail(error, TR_ERROR_UNREACHABLE, "cannot find the host %s: %s",
			       self->host, gai_strerror(self->status));
	return true;
}

/* Keepalives end a link to a board that has vanished within 40 s, even while it is idle. */
static void tune(int fd)
{
	static const int settings[][3] = {
		{ IPPROTO_TCP, TCP_NODELAY, 1 },   { SOL_SOCKET, SO_KEEPALIVE, 1 },
		{ IPPROTO_TCP, TCP_KEEPIDLE, 15 }, { IPPROTO_TCP, TCP_KEEPINTVL, 5 },
		{ IPPROTO_TCP, TCP_KEEPCNT, 5 },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(settings); i++)
		setsockopt(fd, settings[i][0], settings[i][1], &settings[i][2], sizeof(int));
}

/* Returns 0 or an errno value. */
static int connect_to(int fd, const struct addrinfo *address, int timeout_ms,
		      const struct tr_wait *wait)
{
	struct pollfd ready = { .fd = fd, .events = POLLOUT };
	int cause = 0;

	if (connect(fd, address->ai_addr, address->ai_addrlen) < 0 && errno != EINPROGRESS)
		return errno;
	if (tr_wait_poll(wait, &ready, 1, timeout_ms, NULL) <= 0)
		return ETIMEDOUT;

	getsockopt(fd, SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){ sizeof(cause) });
	return cause;
}

static void log_attempt(const struct addrinfo *address, int cause)
{
	char host[NI_MAXHOST] = "?", port[NI_MAXSERV] = "?";

	getnameinfo(address->ai_addr, address->ai_addrlen, host, sizeof(host), port, sizeof(port),
		    NI_NUMERICHOST | NI_NUMERICSERV);
	tr_log("address %s, port %s: %s", host, port, cause ? g_strerror(cause) : "connected");
}

int tr_hop_dial(struct tr_hop *hop, const struct tr_wait *wait, GError **error)
{
	g_autoptr(lookup) names = g_atomic_rc_box_new0(lookup);
	int cause = 0;

	tr_log("connecting to %s", hop->label);
	hop->not_found = false;
	names->host = g_strdup(hop->address.host);
	names->done = tr_cancel_new();
	g_snprintf(names->port, sizeof(names->port), "%d", hop->address.port);
	if (!look_up(names, hop, wait, error))
		return -1;

	for (const struct addrinfo *at = names->found; at; at = at->ai_next) {
		g_auto(tr_fd) fd = socket(at->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK,
					  at->ai_protocol);
		int timeout_ms = at->ai_next ? hop->timeout_ms / 4 : hop->timeout_ms;

		cause = fd < 0 ? errno : connect_to(fd, at, timeout_ms, wait);
		log_attempt(at, cause);
		if (!cause) {
			tune(fd);
			return g_steal_fd(&fd);
		}
		if (!tr_wait_check(wait, error))
			return -1;
	}

	tr_fail(error, TR_ERROR_UNREACHABLE, "cannot connect to %s: %s", hop->label,
		g_strerror(cause));
	tr_remedy(error, "%s",
		  cause == ECONNREFUSED ? "check the port, and that an SSH server runs there" :
					  "check that it is powered and on this network");
	return -1;
}
