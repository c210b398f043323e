/* SPDX-License-Identifier: MIT */
/* A lab plan, checked as far as the host alone can and spread out into single recordings. */
#pragma once

#include "lab/documents.h"
#include "lab/task.h"

#define TR_LAB_MAX_TASKS 10000

typedef struct tr_lab_plan {
	json_object *json;
	char *name;
	char *digest;	      /* of the plan and the boards that it came to */
	json_object *connect; /* values of tr_board_params, or NULL */
	char *baseline;	      /* a path, or NULL */
	const char *reports;  /* "all", "failed" or "none" */
	unsigned int parallel;
	GPtrArray *jobs;
	GPtrArray *tasks; /* a board's are together, in the order in which they run */
} tr_lab_plan;

tr_lab_plan *tr_lab_plan_load(const char *path, GError **error) TR_MUST_CHECK;
void tr_lab_plan_free(tr_lab_plan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_lab_plan, tr_lab_plan_free)

/* For each task, which of `count` shards it belongs to, from 1. */
unsigned int *tr_lab_plan_shards_new(const tr_lab_plan *plan, unsigned int count);

/* The state of a run of the plan, or of its `shard` of `shards` unless those are 0. */
tr_lab_state *tr_lab_plan_state_new(const tr_lab_plan *plan, unsigned int shard,
				    unsigned int shards);
