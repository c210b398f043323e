/* The end of a job, which a recording and its recovery share. */
#pragma once

#include "record/journal.h"
#include "record/remote.h"

struct tr_delivery {
	tr_remote *remote;
	tr_journal *journal;
	const struct tr_observer *observer;
	const struct tr_wait *wait;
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

/* Without the board: makes the native file, reads it through and publishes the folder. */
json_object *tr_deliver_publish(const struct tr_delivery *delivery, GError **error) TR_MUST_CHECK;

/* Whether the files that have arrived can make a recording. */
bool tr_deliver_is_usable(const tr_journal *journal);
