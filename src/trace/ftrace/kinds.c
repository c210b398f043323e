#include "trace/ftrace/kinds.h"

#include <fnmatch.h>
#include <glib.h>

#define WAKE_ROLES "pid", "$comm?", "prio?", "target_cpu?", NULL, "success?"

static const struct ftrace_rule rules[] = {
	{ "sched",
	  "sched_switch",
	  TR_EVENT_SWITCH,
	  { "prev_pid", "next_pid", "prev_state", "prev_prio?", "next_prio?", "$prev_comm?",
	    "$next_comm?" } },
	{ "sched", "sched_waking", TR_EVENT_WAKING, { WAKE_ROLES } },
	{ "sched", "sched_wakeup", TR_EVENT_WAKEUP, { WAKE_ROLES } },
	{ "sched", "sched_wakeup_new", TR_EVENT_WAKEUP_NEW, { WAKE_ROLES } },
	{ "sched",
	  "sched_process_fork",
	  TR_EVENT_FORK,
	  { "child_pid", "$child_comm?", [TASK_PARENT] = "parent_pid" } },
	{ "sched",
	  "sched_process_exec",
	  TR_EVENT_EXEC,
	  { "pid", "$filename?", [TASK_PARENT] = "old_pid?" } },
	{ "sched", "sched_process_exit", TR_EVENT_EXIT, { "pid", "$comm?", "prio?" } },
	{ "sched", "sched_process_free", TR_EVENT_FREE, { "pid", "$comm?", "prio?" } },
	{ "sched", "sched_pi_setprio", TR_EVENT_PRIORITY, { "pid", "$comm?", "newprio" } },
	{ "sched",
	  "sched_migrate_task",
	  TR_EVENT_MIGRATE,
	  { "pid", "$comm?", "prio?", "dest_cpu" } },
	{ "task",
	  "task_newtask",
	  TR_EVENT_FORK,
	  { "pid", "$comm?", [TASK_CLONE_FLAGS] = "clone_flags?" } },
	{ "task", "task_rename", TR_EVENT_RENAME, { "pid?", "$newcomm" } },
	{ "irq", "irq_handler_entry", TR_EVENT_IRQ_ENTRY, { "irq", "$name?" } },
	{ "irq", "irq_handler_exit", TR_EVENT_IRQ_EXIT, { "irq" } },
	{ "irq", "softirq_raise", TR_EVENT_SOFTIRQ_RAISE, { "vec" } },
	{ "irq", "softirq_entry", TR_EVENT_SOFTIRQ_ENTRY, { "vec" } },
	{ "irq", "softirq_exit", TR_EVENT_SOFTIRQ_EXIT, { "vec" } },
	{ "ipi", "ipi_entry", TR_EVENT_IPI_ENTRY, { NULL, "reason" } },
	{ "ipi", "ipi_exit", TR_EVENT_IPI_EXIT, { NULL, "reason" } },
	{ "irq_vectors", "*_entry", TR_EVENT_IPI_ENTRY, { "vector" } },
	{ "irq_vectors", "*_exit", TR_EVENT_IPI_EXIT, { "vector" } },
	{ "timer", "hrtimer_expire_entry", TR_EVENT_TIMER_ENTRY, { "function?" } },
	{ "timer", "hrtimer_expire_exit", TR_EVENT_TIMER_EXIT, { NULL } },
	{ "ftrace", "funcgraph_entry", TR_EVENT_FUNC_ENTRY, { "func", "depth?" } },
	{ "ftrace", "funcgraph_exit", TR_EVENT_FUNC_EXIT, { "func", "depth?" } },
	{ "ftrace", "print", TR_EVENT_MARKER, { NULL, "$buf" } },
	{ "ftrace", "kernel_stack", TR_EVENT_STACK, { NULL } },
	{ "ftrace", "user_stack", TR_EVENT_STACK, { NULL } },
	{ "raw_syscalls", "sys_enter", TR_EVENT_SYSCALL_ENTRY, { "id" } },
	{ "raw_syscalls", "sys_exit", TR_EVENT_SYSCALL_EXIT, { "id", "ret?" } },
	{ "syscalls", "sys_enter_*", TR_EVENT_SYSCALL_ENTRY, { "__syscall_nr?" } },
	{ "syscalls", "sys_exit_*", TR_EVENT_SYSCALL_EXIT, { "__syscall_nr?", "ret?" } },
	{ "power", "cpu_frequency", TR_EVENT_FREQUENCY, { "state", "cpu_id" } },
	{ "power", "cpu_idle", TR_EVENT_IDLE, { "state", "cpu_id" } },
	{ "lock", "contention_begin", TR_EVENT_LOCK_WAIT, { "lock_addr" } },
	{ "lock", "contention_end", TR_EVENT_LOCK_WAIT_END, { "lock_addr" } },
	{ "user_events", "*", TR_EVENT_USER, { NULL } },
};

const struct ftrace_rule *ftrace_find_rule(const char *system, const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(rules); i++) {
		if (g_str_equal(rules[i].system, system) && fnmatch(rules[i].name, name, 0) == 0)
			return &rules[i];
	}
	return NULL;
}
