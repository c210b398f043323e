/* From the pieces of a tracefs recording to trace.dat, and to its loss. */
#pragma once

#include "record/ftrace/spool.h"

#include <stdio.h>

bool tr_assemble_is_possible(const struct tr_draft *draft);
bool tr_assemble(struct tr_draft *draft, GError **error) TR_MUST_CHECK;
/* Only the file, from the spool's range, and the draft's loss. */
bool tr_assemble_write(struct tr_draft *draft, const tr_spool *spool, FILE *out,
		       GError **error) TR_MUST_CHECK;
