/* The fields of Android's frames, which the reader and the export both know by these names. */
#pragma once

#include <stdint.h>

struct tr_pf_frame_field {
	const char *name;
	uint32_t of_surface, of_display; /* its number in each message; 0 if that has none */
};

/* An expected frame has those up to "layer", and an end only the first. */
static const struct tr_pf_frame_field tr_pf_frame_fields[] = {
	{ "cookie", 1, 1 },	    { "token", 2, 2 },
	{ "display_token", 3, 0 },  { "pid", 4, 3 },
	{ "layer", 5, 0 },	    { "present_type", 6, 4 },
	{ "on_time_finish", 7, 5 }, { "gpu_composition", 8, 6 },
	{ "jank_type", 9, 7 },	    { "prediction_type", 10, 8 },
	{ "is_buffer", 11, 0 },	    { "jank_severity", 12, 9 },
};
