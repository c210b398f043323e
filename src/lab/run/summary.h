/* SPDX-License-Identifier: MIT */
/* The end of a run: its summary, the comparison with its baseline, its files, and pruning. */
#pragma once

#include "lab/lab.h"

/* A summary of results that are not stored anywhere. Takes `jobs`. */
json_object *tr_lab_summary_new(json_object *state, json_object *jobs);

/* From the stored results. A task without one counts as an error. */
json_object *tr_lab_finish(tr_lab_folder *folder, const struct tr_lab_options *options,
			   GError **error) TR_MUST_CHECK;
