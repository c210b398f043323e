/* SPDX-License-Identifier: MIT */
/* Why Android's compositor, SurfaceFlinger, holds that a frame was not shown on time. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* Some bits of a frame's "jank_type". One that is 0 was not judged. */
enum {
	TR_JANK_NONE = 1 << 0,
	TR_JANK_COMPOSITOR_CPU = 1 << 4,
	TR_JANK_APP = 1 << 6,
	TR_JANK_DROPPED = 1 << 10,
};

/* A value of its "present_type". */
#define TR_PRESENT_DROPPED 4

/* What stands for the layer of the compositor's own frames. */
#define TR_DISPLAY_LAYER "display"

#define TR_JANK_BITS 31

/* By bit, in Perfetto's words, and NULL after the last. */
extern const char *const tr_jank_names[TR_JANK_BITS + 1];

/* Appends the names of the bits that are set, with commas between. */
void tr_jank_append_names(GString *out, uint64_t mask);
