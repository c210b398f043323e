/* SPDX-License-Identifier: MIT */
/* Numbers the actors, calls and stacks of a timeline while it is built. */
#pragma once

#include "analysis/span.h"
#include "analysis/timeline/index.h"

struct tr_names {
	tr_timeline *timeline;
	GArray *threads; /* actors, by the tracker's index */
	GHashTable *handlers, *calls, *stacks;
	GString *text;
};

void tr_names_init(struct tr_names *names, tr_timeline *timeline);
void tr_names_clear(struct tr_names *names);

/* These give an index of the timeline's actors; TR_NOBODY for NULL. */
uint32_t tr_names_add_thread(struct tr_names *names, const struct tr_thread *thread);
uint32_t tr_names_add_handler(struct tr_names *names, const struct tr_span *span);
uint32_t tr_names_add_waker(struct tr_names *names, const struct tr_waker *waker);

/* 0 for NULL, and once there are more names than an interval can number. */
uint16_t tr_names_add_call(struct tr_names *names, const struct tr_span *open);
/* The stack `inner` (0 for none), continued by the frames. */
uint32_t tr_names_add_stack(struct tr_names *names, uint32_t inner, const struct tr_frame *frames,
			    size_t count);

/* Gives the threads the names that they had in the end. */
void tr_names_finish(struct tr_names *names, const struct tr_threads *threads);
