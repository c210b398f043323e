/* SPDX-License-Identifier: MIT */
/* The time from one vertical blank of a display to the next. */
#include "analysis/module.h"

#define MAX_CRTCS 32 /* the kernel's own limit for a device */

const struct tr_track_type tr_track_type_vblank = {
	.name = "vblank",
	.title = "Time between vertical blanks",
	.short_title = "Vertical blanks",
	.singular = "refresh",
	.subject = "Display",
	.row_title = "vertical blanks",
	.options = "--events drm_vblank_event",
	.flags = TR_TRACK_LATENCY,
};

enum { CRTC, SEQ };

struct display {
	const struct tr_track *track;
	uint32_t count; /* at its last blank */
};

static void on_vblank(struct tr_pass *pass, const struct tr_field *args)
{
	const struct tr_track_type *type = &tr_track_type_vblank;
	struct display *display = pass->state;
	struct tr_slice *slice;
	char name[16];

	if (!args[CRTC].name || !args[SEQ].name || args[CRTC].u >= MAX_CRTCS)
		return;
	display += args[CRTC].u;
	if (!display->track) {
		g_snprintf(name, sizeof(name), "crtc%d", (int)args[CRTC].i);
		display->track = tr_pass_get_track(pass, type, TR_NO_TID,
						   tr_pass_intern(pass, type, tr_str_of(name)));
	}
	if (!display->track)
		return;

	/* The interrupt is switched off while nobody waits for it, and the count then jumps. */
	if (display->count + 1 == (uint32_t)args[SEQ].u)
		tr_slice_end(pass, tr_slice_find_on(pass, display->track, 0));
	display->count = (uint32_t)args[SEQ].u;
	slice = tr_slice_begin(pass, type, 0,
			       (struct tr_span){ .track = display->track,
						 .id = args[CRTC].i,
						 .name = display->track->name });
	if (slice)
		slice->span.thread = NULL; /* it was only interrupted */
}

const struct tr_module tr_module_vblank = {
	.wants =
		(const struct tr_want[]){
			{ "drm_vblank_event", { "crtc", "seq" }, .handle = on_vblank },
			{ 0 },
		},
	.state_size = MAX_CRTCS * sizeof(struct display),
};
