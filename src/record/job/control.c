/* A request is one packet: the verb and the text. Its answer is one too: a code and a message. */
#include "record/job/control.h"

#include "base/digest.h"
#include "base/file.h"

#include <errno.h>
#include <stddef.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#define ID_DIGITS 12
#define SOCKET_TYPE (SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK)
#define MAX_PACKET_BYTES 8192
/* A client sends as soon as it has connected, so this passes only if it has been stopped. */
#define REQUEST_PATIENCE_MS 2000
#define SUCCESS 0x7f

struct tr_control {
	char *id;
	int listener;
	int client;
};

static socklen_t make_address(struct sockaddr_un *address, const char *id)
{
	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	return offsetof(struct sockaddr_un, sun_path) + 1 +
	       g_snprintf(address->sun_path + 1, sizeof(address->sun_path) - 1, "tracerec/job/%.*s",
			  ID_DIGITS, id);
}

/* An abstract socket has no permissions, so each end checks the other. */
static bool is_own(int fd)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
}

tr_control *tr_control_new(GError **error)
{
	g_autoptr(tr_control) control = g_new0(tr_control, 1);
	struct sockaddr_un address;
	socklen_t size;

	control->id = tr_random_hex_new(ID_DIGITS);
	control->client = -1;
	control->listener = socket(AF_UNIX, SOCKET_TYPE, 0);
	size = make_address(&address, control->id);
	if (control->listener >= 0 &&
	    bind(control->listener, (const struct sockaddr *)&address, size) == 0 &&
	    listen(control->listener, SOMAXCONN) == 0)
		return g_steal_pointer(&control);

	tr_fail_errno(error, TR_ERROR_IO, "cannot open the job's socket");
	return NULL;
}

static void close_fd(int *fd)
{
	if (*fd >= 0)
		close(g_steal_fd(fd));
}

void tr_control_close(tr_control *control)
{
	if (!control)
		return;

	close_fd(&control->client);
	close_fd(&control->listener);
}

void tr_control_free(tr_control *control)
{
	tr_control_close(control);
	if (control)
		g_free(control->id);
	g_free(control);
}

const char *tr_control_get_id(const tr_control *control)
{
	return control->id;
}

bool tr_control_is_id(const char *text)
{
	return strspn(text, "0123456789abcdef") == ID_DIGITS && !text[ID_DIGITS];
}

/* Leaves packet empty if the other end has gone. */
static bool receive(int fd, char packet[MAX_PACKET_BYTES], const struct tr_wait *wait,
		    GError **error)
{
	struct pollfd readable = { .fd = fd, .events = POLLIN };
	int ready;
	ssize_t size;

	while (!(ready = tr_wait_poll(wait, &readable, 1, -1, error)))
		continue;
	size = ready < 0 ? 0 : recv(fd, packet, MAX_PACKET_BYTES - 1, 0);
	packet[MAX(size, 0)] = '\0';
	return ready > 0;
}

static void send_packet(int fd, int kind, const char *text)
{
	char packet[MAX_PACKET_BYTES];

	g_snprintf(packet, sizeof(packet), "%c%s", kind, text);
	send(fd, packet, strlen(packet), MSG_NOSIGNAL);
}

/* A client that was cancelled no longer wants its request to be carried out. */
static bool still_waits(int fd)
{
	struct pollfd state = { .fd = fd };

	return poll(&state, 1, 0) == 0;
}

char *tr_control_take(tr_control *control, enum tr_control_verb *verb)
{
	struct tr_wait patience = tr_wait_within(NULL, REQUEST_PATIENCE_MS);
	char packet[MAX_PACKET_BYTES];

	if (control->listener < 0)
		return NULL;

	control->client = accept4(control->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
	if (control->client < 0 || !is_own(control->client) ||
	    !receive(control->client, packet, &patience, NULL) || !*packet ||
	    !still_waits(control->client)) {
		close_fd(&control->client);
		return NULL;
	}
	*verb = (unsigned char)*packet;
	return g_strdup(packet + 1);
}

void tr_control_answer(tr_control *control, const GError *error)
{
	send_packet(control->client, error ? error->code + 1 : SUCCESS,
		    error ? error->message : "");
	close_fd(&control->client);
}

bool tr_control_send(const char *id, enum tr_control_verb verb, const char *text,
		     const struct tr_wait *wait, GError **error)
{
	g_auto(tr_fd) fd = socket(AF_UNIX, SOCKET_TYPE, 0);
	struct sockaddr_un address;
	socklen_t size = make_address(&address, id);
	char packet[MAX_PACKET_BYTES] = "";
	bool connected = fd >= 0 && connect(fd, (const struct sockaddr *)&address, size) == 0;

	if (!connected && errno != ECONNREFUSED)
		return tr_fail_errno(error, TR_ERROR_IO, "cannot reach job %s", id);
	if (connected && is_own(fd)) {
		send_packet(fd, verb, text);
		if (!receive(fd, packet, wait, error))
			return false;
	}

	if (!*packet)
		return tr_fail(error, TR_ERROR_NOT_FOUND, "job %s is not recording", id);
	return *packet == SUCCESS ||
	       tr_fail(error, CLAMP(*packet - 1, 0, TR_ERROR_CANCELLED), "%s", packet + 1);
}
