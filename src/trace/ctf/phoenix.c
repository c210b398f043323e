#include "trace/ctf/phoenix.h"

#include "trace/ctf/dialect.h"

#define N_IDS (UINT16_MAX + 1)
#define N_CPUS (UINT8_MAX + 1)
#define FIRST_EVENT_ID 0x20
#define LAST_EVENT_ID 0x33
#define LOWEST_PRIO 7 /* in the kernel with the fewest levels */

enum variant { PLAIN, PREEMPTED, ENQUEUED };

/* `args` names the fields that the meaning needs, as for tr_ctf_find_field(). */
struct tr_ctf_rule {
	const char *name;
	enum tr_kind kind;
	const char *args[TR_N_SLOTS];
	enum variant variant;
};

struct thread {
	int32_t pid;
	int16_t prio;
	uint8_t state; /* enum tr_state: in which it would leave its CPU now */
	bool idle;
};

struct state {
	struct thread threads[N_IDS];
	int32_t current[N_CPUS];
	unsigned int cpus;
};

#define RULE(name, kind, ...)                                 \
	{                                                     \
		name, TR_EVENT_##kind, { __VA_ARGS__ }, PLAIN \
	}

/* The thread, where there is one, is always the first argument. */
static const struct tr_ctf_rule rules[] = {
	RULE("interrupt_enter", IRQ_ENTRY, NULL, "irq"),
	RULE("interrupt_exit", IRQ_EXIT, NULL, "irq"),
	RULE("sched_enter", SCHEDULER_ENTRY, NULL),
	RULE("sched_exit", SCHEDULER_EXIT, NULL),
	RULE("thread_scheduling", SWITCH, "tid"),
	{ "thread_preempted", TR_EVENT_OTHER, { "tid" }, PREEMPTED },
	{ "thread_enqueued", TR_EVENT_OTHER, { "tid" }, ENQUEUED },
	RULE("thread_waking", WAKEUP, "tid"),
	RULE("thread_create", THREAD, "tid", "prio", "pid", "$name"),
	RULE("process_exec", EXEC, "tid", "prio", "pid", "$name"),
	RULE("thread_priority", PRIORITY, "tid", "priority"),
	RULE("thread_end", EXIT, "tid"),
	RULE("syscall_enter", SYSCALL_ENTRY, "tid", "n"),
	RULE("syscall_exit", SYSCALL_EXIT, "tid", "n"),
	RULE("lock_name", LOCK_NAME, NULL, "lid", "$name"),
	RULE("lock_set_enter", LOCK_WAIT, "tid", "lid"),
	RULE("lock_set_exit", LOCK_WAIT_END, "tid", "lid"),
	RULE("lock_set_acquired", LOCK_ACQUIRE, "tid", "lid"),
	RULE("lock_clear", LOCK_RELEASE, "tid", "lid"),
};

int tr_phoenix_stream_cpu(const char *name)
{
	guint64 cpu;

	if (!g_str_has_prefix(name, "channel_event") && !g_str_has_prefix(name, "channel_meta"))
		return -1;
	name += strlen(name[strlen("channel_")] == 'e' ? "channel_event" : "channel_meta");
	return g_ascii_string_to_unsigned(name, 10, 0, N_CPUS - 1, &cpu, NULL) ? (int)cpu : -1;
}

static bool is_event_id(uint8_t byte)
{
	return byte >= FIRST_EVENT_ID && byte <= LAST_EVENT_ID;
}

bool tr_phoenix_is_raw(const char *name, const uint8_t *head, size_t size)
{
	/* A raw stream's first timestamp can start with the right byte by chance. */
	return size && (head[0] != tr_phoenix_stream_cpu(name) ||
			(size > 5 && is_event_id(head[4]) && !is_event_id(head[5])));
}

