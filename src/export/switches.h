/*
 * Context switches for viewers that know no gaps: each must take a CPU from the thread that the one
 * before gave it to. Time that the tracker cannot account for goes to the idle task.
 */
#pragma once

#include "analysis/tracker.h"

typedef struct tr_switches tr_switches;

/* `sw` has names and priorities, and prev_state_raw is as Linux 4.14 and later write it. */
typedef void (*tr_switch_fn)(void *data, int cpu, uint64_t ts_ns, const struct tr_switch *sw);

tr_switches *tr_switches_new(const struct tr_tracker *tracker, tr_switch_fn write, void *data);
void tr_switches_free(tr_switches *switches);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_switches, tr_switches_free)

/* Takes each event once the tracker has seen it. True if it was a switch, and is written. */
bool tr_switches_follow(tr_switches *switches, const struct tr_event *event);
uint64_t tr_switches_count_added(const tr_switches *switches);

/* Viewers have no unknown priority. */
static inline int16_t tr_prio_or_normal(int16_t prio)
{
	return prio == TR_NO_PRIO ? 120 : prio;
}
