/* SPDX-License-Identifier: MIT */
/* The counts and the end of a fetched buffer, which others may have read and may still fill. */
#pragma once

#include "record/ftrace/spool.h"

/*
 * Makes the spool's statistics those of the events that were to be fetched, and warns of what the
 * trace lacks. Returns the time at which the trace ends, or UINT64_MAX.
 */
uint64_t tr_existing_settle(struct tr_draft *draft, tr_spool *spool);
