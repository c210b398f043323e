/* Writing a trace of any format for other viewers. */
#pragma once

#include "trace/trace.h"

#include <stdio.h>

#define TR_EXPORT_PARTIAL "only a part of a damaged trace was read"

struct tr_export_counts {
	uint64_t events; /* that the tracer wrote */
	uint64_t bytes;
	/* Switches to idle that end a thread's time on a CPU where the trace stops showing it. */
	uint64_t added_switches;
};

/*
 * Both read all that `cursor` delivers, from time 0; ask it for the loss afterwards. Errors of
 * writing are left on `out`. A Perfetto trace takes each machine in turn, with a cursor of its own;
 * `trace` is that machine, or a cut of it.
 */
bool tr_export_perfetto(struct tr_trace *whole, unsigned int machine, struct tr_trace *trace,
			struct tr_cursor *cursor, bool compress, FILE *out,
			struct tr_export_counts *counts, const struct tr_wait *wait,
			GError **error) TR_MUST_CHECK;
bool tr_export_systrace(struct tr_trace *trace, struct tr_cursor *cursor, FILE *out,
			struct tr_export_counts *counts, GError **error) TR_MUST_CHECK;
