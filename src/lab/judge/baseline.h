/* SPDX-License-Identifier: MIT */
/* The earlier run that a run is compared with. */
#pragma once

#include "lab/lab.h"

/* Checks that `path` (NULL: none) is a run with recordings, and notes it in a run's state. */
bool tr_lab_baseline_set(tr_lab_state *state, const char *path,
			 const struct tr_lab_options *options, GError **error) TR_MUST_CHECK;

/* Marks the run's baseline, so that no plan's rule prunes it. */
void tr_lab_baseline_protect(const tr_lab_folder *folder, const struct tr_observer *observer);

/* Adds a check for each job of each board that has recordings. */
bool tr_lab_baseline_compare(const tr_lab_folder *folder, GPtrArray *comparisons,
			     const struct tr_wait *wait, GError **error) TR_MUST_CHECK;
