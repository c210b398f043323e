#include "board/qemu/kind.h"

/* After the SSH servers: adbd's port, and spare ones for servers that the user starts. */
const int tr_qemu_guest_ports[TR_QEMU_PORT_COUNT] = {
	TR_QEMU_PORT_DROPBEAR, TR_QEMU_PORT_OPENSSH, 5555, 2201, 2202, 2203, 2204,
};

const char *const tr_qemu_addons[] = { "lttng", "perfetto", "adbd", NULL };

static const struct tr_qemu_kind kinds[] = {
	{ .name = "qemu-arm64",
	  .emulator = "qemu-system-aarch64",
	  .recipe = "image",
	  .openssh = true,
	  .addons = true },
	{ .name = "qemu-armhf", .emulator = "qemu-system-arm", .recipe = "image" },
	{ .name = "qemu-rt", .emulator = "qemu-system-aarch64", .recipe = "rt-image" },
};

const struct tr_qemu_kind *tr_qemu_kind_find(const char *name, GError **error)
{
	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
		if (g_str_equal(kinds[i].name, name))
			return &kinds[i];
	}
	tr_fail(error, TR_ERROR_USAGE, "%s is not an emulated board", name);
	tr_remedy(error, "choose qemu-arm64, qemu-armhf or qemu-rt");
	return NULL;
}
