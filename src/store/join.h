/* SPDX-License-Identifier: MIT */
/*
 * A recording that is made of other traces. Each lies in a folder of its own, as it was, and
 * parts.json says how their times become one.
 */
#pragma once

#include "base/observer.h"
#include "base/wait.h"
#include "trace/manifest.h"

struct tr_join_input {
	const char *path;
	const char
		*machine; /* traces with one name are of one boot; NULL in all to find that out */
	/* Added to its times, gives those of its machine's first trace, or else of the first of
	 * all. */
	struct tr_optional_int offset_ns;
};

/* Copies the traces into a new recording. `by` is as in trace/merge/align.h. */
tr_manifest *tr_join_traces(const struct tr_join_input *inputs, size_t count, const char *by,
			    const char *output, const struct tr_wait *wait,
			    GError **error) TR_MUST_CHECK;

/* What every such manifest starts from. */
tr_manifest *tr_join_manifest_new(const char *folder);
/* A name for a machine's folder that is not in `taken` yet, to which it is added. */
const char *tr_join_choose_folder(const char *machine, GPtrArray *taken);
