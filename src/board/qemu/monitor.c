#include "board/qemu/monitor.h"

#include "base/file.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#define PROMPT "(qemu) "

static bool read_to_prompt(int fd, GString *text, const struct tr_wait *wait, GError **error)
{
	g_string_truncate(text, 0);
	while (!g_str_has_suffix(text->str, PROMPT)) {
		struct pollfd ready = { .fd = fd, .events = POLLIN };
		char buffer[4096];

		if (tr_wait_poll(wait, &ready, 1, -1, error) < 0)
			return false;

		ssize_t size = read(fd, buffer, sizeof(buffer));

		if (size <= 0)
			return tr_fail(error, TR_ERROR_UNREACHABLE, "QEMU closed its monitor");
		g_string_append_len(text, buffer, size);
	}
	return true;
}

/* From a line such as "TCP[HOST_FORWARD]  12  127.0.0.1 40001  10.0.2.15  22  0  0"; or 0. */
static int find_host_port(const char *table, int guest_port)
{
	g_autofree char *pattern =
		g_strdup_printf("HOST_FORWARD\\] +\\d+ +\\S+ +(\\d+) +\\S+ +%d ", guest_port);
	g_auto(GStrv) parts = g_regex_split_simple(pattern, table, 0, 0);

	return g_strv_length(parts) > 1 ? (int)g_ascii_strtoll(parts[1], NULL, 10) : 0;
}

bool tr_qemu_monitor_ports(int folder_fd, int ports[TR_QEMU_PORT_COUNT], const struct tr_wait *wait,
			   GError **error)
{
	static const char question[] = "info usernet\n";
	g_auto(tr_fd) fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	g_autoptr(GString) text = g_string_new(NULL);

	/* The folder's real path may be too long for an address. */
	g_snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d/" TR_QEMU_MONITOR,
		   folder_fd);
	if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0)
		return tr_fail_errno(error, TR_ERROR_UNREACHABLE, "cannot reach QEMU's monitor");
	if (!read_to_prompt(fd, text, wait, error))
		return false;
	if (send(fd, question, strlen(question), MSG_NOSIGNAL) < 0)
		return tr_fail_errno(error, TR_ERROR_UNREACHABLE, "cannot write to QEMU's monitor");
	if (!read_to_prompt(fd, text, wait, error))
		return false;

	for (size_t i = 0; i < TR_QEMU_PORT_COUNT; i++) {
		ports[i] = find_host_port(text->str, tr_qemu_guest_ports[i]);
		if (!ports[i])
			return tr_fail(error, TR_ERROR_UNREACHABLE,
				       "QEMU does not forward the guest's port %d",
				       tr_qemu_guest_ports[i]);
	}
	return true;
}
