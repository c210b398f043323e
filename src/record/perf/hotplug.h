/*
 * perf samples only the CPUs that are online at its start, and the kernel ends a CPU's own events
 * for good when it goes offline. Neither says so, and this finds out from two looks at the board.
 */
#pragma once

#include "record/recorder.h"

/* Keeps in the settings what is needed of the request later. */
void tr_perf_plan_hotplug(tr_plan *plan);

/* Writes hotplug.json, and warns, if a CPU ran unsampled or may have. */
bool tr_perf_write_hotplug(struct tr_draft *draft, GError **error) TR_MUST_CHECK;
