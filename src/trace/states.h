/* SPDX-License-Identifier: MIT */
/*
 * Linux 4.14 changed sched_switch's prev_state, and got it right only in 4.20. Stable and vendor
 * kernels took the fixes at their own pace, and LTTng later still, so no version number tells which
 * encoding a trace has. Its first switches do, and cursors then correct what the reader decoded.
 */
#pragma once

#include "trace/trace.h"

enum tr_state_encoding {
	TR_STATES_AS_READ,
	TR_STATES_INDEX,   /* 1 is S, 2 D, 3 T and so on */
	TR_STATES_SHIFTED, /* one bit too high: 1 is R, 2 S, 4 D */
	TR_STATES_WORD,	   /* the task's own state word, in which 0x80 is dead */
};

/* For a format's open(), where the file says so. It adds the note for the user. */
void tr_states_set_encoding(struct tr_trace *trace, enum tr_state_encoding encoding);

/* Once the reader is open, looks at the first events if the kernel could be such a one. */
void tr_states_find_encoding(struct tr_trace *trace, const struct tr_wait *wait);

void tr_states_correct(enum tr_state_encoding encoding, struct tr_event *events, size_t count);

/* The task's own state word, as it has been since Linux 4.14. */
enum tr_state tr_state_from_word(uint32_t word);
