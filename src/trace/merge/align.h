/* SPDX-License-Identifier: MIT */
/* Finding how one trace's times become another's. */
#pragma once

#include "trace/merge/source.h"

struct tr_alignment {
	/* What is asked. */
	const tr_source *anchor, *source;
	bool one_boot;
	const char *by; /* "readings", "wall" or "clock"; NULL for the best that there is */
	struct tr_optional_int offset_ns; /* given by the user, and then preferred to all */

	/* What is found, besides the snapshots. The errors are known only with readings. */
	const char *aligned_by;
	struct tr_optional_int anchor_error_ns, error_ns;
	struct tr_optional_int anchor_round_trip_ns, round_trip_ns;
	bool may_differ;		/* aligned by clock, but the two are not known to be one */
	bool anchor_unsteady, unsteady; /* see struct tr_fit */
};

/* Whether two names, as ftrace or LTTng has them, mean one clock on that architecture. */
bool tr_clocks_are_same(const char *one, const char *other, const char *arch);

/* Gives the part the snapshots that take the source's times to the anchor's clock. */
bool tr_align(struct tr_alignment *alignment, struct tr_part *part, GError **error) TR_MUST_CHECK;
