#include "trace/meaning.h"

#include <fnmatch.h>

#include "trace/format.h"

#define WAKEUP_FIELDS "pid", "$comm?", "prio?", "target_cpu?", [TR_TASK_SUCCESS] = "success?"

static const struct tr_meaning meanings[] = {
	{ "sched",
	  "sched_switch",
	  TR_EVENT_SWITCH,
	  { "prev_pid", "next_pid", "prev_state", "prev_prio?", "next_prio?", "$prev_comm?",
	    "$next_comm?" } },
	{ "sched", "sched_waking", TR_EVENT_WAKING, { WAKEUP_FIELDS } },
	{ "sched", "sched_wakeup", TR_EVENT_WAKEUP, { WAKEUP_FIELDS } },
	{ "sched", "sched_wakeup_new", TR_EVENT_WAKEUP_NEW, { WAKEUP_FIELDS } },
	{ "sched",
	  "sched_process_fork",
	  TR_EVENT_FORK,
	  { "child_pid", "$child_comm?", [TR_TASK_PARENT] = "parent_pid" } },
	{ "sched",
	  "sched_process_exec",
	  TR_EVENT_EXEC,
	  { "pid", "$filename?", [TR_TASK_PARENT] = "old_pid?" } },
	{ "sched",
	  "sched_process_exit",
	  TR_EVENT_EXIT,
	  { "pid", "$comm?", "prio?", [TR_TASK_PROCESS] = "tgid?" } },
	{ "sched", "sched_process_free", TR_EVENT_FREE, { "pid", "$comm?", "prio?" } },
	{ "sched", "sched_pi_setprio", TR_EVENT_PRIORITY, { "pid", "$comm?", "newprio" } },
	{ "sched",
	  "sched_migrate_task",
	  TR_EVENT_MIGRATE,
	  { "pid", "$comm?", "prio?", "dest_cpu" } },
	{ "task",
	  "task_newtask",
	  TR_EVENT_FORK,
	  { "pid", "$comm?", [TR_TASK_CLONE_FLAGS] = "clone_flags?" } },
	{ "task", "task_rename", TR_EVENT_RENAME, { "pid?", "$newcomm" } },
	{ "irq", "irq_handler_entry", TR_EVENT_IRQ_ENTRY, { "irq", "$name?" } },
	{ "irq", "irq_handler_exit", TR_EVENT_IRQ_EXIT, { "irq" } },
	{ "irq", "softirq_raise", TR_EVENT_SOFTIRQ_RAISE, { "vec" } },
	{ "irq", "softirq_entry", TR_EVENT_SOFTIRQ_ENTRY, { "vec" } },
	{ "irq", "softirq_exit", TR_EVENT_SOFTIRQ_EXIT, { "vec" } },
	{ "ipi", "ipi_entry", TR_EVENT_IPI_ENTRY, { NULL, "$reason?" } },
	{ "ipi", "ipi_exit", TR_EVENT_IPI_EXIT, { NULL, "$reason?" } },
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
	{ "raw_syscalls", "sys_exit", TR_EVENT_SYSCALL_EXIT, { "id?", "ret?" } },
	{ "syscalls", "sys_enter_*", TR_EVENT_SYSCALL_ENTRY, { "__syscall_nr?" } },
	{ "syscalls", "sys_exit_*", TR_EVENT_SYSCALL_EXIT, { "__syscall_nr?", "ret?" } },
	{ "power", "cpu_frequency", TR_EVENT_FREQUENCY, { "state", "cpu_id" } },
	{ "power", "cpu_idle", TR_EVENT_IDLE, { "state", "cpu_id" } },
	{ "lock", "contention_begin", TR_EVENT_LOCK_WAIT, { "lock_addr" } },
	{ "lock", "contention_end", TR_EVENT_LOCK_WAIT_END, { "lock_addr" } },
	{ "user_events", "*", TR_EVENT_USER, { NULL } },
};

/* Only its system marks an event as one of x86's interrupt vectors, so these are known by name. */
static const char *guess_system(const char *name)
{
	static const char *const vectors[] = { "call_function_",  "deferred_error_apic_",
					       "error_apic_",	  "irq_work_",
					       "local_timer_",	  "reschedule_",
					       "spurious_apic_",  "thermal_apic_",
					       "threshold_apic_", "x86_platform_ipi_" };

	for (size_t i = 0; i < G_N_ELEMENTS(vectors); i++) {
		if (g_str_has_prefix(name, vectors[i]))
			return "irq_vectors";
	}
	return NULL;
}

const struct tr_meaning *tr_meaning_find(const char *system, const char *name)
{
	system = system ?: guess_system(name);
	for (size_t i = 0; i < G_N_ELEMENTS(meanings); i++) {
		const struct tr_meaning *meaning = &meanings[i];

		if ((system ? g_str_equal(meaning->system, system) : meaning->name[0] != '*') &&
		    fnmatch(meaning->name, name, 0) == 0)
			return meaning;
	}
	return NULL;
}

bool tr_meaning_bind(const struct tr_meaning *meaning, struct tr_trace *trace, const char *name,
		     tr_slot_binder bind, void *data)
{
	for (int slot = 0; slot < TR_N_SLOTS; slot++) {
		const char *marked = meaning->fields[slot];
		g_autofree char *field = NULL;
		bool is_text;

		if (!marked)
			continue;

		is_text = marked[0] == '$';
		field = g_strndup(marked + is_text, strcspn(marked + is_text, "?"));
		if (!bind(data, slot, field, is_text) && !g_str_has_suffix(marked, "?")) {
			tr_trace_warn(
				trace,
				"%s has no usable field '%s', so it is counted and listed but not analysed",
				name, field);
			return false;
		}
	}
	return true;
}

const char *tr_meaning_get_label(const struct tr_meaning *meaning, struct tr_trace *trace,
				 const char *name)
{
	size_t prefix = strcspn(meaning->name, "*");

	if (!meaning->name[prefix])
		return NULL;
	return tr_trace_intern(
		trace, (struct tr_str){ name + prefix, strlen(name) - strlen(meaning->name) + 1 });
}