bool tr_phoenix_fail_raw(const char *folder, bool has_metadata, GError **error)
{
	if (has_metadata) {
		tr_fail(error, TR_ERROR_UNSUPPORTED,
			"%s holds raw Phoenix-RTOS streams, which lack the CPU's number", folder);
		return tr_remedy(
			error,
			"put one byte, N, in front of each channel_eventN and channel_metaN, as the trace script of phoenix-rtos-hostutils does");
	}
	tr_fail(error, TR_ERROR_UNSUPPORTED, "%s holds Phoenix-RTOS streams but no metadata file",
		folder);
	return tr_remedy(
		error,
		"copy perf/tsdl/metadata there from the kernel's source; streams straight from the target also need one byte, N, in front of each channel_eventN and channel_metaN");
}

static bool phoenix_recognise(json_object *trace)
{
	json_object *classes = tr_json_get(trace, "classes");
	unsigned int found = 0;

	for (size_t i = 0; i < tr_json_length(classes); i++) {
		const char *name = tr_json_get_string(tr_json_at(classes, i), "name", "");

		found += g_str_equal(name, "thread_scheduling") ||
			 g_str_equal(name, "thread_enqueued");
	}
	return found >= 2;
}

static void phoenix_describe(json_object *env, struct tr_trace_info *info)
{
	if (!info->os)
		info->os = g_strdup("Phoenix-RTOS");
	if (!info->tracer)
		info->tracer = g_strdup("phoenix-rtos");
}

static void apply_rule(struct tr_ctf_class *class, const struct tr_ctf_rule *rule)
{
	for (size_t i = 0; i < TR_N_SLOTS; i++) {
		class->args[i] =
			rule->args[i] ? tr_ctf_find_field(class, rule->args[i], false) : -1;
		if (rule->args[i] && class->args[i] < 0)
			return;
	}
	class->rule = rule;
	class->kind = rule->kind;
}

static void phoenix_classify(struct tr_ctf_class *class, json_object *env, struct tr_trace *trace)
{
	for (size_t i = 0; i < G_N_ELEMENTS(rules); i++) {
		if (g_str_equal(rules[i].name, class->name))
			apply_rule(class, &rules[i]);
	}
}

static void *phoenix_state_new(unsigned int cpus)
{
	struct state *state = g_new(struct state, 1);

	for (size_t i = 0; i < N_IDS; i++)
		state->threads[i] = (struct thread){ .pid = TR_NO_TID, .prio = TR_NO_PRIO };
	for (size_t i = 0; i < N_CPUS; i++)
		state->current[i] = TR_NO_TID;
	state->cpus = cpus;
	return state;
}

static void phoenix_gap(void *data, int cpu)
{
	struct state *state = data;

	if (cpu >= 0 && cpu < N_CPUS)
		state->current[cpu] = TR_NO_TID;
}

/* In the model, all idle threads are thread 0. */
static int32_t model_tid(const struct state *state, int32_t tid)
{
	return tid != TR_NO_TID && state->threads[tid].idle ? 0 : tid;
}

static void on_scheduling(struct state *state, int32_t tid, struct tr_event *event)
{
	int32_t prev = state->current[event->cpu];

	event->sw = (struct tr_switch){ .prev_tid = model_tid(state, prev),
					.prev_prio = TR_NO_PRIO,
					.next_tid = model_tid(state, tid),
					.next_prio = state->threads[tid].prio };
	if (prev != TR_NO_TID) {
		event->sw.prev_prio = state->threads[prev].prio;
		event->sw.prev_state = state->threads[prev].state;
	}
	/* The scheduler often picks the thread that it has just taken off. */
	if (event->sw.prev_tid == event->sw.next_tid)
		event->kind = TR_EVENT_OTHER;
	state->threads[tid].state = TR_STATE_UNKNOWN;
	state->current[event->cpu] = tid;
}

static void set_task(const struct state *state, int32_t tid, struct tr_event *event)
{
	event->task = TR_TASK_INIT;
	event->task.tid = model_tid(state, tid);
	event->task.pid = state->threads[tid].pid;
	event->task.prio = state->threads[tid].prio;
	if (state->threads[tid].idle)
		event->kind = TR_EVENT_OTHER;
}

