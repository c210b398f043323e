/*
 * One user's hold on a running emulated board. Any number of threads and processes may have one.
 * The board stops when the last is gone, however it went, unless someone asked to keep it.
 */
#pragma once

#include "base/observer.h"
#include "base/wait.h"
#include "board/qemu/kind.h"

typedef struct tr_machine tr_machine;

/*
 * Builds and boots the board if need be, and waits until its SSH servers listen. kernel_args are
 * added to its command line; NULL takes a running board with whatever it has.
 */
tr_machine *tr_machine_open(const struct tr_qemu_kind *kind, const char *kernel_args,
			    const struct tr_observer *observer, const struct tr_wait *wait,
			    GError **error) TR_MUST_CHECK;
/* The same for a board that is already up; TR_ERROR_UNREACHABLE otherwise. */
tr_machine *tr_machine_open_running(const struct tr_qemu_kind *kind, const struct tr_wait *wait,
				    GError **error) TR_MUST_CHECK;
void tr_machine_free(tr_machine *machine);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_machine, tr_machine_free)

/* From now on only tr_machine_stop() stops the board. */
bool tr_machine_keep(tr_machine *machine, GError **error) TR_MUST_CHECK;

/* Without force, a board in use is TR_ERROR_BUSY. */
bool tr_machine_stop(const struct tr_qemu_kind *kind, bool force, bool *was_up,
		     const struct tr_wait *wait, GError **error) TR_MUST_CHECK;

const struct tr_qemu_kind *tr_machine_get_kind(const tr_machine *machine);
int tr_machine_get_port(const tr_machine *machine, int guest_port);
/* 0 when QEMU has gone. */
int tr_machine_get_pid(const tr_machine *machine);

#define TR_MACHINE_HOST "127.0.0.1"
#define TR_MACHINE_USER "root"
/* Files in the board's state folder, for tr_machine_path_new(). */
#define TR_MACHINE_IMAGE "image"
#define TR_MACHINE_KEY TR_MACHINE_IMAGE "/id_ed25519"
#define TR_MACHINE_KNOWN_HOSTS "known_hosts"
#define TR_MACHINE_CONSOLE "console.log"

char *tr_machine_path_new(const tr_machine *machine, const char *name);
