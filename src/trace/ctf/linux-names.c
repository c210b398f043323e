/* What the events of LTTng, old and new, and of perf's conversion to CTF mean. */
#include "trace/ctf/linux.h"

#define LTTNG_PRIO_OFFSET 100 /* it subtracts MAX_RT_PRIO */

#define TASK "tid|pid", "?$comm", "?prio"
#define WAKE { TASK, "?target_cpu", NULL, NULL, "?success" }, TR_LINUX_SUCCESS
#define RULE(name, kind, ...)                                          \
	{                                                              \
		name, TR_EVENT_##kind, { __VA_ARGS__ }, TR_LINUX_PLAIN \
	}

static const struct tr_ctf_rule rules[] = {
	RULE("sched_switch", SWITCH, "prev_tid|prev_pid", "?$prev_comm", "?prev_prio",
	     "next_tid|next_pid", "?$next_comm", "?next_prio", "prev_state"),
	{ "sched_waking", TR_EVENT_WAKING, WAKE },
	{ "sched_wakeup", TR_EVENT_WAKEUP, WAKE },
	{ "sched_wakeup_new", TR_EVENT_WAKEUP_NEW, WAKE },
	RULE("sched_migrate_task", MIGRATE, TASK, "dest_cpu"),
	RULE("sched_process_exit", EXIT, TASK),
	RULE("sched_process_free", FREE, TASK),
	RULE("sched_pi_setprio", PRIORITY, "tid|pid", "?$comm", "newprio"),
	RULE("sched_process_exec", EXEC, "tid|pid", "$filename", NULL, NULL, NULL,
	     "?old_tid|old_pid"),
	RULE("task_rename", RENAME, "tid|pid", "$newcomm"),
	RULE("perf_comm", THREAD, "tid", "$comm", NULL, NULL, "pid"),
	/* perf also makes one up for each thread that was there before it. */
	RULE("perf_fork", THREAD, "tid", NULL, NULL, NULL, "pid"),
	{ "lttng_statedump_process_state",
	  TR_EVENT_THREAD,
	  { "tid", "$name", NULL, NULL, "pid", NULL, "?status" },
	  TR_LINUX_STATUS },
	{ "lttng_statedump_process_pid_ns",
	  TR_EVENT_OTHER,
	  { "tid", NULL, NULL, NULL, NULL, NULL, "vtid" },
	  TR_LINUX_VTID },

	RULE("irq_handler_entry", IRQ_ENTRY, "irq", "?$name"),
	RULE("irq_handler_exit", IRQ_EXIT, "irq"),
	RULE("softirq_raise", SOFTIRQ_RAISE, "vec"),
	RULE("softirq_entry", SOFTIRQ_ENTRY, "vec"),
	RULE("softirq_exit", SOFTIRQ_EXIT, "vec"),
	RULE("ipi_entry", IPI_ENTRY, NULL, "?$reason"),
	RULE("ipi_exit", IPI_EXIT, NULL, "?$reason"),
	RULE("hrtimer_expire_entry", TIMER_ENTRY, "?function"),
	RULE("hrtimer_expire_exit", TIMER_EXIT, NULL),

	RULE("sys_enter", SYSCALL_ENTRY, "id"),
	RULE("sys_exit", SYSCALL_EXIT, "id", "ret"),
	RULE("exit_syscall", SYSCALL_EXIT, NULL, "ret"),
	RULE("cpu_frequency", FREQUENCY, "state", "cpu_id"),
	RULE("cpu_idle", IDLE, "state", "cpu_id"),
	RULE("lttng_logger", MARKER, "$msg"),
	RULE("print", MARKER, "$buf"),
};

/* child_pid is the process in LTTng's event, and the thread in the kernel's own. */
static const struct tr_ctf_rule forks[] = {
	{ "sched_process_fork",
	  TR_EVENT_FORK,
	  { "child_tid", "?$child_comm", NULL, NULL, "?child_pid", "parent_tid", "?[vtids" },
	  TR_LINUX_VTIDS },
	RULE("sched_process_fork", FORK, "child_pid", "?$child_comm", NULL, NULL, NULL,
	     "parent_pid"),
};

