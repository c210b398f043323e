/* SPDX-License-Identifier: MIT */
/* Where an event of a merged trace, of a cut or of one machine's view was read. */
#pragma once

#include "trace/trace.h"

/* Changes *event to the one that a reader made, and returns that one's cursor. */
struct tr_cursor *tr_cursor_find_original(struct tr_cursor *cursor, const struct tr_event **event);

/* The format of that reader, as in tr_trace_info: "perfetto", and never "merged". */
const char *tr_cursor_get_format(struct tr_cursor *cursor, const struct tr_event *event);
