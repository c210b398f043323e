/* SPDX-License-Identifier: MIT */
/*
 * From readings of a board's clock to a conversion into the host's, with a bound on its error.
 *
 * A reading says that the host's time less the board's lay in an interval, however unequal the two
 * directions of the link are. If the clocks' rates are steady, that difference is a line through
 * all intervals. The fit is one of those lines, and the bound is how far any other can be from it.
 */
#pragma once

#include "trace/clock.h"
#include "trace/manifest.h"

/* Beyond the first and the last reading, a drift is taken to be below this unless they show more.
 */
#define TR_FIT_USUAL_PPM 1000
#define TR_FIT_MAX_READINGS 1024

struct tr_fit {
	struct tr_clock clock; /* to the host's CLOCK_MONOTONIC_RAW */
	int64_t error_ns;      /* anywhere from from_ns to until_ns */
	int64_t round_trip_ns; /* the shortest */
	bool unsteady;	       /* no line fits, so the conversion goes from reading to reading */
};

/* The times are the board's. False if there is no reading, too many, or one that cannot be true. */
bool tr_fit_init(struct tr_fit *fit, const struct tr_clock_readings *readings, uint64_t from_ns,
		 uint64_t until_ns) TR_MUST_CHECK;
void tr_fit_clear(struct tr_fit *fit);
typedef struct tr_fit tr_fit;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(tr_fit, tr_fit_clear)

/* The other way: from the host's clock to the board's. `inverse` starts as all zeros. */
void tr_fit_invert(const struct tr_fit *fit, struct tr_clock *inverse);
