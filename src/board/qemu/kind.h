/* The built-in emulated boards. */
#pragma once

#include "base/error.h"

/* Guest ports that are forwarded to free ports on the host's loopback. */
#define TR_QEMU_PORT_DROPBEAR 22
#define TR_QEMU_PORT_OPENSSH 23
#define TR_QEMU_PORT_COUNT 7
extern const int tr_qemu_guest_ports[TR_QEMU_PORT_COUNT];

struct tr_qemu_kind {
	const char *name;
	const char *emulator;
	const char *recipe; /* for build.sh */
	bool openssh;	    /* as well as dropbear */
	bool addons;	    /* takes those in tr_qemu_addons */
};

extern const char *const tr_qemu_addons[];

/* error may be NULL. */
const struct tr_qemu_kind *tr_qemu_kind_find(const char *name, GError **error);
