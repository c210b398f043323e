/* SPDX-License-Identifier: MIT */
#include "trace/jank.h"

const char *const tr_jank_names[TR_JANK_BITS + 1] = {
	"None",
	"SurfaceFlinger Scheduling",
	"Prediction Error",
	"Display HAL",
	"SurfaceFlinger CPU Deadline Missed",
	"SurfaceFlinger GPU Deadline Missed",
	"App Deadline Missed",
	"Buffer Stuffing",
	"Unknown Jank",
	"SurfaceFlinger Stuffing",
	"Dropped Frame",
	"Non Animating",
	"App Resynced Jitter",
	"Display Not On",
	"Display Mode Change In Progress",
	"Display Power Mode Change In Progress",
};

void tr_jank_append_names(GString *out, uint64_t mask)
{
	for (const char *comma = ""; mask; mask &= mask - 1, comma = ", ") {
		int bit = __builtin_ctzll(mask);

		if (bit < TR_JANK_BITS && tr_jank_names[bit])
			g_string_append_printf(out, "%s%s", comma, tr_jank_names[bit]);
		else
			g_string_append_printf(out, "%sbit %d", comma, bit);
	}
}
