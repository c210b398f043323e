/* Copying what a job offers, under SHA-256. */
#pragma once

#include "record/deliver/remote.h"

/*
 * Copies the offered files into dir; each gets its name there only once its hash matches. Files
 * that have arrived before are passed over, and a broken copy goes on where it stopped. A mismatch
 * is TR_ERROR_CHECKSUM and may be tried again. Progress goes to observer. On success they
 * are on the host's disk, so that the board's copies may go.
 */
bool tr_fetch(tr_session *session, const tr_offer *offer, const char *dir,
	      const struct tr_observer *observer, const struct tr_wait *wait,
	      GError **error) TR_MUST_CHECK;

/* What a command in the session's shell prints, under SHA-256 too. It should be text. */
char *tr_fetch_output(tr_session *session, const char *command, const struct tr_wait *wait,
		      GError **error) TR_MUST_CHECK;

/* Removes the board's copies, once fetched. */
bool tr_fetch_release(tr_session *session, const tr_offer *offer, const struct tr_wait *wait,
		      GError **error) TR_MUST_CHECK;
