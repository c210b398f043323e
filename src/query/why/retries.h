/* SPDX-License-Identifier: MIT */
/*
 * A program often waits with a short timeout, and tries again until the answer comes. Each try that
 * times out is then a wait for whoever ends the last one.
 */
#pragma once

#include "query/why/path.h"

/* What is known of one thread's tries, on a walk forward in time. Empty when zeroed. */
struct tr_retries {
	uint64_t next; /* the first interval that has not been looked at */
	bool answered;
	struct tr_interval last;
};

/* The last try, if the thread's interval at that place is an earlier one; else NULL. */
const struct tr_interval *tr_retries_get_last(struct tr_retries *retries, const tr_path *path,
					      uint32_t thread, uint64_t place, int64_t to_ns);
