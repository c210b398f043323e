/* SPDX-License-Identifier: MIT */
/*
 * The folder of one run, among those of other runs:
 *
 *	run.json			what the run is to do, and whether it has finished
 *	jobs/BOARD/JOB/N/		a recording
 *	results/BOARD/JOB/N.json	its verdict, written once it is final
 *	reports/BOARD/JOB/N.html
 *	summary.json, summary.md, junit.xml, lava.txt, index.html, compare.json
 */
#pragma once

#include "base/file.h"
#include "lab/documents.h"

#define TR_LAB_LATEST "latest"	/* a link to the newest run, beside the runs */
#define TR_LAB_KEEP_FILE "KEEP" /* in a run whose recordings are never pruned */

typedef struct tr_lab_folder {
	char *path; /* absolute, with no symbolic link in it */
	char *name;
	tr_lab_state *state;
	int lock;
} tr_lab_folder;

/* Reads a run without locking it.  */
tr_lab_folder *tr_lab_folder_open(const char *path, GError **error) TR_MUST_CHECK;
void tr_lab_folder_free(tr_lab_folder *folder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_lab_folder, tr_lab_folder_free)

/* Fails with TR_ERROR_BUSY while another process has the run. */
bool tr_lab_folder_lock(tr_lab_folder *folder, GError **error) TR_MUST_CHECK;

enum tr_lab_resume { TR_LAB_RESUME_RECENT, TR_LAB_RESUME_ANY, TR_LAB_RESUME_NEVER };

/*
 * The locked folder for the run that `state` describes, under `root`: the run of that name (which
 * may be NULL), an interrupted one of the same plan, or else a new one. Makes it root/latest.
 */
tr_lab_folder *tr_lab_folder_take(const char *root, const char *name, enum tr_lab_resume resume,
				  const tr_lab_state *state, GError **error) TR_MUST_CHECK;

/* Whether tr_lab_folder_take() with the same arguments would carry `run` on. */
bool tr_lab_folder_would_resume(const tr_lab_folder *run, const char *root, const char *name,
				enum tr_lab_resume resume, const tr_lab_state *state);
/* Notes the time at which the run finished, or that it has not. */
bool tr_lab_folder_set_finished(tr_lab_folder *folder, bool finished, GError **error) TR_MUST_CHECK;

/* The runs in root of the same plan and shard as `state`, newest first. */
GPtrArray *tr_lab_folder_list(const char *root, const tr_lab_state *state);

/* Whether one of the run's tasks is for this shard. */
bool tr_lab_folder_has_task(const tr_lab_folder *folder, const struct tr_lab_listed_task *task);

enum tr_lab_part { TR_LAB_RECORDING, TR_LAB_RESULT, TR_LAB_REPORT };

/* Letters, digits, dots and dashes stay; anything else, and a leading dot, becomes "_". */
char *tr_lab_slug_new(const char *name);
/* Where a task keeps that part; relative to the run if folder is NULL. */
char *tr_lab_path_new(const tr_lab_folder *folder, enum tr_lab_part part, const char *place);
bool tr_lab_make_parent(const char *path, GError **error) TR_MUST_CHECK;
