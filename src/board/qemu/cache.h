/*
 * Images and add-ons of the emulated boards: built by build.sh on first use, and kept in the user's
 * cache under the hash of the scripts that made them. Both functions return the folder.
 */
#pragma once

#include "base/observer.h"
#include "base/wait.h"
#include "board/qemu/kind.h"

/* Holds kernel, initrd, id_ed25519 and host_key.pub. */
char *tr_qemu_cache_image_new(const struct tr_qemu_kind *kind, const struct tr_observer *observer,
			      const struct tr_wait *wait, GError **error) TR_MUST_CHECK;

/* Holds files.tar. It lies inside the image's folder, since it fits only that image. */
char *tr_qemu_cache_addon_new(const struct tr_qemu_kind *kind, const char *image, const char *addon,
			      const struct tr_observer *observer, const struct tr_wait *wait,
			      GError **error) TR_MUST_CHECK;
