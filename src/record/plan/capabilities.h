/* What a board can record, and what it would need for the rest. */
#pragma once

#include "board/session.h"

/* As schemas/probe.schema.json. Changes nothing on the board. */
json_object *tr_capabilities_probe(tr_session *session, const struct tr_wait *wait,
				   GError **error) TR_MUST_CHECK;
