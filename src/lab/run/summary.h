/* SPDX-License-Identifier: MIT */
/* The end of a run: its summary, the comparison with its baseline, its files, and pruning. */
#pragma once

#include "lab/lab.h"

/* Sets the counts, the status and the exit status from the jobs and comparisons. */
void tr_lab_summary_add_up(tr_lab_summary *summary);

/* From the stored results. A task without one counts as an error. */
tr_lab_summary *tr_lab_finish(tr_lab_folder *folder, const struct tr_lab_options *options,
			      GError **error) TR_MUST_CHECK;
