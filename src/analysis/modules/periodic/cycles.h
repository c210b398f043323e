/* SPDX-License-Identifier: MIT */
/* Turns one thread's releases into cycles, holding back those that cannot be judged yet. */
#pragma once

#include "analysis/module.h"
#include "analysis/modules/periodic/pace.h"

/* When the last slice in each row of a track ends. */
struct tr_rows_in_use {
	uint64_t *ends_ns;
	unsigned int count;
};

/* Gives a span the first row that is free; the last row takes all that do not fit. */
void tr_rows_in_use_place(struct tr_rows_in_use *rows, struct tr_span *span);

/* Start from zeros, with `pass` and `thread`. */
struct tr_cycles {
	struct tr_pass *pass;
	const struct tr_thread *thread;
	struct tr_pace pace;
	/* With a pace, the first began the cycle that is open, unless it is a gap. */
	struct tr_release *held;
	size_t count, capacity;
	bool dropped_some;
	unsigned int vain_looks;  /* since the last pace */
	unsigned int ignoring;	  /* so many more interrupts */
	uint64_t last_running_ns; /* of the cycle before the open one; 0 if they do not compare */
	struct tr_rows_in_use rows;
};

/* Asked before each interrupt's release is made. */
static inline bool tr_cycles_take_interrupt(struct tr_cycles *cycles)
{
	if (!cycles->ignoring)
		return true;
	cycles->ignoring--;
	return false;
}

/* A cancelled release needs no `due_ns`, and a gap only `waited_ns`. */
void tr_cycles_add(struct tr_cycles *cycles, const struct tr_release *release);
/* For a timer whose first start was of another kind than the rest, as a timerfd's can be. */
void tr_cycles_amend_first(struct tr_cycles *cycles, uint64_t source, uint64_t new_source);
/* Judges what is held, which must end with a gap. */
void tr_cycles_finish(struct tr_cycles *cycles);
void tr_cycles_clear(struct tr_cycles *cycles);
