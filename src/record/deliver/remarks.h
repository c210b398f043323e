/* What a recording did to its board, from the lines that remarks.sh wrote down there. */
#pragma once

#include "record/draft.h"

/*
 * Adds to the manifest the recording's own threads, and warns if the board ran short of memory or
 * the trace, which covers span_ns, ran past its duration.
 */
void tr_remarks_review(struct tr_draft *draft, uint64_t span_ns);
