/* Getting a job's files off the board, which a recording and its recovery share. */
#pragma once

#include "record/deliver/journal.h"
#include "record/deliver/remote.h"

struct tr_delivery {
	tr_remote *remote;
	tr_journal *journal;
	const struct tr_observer *observer;
	const struct tr_wait *wait;
	bool recovering; /* what the board cannot add to the trace now, it never will */
};

/* Fetches remote->offer. After a mismatch it asks for the offer anew, a few times. */
bool tr_deliver_offer(const struct tr_delivery *delivery, bool *last, GError **error) TR_MUST_CHECK;

/*
 * From the last offer: fetches it and what the recorder then asks for, reconnecting if the link
 * breaks, and notes in the journal that the board is no longer needed.
 */
bool tr_deliver_rest(const struct tr_delivery *delivery, GError **error) TR_MUST_CHECK;

/* Reconnects, trying for as long as the link's timeout, and takes over the job. */
bool tr_deliver_reconnect(const struct tr_delivery *delivery, GError **error) TR_MUST_CHECK;

/* Tells the user and the manifest that closing the job has failed. */
void tr_deliver_warn_unclean(const struct tr_delivery *delivery, const GError *error);
