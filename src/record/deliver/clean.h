/* Removing what interrupted recordings left on a board, and on this host. */
#pragma once

#include "board/session.h"

/* As schemas/clean.schema.json. Recordings that still run are listed, and left alone. */
json_object *tr_clean(tr_session *session, bool dry_run, const struct tr_wait *wait,
		      GError **error) TR_MUST_CHECK;
