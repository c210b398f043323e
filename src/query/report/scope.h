/* SPDX-License-Identifier: MIT */
/* The part of a trace that a report covers. */
#pragma once

#include "analysis/threads.h"
#include "query/report/report.h"

typedef struct tr_scope {
	uint64_t from_ns, to_ns;
	GByteArray *cpus;    /* a flag for each CPU; NULL for all */
	GByteArray *threads; /* a flag for each thread's index; NULL for all */
	bool narrowed;
} tr_scope;

/*
 * A NULL selection is the whole trace. To choose threads without an index it reads the trace once,
 * as names and processes can be learnt late.
 */
bool tr_scope_init(struct tr_scope *scope, struct tr_trace *trace, const struct tr_index *index,
		   const struct tr_report_selection *selection, const struct tr_wait *wait,
		   GError **error) TR_MUST_CHECK;
void tr_scope_clear(struct tr_scope *scope);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(tr_scope, tr_scope_clear)

static inline bool tr_scope_has_cpu(const struct tr_scope *selection, int cpu)
{
	const GByteArray *flags = selection->cpus;

	return !flags || (cpu >= 0 && flags->data[cpu]);
}

static inline bool tr_scope_has_thread(const struct tr_scope *selection,
				       const struct tr_thread *thread)
{
	const GByteArray *flags = selection->threads;

	return !flags || (thread && thread->index < flags->len && flags->data[thread->index]);
}

/* Whether all of the span is selected. */
static inline bool tr_scope_has_span(const struct tr_scope *selection, const struct tr_span *span)
{
	return span->start_ns >= selection->from_ns && span->end_ns <= selection->to_ns &&
	       tr_scope_has_cpu(selection, span->cpu) &&
	       tr_scope_has_thread(selection, span->thread);
}
