/* Finds what is going on at the two ends of a range of one machine's trace. */
#pragma once

#include "trace/cut.h"

/* Both ends belong to the range. It reads all of `whole`: a thread's process can be learnt late. */
tr_cut_edges *tr_cut_edges_new(struct tr_trace *whole, uint64_t from_ns, uint64_t to_ns,
			       const struct tr_wait *wait, GError **error) TR_MUST_CHECK;
