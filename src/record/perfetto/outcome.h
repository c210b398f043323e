/* Judging what a Perfetto recording delivered: hooks of its tr_recorder. */
#pragma once

#include "record/draft.h"

bool tr_perfetto_finish(struct tr_draft *draft, GError **error);
bool tr_perfetto_review(struct tr_draft *draft, GError **error);
