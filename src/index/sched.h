/* SPDX-License-Identifier: MIT */
/* Builds the lanes of CPUs and threads, with the threads' wakeups and samples. */
#pragma once

#include "index/names.h"

struct tr_sched_lanes *tr_sched_lanes_new(struct tr_tracker *tracker, struct tr_names *names);
/* A CPU slice, a state, a wakeup or a handler. */
void tr_sched_lanes_add_span(struct tr_sched_lanes *lanes, const struct tr_span *span);
void tr_sched_lanes_add_event(struct tr_sched_lanes *lanes, struct tr_cursor *cursor,
			      const struct tr_event *event, const struct tr_thread *thread);
/* Writes the rest, fills in the actors and layout->cpus, and frees `lanes`. */
void tr_sched_lanes_finish(struct tr_sched_lanes *lanes, struct tr_index_layout *layout);
