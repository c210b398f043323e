/* SPDX-License-Identifier: MIT */
/*
 * What a lab run stores: its state (run.json), a result for each task, and its summary. The last
 * two are described by schemas/lab.schema.json. Each struct owns its members, and begins with the
 * `source` of base/mapping.h.
 */
#pragma once

#include "base/mapping.h"

enum tr_lab_status { TR_LAB_PASS, TR_LAB_FAIL, TR_LAB_ERROR, TR_LAB_SKIP };
/* "pass", "fail" and so on. */
extern const char *const tr_lab_status_names[];

struct tr_lab_shard {
	json_object *source;
	int64_t index, count; /* from 1 */
};

/* Which old runs keep their recordings; 0 where the plan does not say. */
struct tr_lab_keep {
	json_object *source;
	int64_t runs, days;
};

struct tr_lab_listed_task {
	json_object *source;
	char *board, *job;
	char *place; /* a safe relative path */
	int64_t repetition, shard;
};

/* All that finishing and merging need, so that neither needs the plan or the inventory. */
typedef struct tr_lab_state {
	json_object *source;
	char *schema, *plan, *digest;
	struct tr_lab_keep *keep;   /* or NULL */
	json_object *compare;	    /* values of tr_compare_params, or NULL */
	struct tr_lab_shard *shard; /* NULL for a whole run */
	GPtrArray *tasks;	    /* of struct tr_lab_listed_task */
	char *baseline;		    /* a run's path, or NULL */
	char *started, *finished;   /* ISO 8601, or NULL */
} tr_lab_state;

/* An explanation, of which the lab reads only the sentences. */
struct tr_lab_why {
	json_object *source;
	GPtrArray *summary;
};

/* One verdict: on a recording, on a budget, or on a job against the baseline. */
struct tr_lab_check {
	json_object *source;
	char *name, *message;
	enum tr_lab_status status;
	char *reason; /* NULL for a pass */

	/* Of a budget that found its figure; otherwise `unit` is NULL. */
	char *unit; /* "ns", "count" or "percent" */
	double value, limit;
	struct tr_optional_bool upper_limit;
	struct tr_lab_why *why, *diagnosis; /* or NULL */
	char *view; /* the fragment of the report's address that shows the failed case, or NULL */

	/* Of a comparison; otherwise NULL. */
	char *board, *job;
	GPtrArray *regressions; /* sentences */
};

struct tr_lab_failure {
	json_object *source;
	char *code, *message;
	char *remedy; /* or NULL */
};

typedef struct tr_lab_result {
	json_object *source;
	char *schema, *board, *job;
	int64_t repetition;
	enum tr_lab_status status;
	int64_t attempts, duration_ms;
	char *recording, *report;     /* relative to the run, or NULL */
	struct tr_lab_failure *error; /* or NULL */
	int64_t exit_status;	      /* that the error alone would give */
	GPtrArray *retried;	      /* of struct tr_lab_failure */
	GPtrArray *warnings;
	GPtrArray *checks; /* of struct tr_lab_check: the recording itself, then each budget */
	char *kernel, *loss;
} tr_lab_result;

struct tr_lab_counts {
	json_object *source;
	int64_t pass, fail, error, regressions;
};

typedef struct tr_lab_summary {
	json_object *source;
	char *schema, *plan, *baseline;
	struct tr_lab_shard *shard;
	char *started, *run, *folder; /* NULL for a dry run */
	enum tr_lab_status status;
	int64_t exit_status;
	struct tr_lab_counts *counts;
	GPtrArray *jobs;	/* of tr_lab_result */
	GPtrArray *comparisons; /* of struct tr_lab_check */
	GPtrArray *pruned;	/* the names of runs */
} tr_lab_summary;

/* Without tasks. `keep` and `compare` are the checked members of a plan, or NULL. */
tr_lab_state *tr_lab_state_new(const char *plan, const char *digest, json_object *keep,
			       json_object *compare);
tr_lab_state *tr_lab_state_copy(const tr_lab_state *state);
/* An index of 0 makes it a whole run. */
void tr_lab_state_set_shard(tr_lab_state *state, int64_t index, int64_t count);
tr_lab_state *tr_lab_state_read(const char *path, GError **error) TR_MUST_CHECK;
bool tr_lab_state_write(const tr_lab_state *state, const char *path, GError **error) TR_MUST_CHECK;
void tr_lab_state_free(tr_lab_state *state);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_lab_state, tr_lab_state_free)

/* A check without a figure. It is freed with the result or summary that it is added to. */
struct tr_lab_check *tr_lab_check_new(const char *name, enum tr_lab_status status,
				      const char *reason, const char *format, ...)
	G_GNUC_PRINTF(4, 5);
/*
 * Keeps a copy of a document of schemas/why.schema.json, which may be NULL. Its window becomes the
 * view of a check that has none.
 */
void tr_lab_check_set_why(struct tr_lab_check *check, json_object *why);
/* The same for schemas/diagnosis.schema.json. */
void tr_lab_check_set_diagnosis(struct tr_lab_check *check, json_object *diagnosis);
/* A figure in one of the checks' units. */
char *tr_lab_figure_text_new(double value, const char *unit);

struct tr_lab_failure *tr_lab_failure_new(const GError *error);

/* A pass without checks. */
tr_lab_result *tr_lab_result_new(const char *board, const char *job, int64_t repetition);
void tr_lab_result_clear_checks(tr_lab_result *result);
tr_lab_result *tr_lab_result_read(const char *path, GError **error) TR_MUST_CHECK;
bool tr_lab_result_write(const tr_lab_result *result, const char *path,
			 GError **error) TR_MUST_CHECK;
void tr_lab_result_free(tr_lab_result *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_lab_result, tr_lab_result_free)

/* Without jobs, and with nothing counted. */
tr_lab_summary *tr_lab_summary_new(const tr_lab_state *state);
tr_lab_summary *tr_lab_summary_read(const char *path, GError **error) TR_MUST_CHECK;
bool tr_lab_summary_write(const tr_lab_summary *summary, const char *path,
			  GError **error) TR_MUST_CHECK;
json_object *tr_lab_summary_to_json(const tr_lab_summary *summary);
void tr_lab_summary_free(tr_lab_summary *summary);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_lab_summary, tr_lab_summary_free)
