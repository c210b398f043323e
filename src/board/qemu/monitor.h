/* QEMU's monitor. */
#pragma once

#include "base/wait.h"
#include "board/qemu/kind.h"

#define TR_QEMU_MONITOR "monitor.sock"

/* Asks the QEMU that runs in the open folder for the host port of each of tr_qemu_guest_ports. */
bool tr_qemu_monitor_ports(int folder_fd, int ports[TR_QEMU_PORT_COUNT], const struct tr_wait *wait,
			   GError **error) TR_MUST_CHECK;
