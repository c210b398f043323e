/* SPDX-License-Identifier: MIT */
/* Whether latencies got worse between two recordings, folders of repetitions, or lab runs. */
#pragma once

#include "base/params.h"
#include "base/wait.h"

/* kind, name, statistic, threshold, min_change and alpha; a lab plan can include the table. */
extern const struct tr_param tr_compare_params[];

/*
 * As schemas/compare.schema.json; "regressed" is the verdict. `params` holds checked values of that
 * table, or is NULL. Fails if nothing at all can be compared. So does a recording
 * that cannot be read, unless there is the table `unreadable` to take its group and its GError.
 */
json_object *tr_compare(const char *old_path, const char *new_path, json_object *params,
			GHashTable *unreadable, const struct tr_wait *wait,
			GError **error) TR_MUST_CHECK;