static const struct tr_ctf_rule syscall_entry = RULE("", SYSCALL_ENTRY, NULL);
static const struct tr_ctf_rule syscall_exit = RULE("", SYSCALL_EXIT, NULL, "?ret");
static const struct tr_ctf_rule unknown_entry = RULE("", SYSCALL_ENTRY, "?id");
static const struct tr_ctf_rule unknown_exit = RULE("", SYSCALL_EXIT, "?id", "?ret");
static const struct tr_ctf_rule vector_entry = RULE("", IPI_ENTRY, "vector");
static const struct tr_ctf_rule vector_exit = RULE("", IPI_EXIT, "vector");
static const struct tr_ctf_rule sample = RULE("", SAMPLE, "?perf_period");

static bool skip(const char **name, const char *prefix)
{
	bool found = g_str_has_prefix(*name, prefix);

	*name += found ? strlen(prefix) : 0;
	return found;
}

static bool classify_syscall(struct tr_ctf_class *class, const char *name, struct tr_trace *trace)
{
	bool compat = skip(&name, "compat_");
	bool exit = skip(&name, "syscall_exit_") ||
		    (strchr(class->name, ':') && skip(&name, "sys_exit_"));

	if (!exit && !skip(&name, "syscall_entry_") && !skip(&name, "sys_enter_") &&
	    !skip(&name, "sys_"))
		return false;
	/* The numbers of a 32-bit program are not those of the kernel's architecture. */
	if (g_str_equal(name, "unknown") && !compat)
		return tr_ctf_apply_rule(class, exit ? &unknown_exit : &unknown_entry);
	class->label = tr_trace_intern(trace, tr_str_of(name));
	return tr_ctf_apply_rule(class, exit ? &syscall_exit : &syscall_entry);
}

static bool classify_vector(struct tr_ctf_class *class, struct tr_trace *trace)
{
	const char *name = class->name;
	bool entry = g_str_has_suffix(name, "_entry");

	if ((!skip(&name, "x86_irq_vectors_") && !skip(&name, "irq_vectors:")) ||
	    (!entry && !g_str_has_suffix(name, "_exit")) || !strchr(name, '_'))
		return false;
	class->label = tr_trace_intern(trace, (struct tr_str){ name, strrchr(name, '_') - name });
	return tr_ctf_apply_rule(class, entry ? &vector_entry : &vector_exit);
}

/* The kernel's own name: perf puts the system in front, and so does LTTng since 2.7 for some. */
static const char *bare_name(const char *name)
{
	if (strchr(name, ':'))
		return strchr(name, ':') + 1;
	if (g_str_has_prefix(name, "irq_softirq_") || g_str_has_prefix(name, "timer_hrtimer_") ||
	    g_str_has_prefix(name, "power_cpu_"))
		return strchr(name, '_') + 1;
	return name;
}

/* LTTng starts every name with its subsystem. The first prefix that fits is replaced. */
static const struct {
	const char *lttng, *kernel;
} prefixes[] = {
	{ "asoc_snd_soc_", "snd_soc_" },
	{ "compaction_", "mm_compaction_" },
	{ "irq_softirq_", "softirq_" },
	{ "kmem_kfree", "kfree" },
	{ "kmem_kmalloc", "kmalloc" },
	{ "kmem_mm_", "mm_" },
	{ "lttng_logger", "print" },
	{ "net_if_", "netif_" },
	{ "net_napi_", "napi_" },
	{ "power_clock_", "clock_" },
	{ "power_cpu_", "cpu_" },
	{ "power_machine_", "machine_" },
	{ "power_wakeup_", "wakeup_" },
	{ "preemptirq_", "" },
	{ "printk_console", "console" },
	{ "skb_consume", "consume_skb" },
	{ "skb_kfree", "kfree_skb" },
	{ "syscall_entry_", "sys_enter_" },
	{ "syscall_exit_", "sys_exit_" },
	{ "timer_hrtimer_", "hrtimer_" },
	{ "timer_itimer_", "itimer_" },
	{ "writeback_balance_", "balance_" },
	{ "writeback_global_", "global_" },
	{ "x86_exceptions_", "" },
	{ "x86_irq_vectors_", "" },
};

