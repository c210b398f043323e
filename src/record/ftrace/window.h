/* SPDX-License-Identifier: MIT */
/*
 * When the buffer recorded, for cutting its companions' traces to that time. Its events cannot
 * tell: a thread that is followed may run for seconds without one.
 */
#pragma once

#include "record/recorder.h"

/* Once the start and halt stages have their commands. Does nothing without companions. */
void tr_window_plan(tr_plan *plan);
void tr_window_finish(struct tr_draft *draft);
