/* SPDX-License-Identifier: MIT */
/* How the functions' shares of each sampled event changed. They get no verdict. */
#pragma once

#include "query/compare/compare.h"

/* Adds one group's rows to comparison->shares, and notes on events that only one side has. */
bool tr_comparison_add_shares(tr_comparison *comparison, const char *group,
			      GPtrArray *const runs[TR_N_SIDES], const char *board,
			      const struct tr_wait *wait, GError **error) TR_MUST_CHECK;
