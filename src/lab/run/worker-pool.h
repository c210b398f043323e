/* SPDX-License-Identifier: MIT */
/* Works through tasks: several boards at once, one task at a time on each. */
#pragma once

#include "base/observer.h"
#include "lab/folder.h"
#include "lab/run/plan.h"

struct tr_lab_work {
	const tr_lab_plan *plan;
	const GPtrArray *tasks; /* some of the plan's, in its order */
	/* Where each result is saved as it comes; NULL to check the requests and record nothing. */
	const tr_lab_folder *folder;
	unsigned int parallel;
	const struct tr_observer *observer;
	const struct tr_wait *wait;
};

/*
 * Each task's tr_lab_result. What goes wrong on a board is in its results; this fails only
 * if the wait ends or a result cannot be saved.
 */
GPtrArray *tr_lab_work_run(const struct tr_lab_work *work, GError **error) TR_MUST_CHECK;