static char *kernel_name_new(const char *name)
{
	/* perf puts the system in front. */
	if (strchr(name, ':'))
		return g_strdup(strchr(name, ':') + 1);
	for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
		if (skip(&name, prefixes[i].lttng))
			return g_strconcat(prefixes[i].kernel, name, NULL);
	}
	return g_strdup(name);
}

static void classify_kernel(struct tr_ctf_class *class, bool perf, struct tr_trace *trace)
{
	const char *name = bare_name(class->name);
	g_autofree char *kernel_name = kernel_name_new(class->name);

	class->kernel_name = tr_trace_intern(trace, tr_str_of(kernel_name));
	if (perf && class->flags < 0 && tr_ctf_find_field(class, "perf_ip", false) >= 0)
		tr_ctf_apply_rule(class, &sample);
	else if (g_str_equal(name, forks[0].name))
		tr_ctf_apply_rule(class, &forks[tr_ctf_find_field(class, "child_tid", false) < 0]);
	else if ((perf || !g_str_equal(name, "sys_exit")) &&
		 tr_ctf_apply_named_rule(class, name, rules, G_N_ELEMENTS(rules)))
		return;
	else if (!classify_vector(class, trace))
		classify_syscall(class, name, trace);
}

static void find_perf_context(struct tr_ctf_class *class)
{
	class->tid = tr_ctf_find_field(class, "perf_tid", false);
	class->pid = tr_ctf_find_field(class, "perf_pid", false);
	class->flags = tr_ctf_find_field(class, "common_flags", false);
	class->stacks[0] = tr_ctf_find_field(class, "[perf_callchain", false);
}

static void find_lttng_context(struct tr_ctf_class *class)
{
	class->virtual_ids = tr_ctf_find_field(class, "tid", true) < 0;
	class->tid = tr_ctf_find_field(class, "tid|vtid", true);
	class->pid = tr_ctf_find_field(class, class->virtual_ids ? "vpid" : "pid", true);
	class->thread_name = tr_ctf_find_field(class, "$procname", true);
	class->stacks[0] = tr_ctf_find_field(class, "[callstack_kernel", true);
	class->stacks[1] = tr_ctf_find_field(class, "[callstack_user", true);
}

static bool tracer_is_before(json_object *env, int minor, int patch)
{
	int64_t found = tr_json_get_int(env, "tracer_minor", minor + 1);

	return tr_json_get_int(env, "tracer_major", 2) == 2 &&
	       (found < minor ||
		(found == minor && tr_json_get_int(env, "tracer_patchlevel", patch) < patch));
}

void tr_ctf_linux_classify(struct tr_ctf_class *class, json_object *env, struct tr_trace *trace)
{
	const char *tracer = tr_json_get_string(env, "tracer_name", "");
	bool perf = g_str_equal(tracer, "perf");
	bool wakeup;

	class->linux_version = tr_linux_version(
		tr_json_get_string(env, perf ? "release" : "kernel_release", NULL));
	if (perf)
		find_perf_context(class);
	else
		find_lttng_context(class);
	if (g_str_equal(tracer, "lttng-ust")) {
		class->kind = TR_EVENT_USER;
		return;
	}
	classify_kernel(class, perf, trace);
	if (perf)
		return;
	/* Old versions wrote the kernel's own priority in wakeups, and only there. */
	wakeup = class->kind == TR_EVENT_WAKEUP || class->kind == TR_EVENT_WAKEUP_NEW;
	class->prio_offset = wakeup && tracer_is_before(env, 7, 0) ? 0 : LTTNG_PRIO_OFFSET;
	/* Linux 4.14 began to report an index of the state; LTTng followed a year later. */
	class->raw_states = class->linux_version >= TR_LINUX(4, 14) && tracer_is_before(env, 10, 9);
}
