/* What a recording did to its board, from the lines that remarks.sh wrote down there. */
#pragma once

#include "record/draft.h"

/* Only the own threads, from the lines so far. */
void tr_remarks_list_threads(tr_manifest *manifest, const char *lines);

/*
 * Adds to the manifest the recording's own threads, and warns if the board ran short of memory or
 * the trace, which covers span_ns, ran past its duration.
 */
void tr_remarks_review(struct tr_draft *draft, uint64_t span_ns);
