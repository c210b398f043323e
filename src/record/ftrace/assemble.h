/* From the pieces of a tracefs recording to trace.dat, and to its loss. */
#pragma once

#include "record/recorder.h"

bool tr_assemble_is_possible(const struct tr_draft *draft);
bool tr_assemble(struct tr_draft *draft, GError **error) TR_MUST_CHECK;
