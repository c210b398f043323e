/* The kernel's events that mean something to an analysis. */
#include "trace/dat/kinds.h"
#include "trace/dat/dat.h"

#include <fnmatch.h>

/* A field's name starts with $ if it is text, and ends with ? if some kernels lack it. */
struct rule {
	const char *system, *name; /* a * in the name stands for the label */
	enum tr_kind kind;
	const char *roles[DAT_MAX_ROLES];
};

#define WAKE_ROLES "pid", "$comm?", "prio?", "target_cpu?", NULL, "success?"

static const struct rule rules[] = {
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

static bool assign_role(struct dat_format *format, size_t role, const char *spec)
{
	bool wants_text = spec[0] == '$';
	g_autofree char *name = g_strndup(spec + wants_text, strcspn(spec + wants_text, "?"));
	const struct dat_field *field = dat_find_field(format, name);

	if (!field || (wants_text ? !field->is_text : field->item_size != 0))
		return g_str_has_suffix(spec, "?");

	format->roles[role] = *field;
	if (!wants_text)
		format->min_size = MAX(format->min_size, field->offset + field->size);
	return true;
}

static enum tr_state state_of_letter(char letter)
{
	for (int state = TR_STATE_SLEEPING; state < TR_N_STATES; state++)
		if (tr_state_letter(state)[0] == letter)
			return state;
	return letter == 'x' ? TR_STATE_DEAD : TR_STATE_UNKNOWN;
}

/* Vendors move the bits, whatever the version says; the format has them as { 0x01, "S" }. */
static void learn_states(struct dat_formats *formats, const char *print)
{
	for (const char *at = print; at && (at = strchr(at, '{')); at++) {
		char *end;
		uint64_t mask = g_ascii_strtoull(at + 1, &end, 0);

		end += strspn(end, ", ");
		if (!mask || mask > UINT32_MAX || (mask & (mask - 1)) || end[0] != '"')
			continue;

		formats->states[__builtin_ctzll(mask)] = state_of_letter(end[1]);
		formats->has_states |= end[1] == 'S';
		if (end[1] == 'N')
			formats->no_load_bit = mask;
	}
}

static const char *get_label(struct dat *dat, const char *pattern, const char *name)
{
	size_t prefix = strcspn(pattern, "*");

	if (!pattern[prefix])
		return NULL;
	return g_string_chunk_insert_len(dat->strings, name + prefix,
					 (gssize)(strlen(name) - strlen(pattern) + 1));
}

void dat_classify(struct dat *dat, const char *system, const char *name, struct dat_format *format)
{
	const struct rule *rule = rules;

	while (!g_str_equal(rule->system, system) || fnmatch(rule->name, name, 0) != 0)
		if (++rule == rules + G_N_ELEMENTS(rules))
			return;

	for (size_t role = 0; role < DAT_MAX_ROLES; role++) {
		if (rule->roles[role] && !assign_role(format, role, rule->roles[role])) {
			tr_trace_warn(
				dat->trace,
				"%s has no usable field '%s', so it is counted and listed but not analysed",
				name, rule->roles[role] + (rule->roles[role][0] == '$'));
			return;
		}
	}

	format->kind = rule->kind;
	format->label = get_label(dat, rule->name, name);
	if (rule->kind == TR_EVENT_SWITCH)
		learn_states(&dat->formats, format->print);
}
