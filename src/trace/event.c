#include "trace/event.h"

#include "trace/user-loss.h"

#include <glib.h>

const struct tr_event_type tr_type_derived = { .system = "", .name = "", .kernel_name = "" };

const char *tr_kind_name(enum tr_kind kind)
{
	static const char *const names[] = {
		"other",
		"gap",
		"switch",
		"waking",
		"wakeup",
		"wakeup_new",
		"fork",
		"exec",
		"rename",
		"exit",
		"free",
		"thread",
		"process",
		"priority",
		"migrate",
		"irq_entry",
		"irq_exit",
		"softirq_raise",
		"softirq_entry",
		"softirq_exit",
		"ipi_entry",
		"ipi_exit",
		"timer_entry",
		"timer_exit",
		"scheduler_entry",
		"scheduler_exit",
		"function_entry",
		"function_exit",
		"syscall_entry",
		"syscall_exit",
		"frequency",
		"idle",
		"marker",
		"user",
		"stack",
		"sample",
		"counter",
		"lock_name",
		"lock_wait",
		"lock_wait_end",
		"lock_acquire",
		"lock_release",
	};

	G_STATIC_ASSERT(G_N_ELEMENTS(names) == TR_N_KINDS);
	return names[kind < TR_N_KINDS ? kind : TR_EVENT_OTHER];
}

const char *tr_state_letter(enum tr_state state)
{
	static const char *const letters[TR_N_STATES] = { "?", "R", "R+", "S", "D", "T",
							  "t", "X", "Z",  "P", "I" };

	return letters[state < TR_N_STATES ? state : TR_STATE_UNKNOWN];
}

int32_t tr_event_follow_cpu(const struct tr_event *event, int32_t running[TR_MAX_CPUS])
{
	int32_t tid = event->cpu >= 0 ? running[event->cpu] : TR_NO_TID;

	if (event->kind == TR_EVENT_SWITCH)
		tid = event->sw.prev_tid;
	if (event->cpu >= 0 && (event->kind == TR_EVENT_SWITCH || event->kind == TR_EVENT_GAP))
		running[event->cpu] = event->kind == TR_EVENT_GAP ? TR_NO_TID : event->sw.next_tid;
	if (event->cpu < 0 && event->kind == TR_EVENT_GAP && !tr_cause_is_user(event->gap.cause)) {
		for (int cpu = 0; cpu < TR_MAX_CPUS; cpu++)
			running[cpu] = TR_NO_TID;
	}
	return event->tid != TR_NO_TID ? event->tid : tid;
}
