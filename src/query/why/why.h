/* SPDX-License-Identifier: MIT */
/*
 * Why a thread was slow: what it did with a window of time, whom it waited for, and what the trace
 * cannot tell. The answer is a document of schemas/why.schema.json, whose "summary" is a list of
 * plain sentences. Names in it come from the trace and are untrusted.
 */
#pragma once

#include "base/json.h"
#include "index/index.h"

/* Start from TR_WHY_QUERY_INIT, which asks for the worst wakeup of a thread that is not own. */
struct tr_why_query {
	const char *thread; /* an id, a name or a pattern with * and ?; NULL for any */
	int32_t tid;	    /* the same as a number, or TR_NO_TID */
	/* The window, on the trace's clock. Without one: the whole life of a chosen thread. */
	int64_t from_ns, to_ns;
	/* Or the longest interval from a marker with one text to the next with the other. */
	const char *from_marker, *to_marker;
	/* Narrow the window to its worst wakeup latency. Implied when no thread is chosen. */
	bool worst_wakeup;
	const char
		*board; /* that has the thread; NULL for any. Waits are followed to the others. */
};

#define TR_WHY_QUERY_INIT \
	((struct tr_why_query){ .tid = TR_NO_TID, .from_ns = TR_NO_TIME, .to_ns = TR_NO_TIME })

/* Checks what can be checked without a trace. */
bool tr_why_query_check(const struct tr_why_query *query, GError **error) TR_MUST_CHECK;

/*
 * One index serves any number of questions, from any thread. Fails with TR_ERROR_NOT_FOUND when
 * the trace has no such thread, marker or wakeup, or no scheduler events at all.
 */
json_object *tr_why_explain(const tr_index *index, const struct tr_why_query *query,
			    const struct tr_wait *wait, GError **error) TR_MUST_CHECK;

/* For a single question: opens the index too. */
json_object *tr_why_explain_trace(struct tr_trace *trace, const struct tr_why_query *query,
				  const struct tr_wait *wait, GError **error) TR_MUST_CHECK;

/* An actor or a device (causes.h), as the schema has a culprit; NULL for TR_NOBODY. */
json_object *tr_why_culprit_new(const tr_index *index, uint32_t culprit);
