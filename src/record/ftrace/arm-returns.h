/* SPDX-License-Identifier: MIT */
/*
 * Where a function of 32-bit ARM code returns. The kernel's return probe goes back to the caller in
 * ARM state, which crashes a caller of Thumb code, such as Debian's C library. A plain probe on
 * each instruction that returns does no harm.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct tr_arm_return {
	uint64_t offset;
	unsigned int popped_bytes; /* what it takes off the stack */
};

/*
 * Appends to returns those of the function whose code lies at offset. False if there is none, or if
 * the function can leave in another way: by a jump to another, or to a place that it computes.
 */
bool tr_arm_find_returns(GBytes *code, uint64_t offset, GArray *returns);
