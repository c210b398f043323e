/* Watching an LTTng recording, and judging what it delivered: hooks of its tr_recorder. */
#pragma once

#include "record/recorder.h"

/* In $TR_OUT: what "lttng list" said of the stopped session. */
#define TR_LTTNG_LISTING "work/session.xml"

/* The free bytes in the scratch folder; UINT64_MAX if the board does not tell. */
bool tr_lttng_get_room(tr_session *session, uint64_t *bytes, const struct tr_wait *wait,
		       GError **error) TR_MUST_CHECK;

/* From tick to tick. */
struct tr_lttng_state {
	int64_t room_bytes;
};

bool tr_lttng_tick(struct tr_tick *tick, GError **error);
bool tr_lttng_finish(struct tr_draft *draft, GError **error);
bool tr_lttng_review(struct tr_draft *draft, GError **error);
