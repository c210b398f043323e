/* SPDX-License-Identifier: MIT */
/*
 * A kernel worker serves everybody. What it did before it last fell idle was for others, so until
 * then a wait for it was a wait for whoever gave it its next work.
 */
#pragma once

#include "query/why/path.h"

/* If the node is a worker that somebody waits for: its last idle time that begins in the range. */
bool tr_worker_find_last_idle(const tr_path *path, const struct tr_node *node, int64_t from_ns,
			      int64_t to_ns, struct tr_interval *idle);
