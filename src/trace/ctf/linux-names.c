/* The kernel's names for the events and fields of LTTng, and of perf's conversion to CTF. */
#include "trace/ctf/linux.h"

/*
 * LTTng starts every name with its subsystem, and has had two ways to name system calls. The first
 * prefix that fits is replaced. An unknown call of a 32-bit program keeps "unknown" as its name,
 * because its number is not one of the kernel's architecture.
 */
static const struct {
	const char *lttng, *kernel;
} prefixes[] = {
	{ "asoc_snd_soc_", "snd_soc_" },
	{ "compaction_", "mm_compaction_" },
	{ "compat_sys_", "sys_enter_" },
	{ "compat_syscall_entry_", "sys_enter_" },
	{ "compat_syscall_exit_", "sys_exit_" },
	{ "exit_syscall", "sys_exit" },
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
	{ "sys_enter", "sys_enter" },
	{ "sys_unknown", "sys_enter" },
	{ "sys_", "sys_enter_" },
	{ "syscall_entry_unknown", "sys_enter" },
	{ "syscall_entry_", "sys_enter_" },
	{ "syscall_exit_unknown", "sys_exit" },
	{ "syscall_exit_", "sys_exit_" },
	{ "timer_hrtimer_", "hrtimer_" },
	{ "timer_itimer_", "itimer_" },
	{ "writeback_balance_", "balance_" },
	{ "writeback_global_", "global_" },
	{ "x86_exceptions_", "" },
	{ "x86_irq_vectors_", "" },
};

/* What these tracers add to the kernel's events. */
static const struct tr_meaning own_events[] = {
	{ "", "perf_comm", TR_EVENT_THREAD, { "tid", "$comm", [TR_TASK_PROCESS] = "pid" } },
	/* perf also makes one up for each thread that was there before it. */
	{ "", "perf_fork", TR_EVENT_THREAD, { "tid", [TR_TASK_PROCESS] = "pid" } },
	{ "",
	  "lttng_statedump_process_state",
	  TR_EVENT_THREAD,
	  { "tid", "$name", [TR_TASK_PROCESS] = "pid" } },
	{ "", "lttng_statedump_process_pid_ns", TR_EVENT_OTHER, { "tid" } },
};

static const struct tr_meaning sample = { "", "", TR_EVENT_SAMPLE, { "perf_period?" } };

static char *kernel_name_new(const char *name, char **system)
{
	const char *colon = strchr(name, ':');

	/* perf puts the system in front. */
	if (colon) {
		*system = g_strndup(name, colon - name);
		return g_strdup(colon + 1);
	}
	if (g_str_has_prefix(name, "x86_irq_vectors_"))
		*system = g_strdup("irq_vectors");
	for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
		if (g_str_has_prefix(name, prefixes[i].lttng))
			return g_strconcat(prefixes[i].kernel, name + strlen(prefixes[i].lttng),
					   NULL);
	}
	return g_strdup(name);
}

static const struct tr_meaning *find_own_event(const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(own_events); i++) {
		if (g_str_equal(own_events[i].name, name))
			return &own_events[i];
	}
	return NULL;
}

static int find_in_payload(const struct tr_ctf_class *class, const char *name)
{
	int index = tr_ctf_find_any_field(class, name);

	return index < (int)class->context_count ? -1 : index;
}

int tr_ctf_linux_find_field(const struct tr_ctf_class *class, const char *name)
{
	g_autofree char *tid = NULL;
	int index = -1;

	if (g_str_equal(class->name, "lttng_logger") && g_str_equal(name, "buf"))
		return find_in_payload(class, "msg");
	/* The kernel's "pid" and "prev_pid" are threads, which LTTng calls "tid" and "prev_tid". */
	if (g_str_has_suffix(name, "pid") && !find_own_event(class->name)) {
		tid = g_strdup(name);
		tid[strlen(tid) - strlen("pid")] = 't';
		index = find_in_payload(class, tid);
	}
	return index >= 0 ? index : find_in_payload(class, name);
}

static bool bind_slot(void *data, int slot, const char *name, bool is_text)
{
	struct tr_ctf_class *class = data;
	int index = tr_ctf_linux_find_field(class, name);

	if (index < 0 || (is_text ? class->fields[index].type != TR_CTF_TEXT :
				    class->fields[index].type > TR_CTF_HEX))
		return false;

	class->args[slot] = index;
	return true;
}

static void find_thread_details(struct tr_ctf_class *class)
{
	if (class->kind == TR_EVENT_THREAD)
		class->status = tr_ctf_find_field(class, "status", false);
	if (g_str_equal(class->name, "lttng_statedump_process_pid_ns"))
		class->vtid = tr_ctf_find_field(class, "vtid", false);
	/* Beside child_tid, child_pid is the process. */
	if (class->kind == TR_EVENT_FORK && tr_ctf_find_field(class, "child_tid", false) >= 0) {
		class->args[TR_TASK_PROCESS] = tr_ctf_find_field(class, "child_pid", false);
		class->vtids = tr_ctf_find_field(class, "[vtids", false);
	}
}

static void classify_kernel(struct tr_ctf_class *class, bool perf, struct tr_trace *trace)
{
	g_autofree char *system = NULL;
	g_autofree char *name = kernel_name_new(class->name, &system);
	const struct tr_meaning *meaning = find_own_event(name) ?: tr_meaning_find(system, name);

	class->kernel_name = tr_trace_intern(trace, tr_str_of(name));
	if (perf && class->flags < 0 && tr_ctf_find_field(class, "perf_ip", false) >= 0)
		meaning = &sample;
	if (!meaning || !tr_meaning_bind(meaning, trace, class->name, bind_slot, class))
		return;

	class->kind = meaning->kind;
	class->label = tr_meaning_get_label(meaning, trace, name);
	find_thread_details(class);
}

static void mark_lowered_prios(struct tr_ctf_class *class)
{
	if (!g_str_has_prefix(class->name, "sched_"))
		return;

	for (uint32_t i = class->context_count; i < class->field_count; i++) {
		struct tr_ctf_field *field = &class->fields[i];

		field->is_lowered_prio =
			field->type <= TR_CTF_HEX && g_str_has_suffix(field->name, "prio");
	}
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

	for (size_t i = 0; i < TR_N_SLOTS; i++)
		class->args[i] = -1;
	class->status = class->vtid = class->vtids = -1;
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
	if (!wakeup || !tracer_is_before(env, 7, 0))
		mark_lowered_prios(class);
	/* Linux 4.14 began to report an index of the state; LTTng followed a year later. */
	class->raw_states = class->linux_version >= TR_LINUX(4, 14) && tracer_is_before(env, 10, 9);
}
