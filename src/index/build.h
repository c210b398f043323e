/* SPDX-License-Identifier: MIT */
#pragma once

#include "index/file.h"
#include "trace/trace.h"

/* Fails if the trace cannot be read. If the file cannot be written, it stops early and succeeds. */
bool tr_index_build(struct tr_trace *trace, tr_index_writer *file, const struct tr_wait *wait,
		    GError **error) TR_MUST_CHECK;
