/* SPDX-License-Identifier: MIT */
/* What each probe of a recording caught, and what it missed. */
#pragma once

#include "record/draft.h"

/* Puts "probes" in the manifest, and adds the hits that were missed to the loss. */
bool tr_probes_review(struct tr_draft *draft, GError **error) TR_MUST_CHECK;
