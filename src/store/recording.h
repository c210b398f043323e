/* Recording folders: manifest.json, SHA256SUMS and the tracer's files. */
#pragma once

#include "base/wait.h"
#include "trace/manifest.h"

#define TR_RECORDINGS_DIR "recordings"

/* Refuses a path that is taken; an empty folder is not. */
bool tr_recording_check_free(const char *path, GError **error) TR_MUST_CHECK;

/* recordings/BOARD-DATE-TIME, and the start of id. */
char *tr_recording_default_path_new(const char *board, const char *id);

/*
 * Hashes the files in staging into the manifest's "files", writes SHA256SUMS and manifest.json,
 * and renames the folder to path. A folder "work" in it is left out, and removed afterwards.
 */
bool tr_recording_publish(const char *staging, const char *path, tr_manifest *manifest,
			  const struct tr_wait *wait, GError **error) TR_MUST_CHECK;
/* The part of publishing that follows the rename. It may be done again. */
bool tr_recording_complete(const char *path, GError **error) TR_MUST_CHECK;

/* Whether a path inside a recording is one that publishing writes. */
bool tr_recording_is_own_file(const char *relative);

tr_manifest *tr_recording_read_manifest(const char *path, GError **error) TR_MUST_CHECK;

/* As schemas/verify.schema.json. Damage is in the result; only an unreadable manifest fails. */
json_object *tr_recording_verify(const char *path, const struct tr_wait *wait,
				 GError **error) TR_MUST_CHECK;

/* The same, but damage fails with TR_ERROR_CHECKSUM. */
bool tr_recording_check_intact(const char *path, const struct tr_wait *wait,
			       GError **error) TR_MUST_CHECK;

/* As schemas/recordings.schema.json: the recordings at or below dir, oldest first. */
json_object *tr_recording_list(const char *dir, const struct tr_wait *wait,
			       GError **error) TR_MUST_CHECK;
