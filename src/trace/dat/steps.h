/*
 * Steps of the one trace clock that can be set, "tai". Both searches run on opening, each in a pass
 * of its own, and leave a gap that loses no events wherever times cannot be compared.
 */
#pragma once

#include "trace/dat/dat.h"

/* Gives the sources the offsets that make their times go on from where the clock stepped back. */
bool dat_find_steps_back(struct dat *dat, const struct tr_wait *wait, GError **error) TR_MUST_CHECK;

/* For times that already have those offsets. It changes no time. */
bool dat_find_steps_forward(struct dat *dat, const struct tr_wait *wait,
			    GError **error) TR_MUST_CHECK;

static inline void dat_add_step_gap(struct dat *dat, int cpu, uint64_t from_ns, uint64_t to_ns)
{
	struct dat_step_gap gap = { from_ns, to_ns, cpu };

	g_array_append_val(dat->step_gaps, gap);
}
