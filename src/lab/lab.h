/* SPDX-License-Identifier: MIT */
/* Running a plan, and merging its shards.  */
#pragma once

#include "base/observer.h"
#include "lab/folder.h"

#define TR_LAB_ROOT "lab-runs"

struct tr_lab_options {
	const char *root;     /* the folder that holds runs */
	const char *name;     /* of this run; NULL for the date and time */
	const char *baseline; /* in place of the plan's; or NULL */
	const struct tr_observer *observer;
	const struct tr_wait *wait;

	/* Not for merging. */
	enum tr_lab_resume resume;
	unsigned int shard, shards; /* from 1; both 0 for the whole plan */
	unsigned int parallel;	    /* 0 leaves it to the plan */
	bool dry_run;
};

/* Failed budgets and dead boards are in the result, with the exit status that they call for. */
tr_lab_summary *tr_lab_run(const char *plan_path, const struct tr_lab_options *options,
			   GError **error) TR_MUST_CHECK;

/* Makes one run of the shards' runs, which are left as they are. */
tr_lab_summary *tr_lab_merge(const char *const *paths, const struct tr_lab_options *options,
			     GError **error) TR_MUST_CHECK;
