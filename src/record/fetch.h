/* Copying what a job offers, under SHA-256. */
#pragma once

#include "record/remote.h"

/*
 * Copies the offered files into dir; each gets its name there only once its hash matches. Files
 * that have arrived before are passed over, and a broken copy goes on where it stopped. A mismatch
 * is TR_ERROR_CHECKSUM and may be tried again. Progress goes to observer.
 */
bool tr_fetch(tr_session *session, const tr_offer *offer, const char *dir,
	      const struct tr_observer *observer, const struct tr_wait *wait,
	      GError **error) TR_MUST_CHECK;

/* Removes the board's copies, once fetched. */
bool tr_fetch_release(tr_session *session, const tr_offer *offer, const struct tr_wait *wait,
		      GError **error) TR_MUST_CHECK;
