/* SPDX-License-Identifier: MIT */
/* What threads, spans and frames are called, so that every command and format says the same. */
#pragma once

#include "analysis/span.h"
#include "base/units.h"

/* Whether a thread's name is that text, or what the kernel keeps of it. */
bool tr_name_is(const char *wanted, const char *name);
/* The same, or it fits the text as a glob. */
bool tr_name_matches(const char *pattern, const char *name);

/* A span's `name`, or the symbol at its `id`; NULL if it has only a number or an address. */
const char *tr_span_get_name(const struct tr_trace *trace, unsigned int kind, int64_t id,
			     const char *name);
/* What stands in for the name then: "0xffff0010", "irq_33". */
struct tr_short_text tr_span_id_text(unsigned int kind, int64_t id);

/*
 * The leader of the process that a named track belongs to, or NULL. `writer` put a span on it at
 * that time, and may be NULL. Ask after the pass.
 */
const struct tr_thread *tr_track_get_process(const struct tr_track *track,
					     const struct tr_threads *threads,
					     const struct tr_thread *writer, uint64_t ts_ns);
/* A counter's value, with the digits that it takes to read it back. */
struct tr_short_text tr_value_text(double value);

/* Its symbol; else its module, "[libc.so.6]", so that equal stacks still add up; else its address.
 */
void tr_frame_append_name(GString *out, const struct tr_frame *frame);
/* Whether a kernel function is the tracer's own, with which a stack taken at an event starts. */
bool tr_symbol_is_tracers(const char *symbol);

/* "tracerec" or "ssh", as manifests and reports have it; NULL for none. */
const char *tr_owner_name(enum tr_owner owner);