/* Processes are numbered apart from threads, so no thread's name stands for its process. */
static int on_named(struct state *state, const struct tr_ctf_class *class, int32_t tid,
		    struct tr_event *events)
{
	struct thread *thread = &state->threads[tid];
	struct tr_event *event = &events[0];

	thread->prio = (int16_t)tr_ctf_int(event, class->args[1], 0);
	thread->pid = tr_ctf_id(event, class->args[2]);
	/* The kernel starts by making an idle thread for each CPU, at the lowest priority. */
	thread->idle =
		!thread->pid && thread->prio >= LOWEST_PRIO && (unsigned int)tid < state->cpus;
	set_task(state, tid, event);
	event->task.name = tr_ctf_data(event, class->args[3]);
	if (event->kind == TR_EVENT_EXEC)
		event->task.parent_tid = tid;
	if (thread->idle)
		return 1;
	tr_event_init_derived(&events[1], TR_EVENT_PROCESS, event->ts_ns, event->cpu);
	events[1].task = event->task;
	return 2;
}

static void on_thread(struct state *state, const struct tr_ctf_class *class, int32_t tid,
		      struct tr_event *event)
{
	struct thread *thread = &state->threads[tid];

	if (class->rule->variant == ENQUEUED)
		thread->state = TR_STATE_SLEEPING;
	else if (class->kind == TR_EVENT_EXIT)
		thread->state = TR_STATE_DEAD;
	else if (class->kind == TR_EVENT_PRIORITY)
		thread->prio = (int16_t)tr_ctf_int(event, class->args[1], 0);
	else if (thread->state != TR_STATE_DEAD)
		thread->state =
			class->kind == TR_EVENT_WAKEUP ? TR_STATE_RUNNABLE : TR_STATE_PREEMPTED;
	set_task(state, tid, event);
}

static int phoenix_translate(void *data, const struct tr_ctf_class *class, struct tr_event *events)
{
	struct state *state = data;
	struct tr_event *event = &events[0];
	int32_t tid = class->rule ? tr_ctf_id(event, class->args[0]) : TR_NO_TID;

	if (event->cpu < 0 || event->cpu >= N_CPUS || tid >= N_IDS ||
	    (class->rule && class->rule->args[0] && tid == TR_NO_TID)) {
		event->kind = TR_EVENT_OTHER;
		return 1;
	}
	event->tid = model_tid(state, state->current[event->cpu]);
	switch (class->kind) {
	case TR_EVENT_SWITCH:
		on_scheduling(state, tid, event);
		break;
	case TR_EVENT_THREAD:
	case TR_EVENT_EXEC:
		return on_named(state, class, tid, events);
	case TR_EVENT_IRQ_ENTRY:
	case TR_EVENT_IRQ_EXIT:
		event->irq.number = (int32_t)tr_ctf_int(event, class->args[1], 0);
		event->irq.name = (struct tr_str){ 0 };
		break;
	case TR_EVENT_SYSCALL_ENTRY:
	case TR_EVENT_SYSCALL_EXIT:
		event->tid = model_tid(state, tid);
		event->syscall.name = NULL;
		event->syscall.number = tr_ctf_id(event, class->args[1]);
		event->syscall.ret = 0;
		event->syscall.has_ret = false;
		break;
	case TR_EVENT_LOCK_NAME ... TR_EVENT_LOCK_RELEASE:
		event->tid = tid == TR_NO_TID ? event->tid : model_tid(state, tid);
		event->lock.id = tr_ctf_int(event, class->args[1], 0);
		event->lock.name = tr_ctf_data(event, class->args[2]);
		break;
	default:
		if (tid != TR_NO_TID)
			on_thread(state, class, tid, event);
	}
	return 1;
}

const struct tr_ctf_dialect tr_ctf_phoenix = {
	.recognise = phoenix_recognise,
	.describe = phoenix_describe,
	.classify = phoenix_classify,
	.state_new = phoenix_state_new,
	.state_free = g_free,
	.translate = phoenix_translate,
	.gap = phoenix_gap,
};
