#include "link/ssh/tunnel.h"

#include "base/file.h"
#include "base/text.h"
#include "base/thread.h"
#include "link/transport.h"

#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/socket.h>

#define QUOTED_BYTES 400

struct tr_tunnel {
	tr_link *link;
	tr_channel *channel;
	int fd;
	int errors_fd; /* in memory: what a ProxyCommand writes to stderr */
	tr_cancel *cancel;
	GThread *thread;
	GError *error;
	bool failed;
	atomic_bool closed;
};

static void *serve(void *data)
{
	tr_tunnel *tunnel = data;
	struct tr_wait wait = { .cancel = tunnel->cancel };
	const int fds[3] = { tunnel->fd, tunnel->fd, tunnel->errors_fd };

	tunnel->failed = !tr_channel_relay(tunnel->channel, fds, NULL, &wait, &tunnel->error);
	atomic_store(&tunnel->closed, true);
	shutdown(tunnel->fd, SHUT_RDWR);
	return NULL;
}

tr_tunnel *tr_tunnel_new(tr_link *link, tr_channel *channel, int *fd, GError **error)
{
	tr_tunnel *tunnel;
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) < 0) {
		tr_fail_errno(error, TR_ERROR_FAILED, "cannot create a socket");
		tr_channel_free(channel);
		tr_link_free(link);
		return NULL;
	}

	tunnel = g_new0(tr_tunnel, 1);
	tunnel->link = link;
	tunnel->channel = channel;
	tunnel->fd = ends[1];
	tunnel->errors_fd = memfd_create("proxy-errors", MFD_CLOEXEC);
	tunnel->cancel = tr_cancel_new();
	tunnel->thread = tr_thread_start("tunnel", serve, tunnel, error);
	if (!tunnel->thread) {
		close(ends[0]);
		tr_tunnel_free(tunnel);
		return NULL;
	}

	*fd = ends[0];
	return tunnel;
}

void tr_tunnel_free(tr_tunnel *tunnel)
{
	if (!tunnel)
		return;

	tr_cancel_set(tunnel->cancel);
	if (tunnel->thread)
		g_thread_join(tunnel->thread);
	tr_channel_free(tunnel->channel);
	tr_link_free(tunnel->link);
	close(tunnel->fd);
	if (tunnel->errors_fd >= 0)
		close(tunnel->errors_fd);
	tr_cancel_free(tunnel->cancel);
	g_clear_error(&tunnel->error);
	g_free(tunnel);
}

char *tr_tunnel_cause_new(tr_tunnel *tunnel)
{
	char said[QUOTED_BYTES + 1] = "";
	g_autofree char *shown = NULL;
	off_t size;

	if (!tunnel || !atomic_load(&tunnel->closed))
		return NULL;
	if (tunnel->failed)
		return tr_error_cause_new(tunnel->error);

	size = lseek(tunnel->errors_fd, 0, SEEK_END);
	if (pread(tunnel->errors_fd, said, QUOTED_BYTES, MAX(size - QUOTED_BYTES, 0)) <= 0)
		return NULL;

	shown = tr_text_printable_lines_new(g_strstrip(said));
	return g_strconcat("its ProxyCommand said: ", shown, NULL);
}
