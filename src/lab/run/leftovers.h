/* SPDX-License-Identifier: MIT */
/*
 * A recording that breaks off leaves a journal and a hidden folder for `recover`. In a lab nobody
 * may ever run that, so they last only until the recording, or the plan, is tried again.
 */
#pragma once

#include "lab/run/plan.h"

/* Those of earlier attempts at the recording `output`. */
void tr_lab_drop_attempts(const char *board, const char *output);

/* Those on the plan's boards from its earlier runs, and from runs whose folder is gone. */
void tr_lab_drop_leftovers(const tr_lab_plan *plan);
