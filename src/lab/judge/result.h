/* SPDX-License-Identifier: MIT */
/* The verdict on one recording. */
#pragma once

#include "base/wait.h"
#include "lab/folder.h"
#include "lab/task.h"

/* There is no recording to judge. `budgets` (which may be NULL) are listed as skipped. */
void tr_lab_result_set_error(tr_lab_result *result, const GError *cause, const GPtrArray *budgets);

/* Reads the task's recording, judges its budgets, and writes its report if `reports` says so. */
bool tr_lab_result_judge(tr_lab_result *result, const tr_lab_folder *folder,
			 const struct tr_lab_task *task, const char *reports,
			 const struct tr_wait *wait, GError **error) TR_MUST_CHECK;
