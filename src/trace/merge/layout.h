/* SPDX-License-Identifier: MIT */
/* Putting traces on one timeline: the parts.json that joins them, and what the manifest says of it.
 */
#pragma once

#include "trace/manifest.h"
#include "trace/merge/source.h"

struct tr_layout_piece {
	const tr_source *source;
	struct tr_manifest_trace *entry; /* gives the path and the machine; the rest is filled in */
	struct tr_optional_int offset_ns; /* given by the user */
};

struct tr_layout {
	const struct tr_layout_piece
		*pieces; /* at most TR_MAX_PARTS; the times become the first one's */
	size_t count;
	bool one_boot;	       /* otherwise each piece is another machine */
	const char *by;	       /* as in struct tr_alignment */
	bool may_lie_apart;    /* no overlap is asked for */
	tr_manifest *manifest; /* receives the warnings */
};

tr_parts *tr_layout_parts_new(const struct tr_layout *layout, GError **error) TR_MUST_CHECK;
