/* From the files that have arrived to a recording folder. The board is not needed. */
#pragma once

#include "record/deliver/journal.h"

/* Whether the files that have arrived can make a recording. */
bool tr_publish_is_possible(const tr_journal *journal);
/* Makes the native file, reads it through, and fills in the manifest. */
bool tr_publish_prepare(tr_journal *journal, const struct tr_observer *observer,
			const struct tr_wait *wait, GError **error) TR_MUST_CHECK;
/* Then gives the folder its name. The journal stays. */
tr_manifest *tr_publish(tr_journal *journal, const struct tr_wait *wait,
			GError **error) TR_MUST_CHECK;
