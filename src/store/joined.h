/* SPDX-License-Identifier: MIT */
/* The manifest of a recording that is made of other traces. */
#pragma once

#include "trace/merge/layout.h"

/* Lends the new entry of manifest->traces. */
struct tr_manifest_trace *tr_joined_add_trace(tr_manifest *manifest, const char *machine,
					      const char *origin);

/*
 * Writes parts.json into the folder, which has the traces, and reads the whole to its end. Then
 * the layout's manifest lacks only its files.
 */
bool tr_joined_describe(const struct tr_layout *layout, const tr_parts *parts, const char *folder,
			const struct tr_wait *wait, GError **error) TR_MUST_CHECK;
