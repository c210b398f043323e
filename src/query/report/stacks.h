/* SPDX-License-Identifier: MIT */
/* Counts equal call stacks for each thread, whichever tracer took them. */
#pragma once

#include "query/report/report.h"

struct tr_stacks;

struct tr_stacks *tr_stacks_new(struct tr_trace *trace);
void tr_stacks_free(struct tr_stacks *stacks);

/* A sample, or a stack with the type of the event before it on its CPU. Both may be NULL. */
void tr_stacks_add(struct tr_stacks *stacks, struct tr_cursor *cursor, const struct tr_event *event,
		   const struct tr_thread *thread, const struct tr_event_type *cause);

/* Charges `ns` of a state off the CPU to the stack with which the thread left it, if any. */
void tr_stacks_add_wait(struct tr_stacks *stacks, const struct tr_span *state, uint64_t ns);

/* Sets the samples, the profiles, the functions and the stacks. NULL stands for no stacks. */
void tr_report_add_stacks(tr_report *report, const struct tr_stacks *stacks);
/* The longest blocked first, and then the heaviest. */
void tr_report_sort_stacks(GPtrArray *rows);
