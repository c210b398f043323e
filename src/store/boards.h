/* SPDX-License-Identifier: MIT */
/*
 * The recording of several boards: a folder with each board's own recording in it. It is published
 * where it lies, and again whenever `recover` brings a board that was missing.
 */
#pragma once

#include "base/wait.h"
#include "trace/manifest.h"

/* Has the id, the folder, and in `traces` a path for each name. id and output may be NULL. */
tr_manifest *tr_boards_manifest_new(const GPtrArray *names, const char *id, const char *output,
				    GError **error) TR_MUST_CHECK;

/* Joins the boards whose recordings can be read. Give the others their `failure` first. */
bool tr_boards_publish(tr_manifest *whole, const struct tr_wait *wait,
		       GError **error) TR_MUST_CHECK;
/* Whether a failure to join came from the host or an interruption. Accepts NULL. */
bool tr_boards_may_join_later(const GError *error);
void tr_boards_discard(const tr_manifest *whole);

/* After one board's recording has been published. NULL with no error if it stands alone. */
tr_manifest *tr_boards_rejoin(const tr_manifest *board, const struct tr_wait *wait,
			      GError **error) TR_MUST_CHECK;

/* Fails with TR_ERROR_RECORD, and names them, if boards are missing from the recording. */
bool tr_boards_check_all_there(const tr_manifest *manifest, GError **error) TR_MUST_CHECK;
