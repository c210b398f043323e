/* Finishing recordings that were cut off. */
#pragma once

#include "board/session.h"

/*
 * Finishes this host's interrupted recordings of a board, and returns their manifests in a document
 * of schemas/recovery.schema.json. With output, only the newest is finished, into that folder.
 * open() is called at most once, if the board is needed. *needs_board says that it failed, and
 * that a recording waits for it.
 */
json_object *tr_recover(const char *board, const char *output,
			tr_session *(*open)(void *data, GError **error), void *data,
			bool *needs_board, const struct tr_observer *observer,
			const struct tr_wait *wait, GError **error) TR_MUST_CHECK;
