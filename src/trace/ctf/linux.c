/* Translates the events of LTTng and perf, which linux-names.c has classified. */
#include "trace/ctf/linux.h"

#include "trace/states.h"

#define COMM_BYTES 16
#define LAST_REPORTED_STATE 0x100

struct cpu {
	int32_t tid, vtid; /* by the last switch */
	int32_t announced; /* the last thread that was looked up in `names` */
	uint32_t announced_hash;
};

struct state {
	struct cpu cpus[1 + TR_MAX_CPUS]; /* the first is for TR_NO_CPU */
	GHashTable *vtids;		  /* by tid, only for threads inside a PID namespace */
	GHashTable *names; /* by tid: a hash of the name and process that were last announced */
};

static bool linux_recognise(json_object *trace)
{
	const char *tracer = tr_json_get_string(tr_json_get(trace, "env"), "tracer_name", "");

	return g_str_equal(tracer, "lttng-modules") || g_str_equal(tracer, "lttng-ust") ||
	       g_str_equal(tracer, "perf");
}

static void fill(char **text, json_object *env, const char *key)
{
	if (!*text)
		*text = g_strdup(tr_json_get_string(env, key, NULL));
}

static void linux_describe(json_object *env, struct tr_trace_info *info)
{
	fill(&info->kernel, env, "kernel_release");
	fill(&info->kernel, env, "release");
	fill(&info->hostname, env, "host");
	fill(&info->arch, env, "machine");
	/* Its conversion leaves out the records of loss. */
	if (g_str_equal(tr_json_get_string(env, "tracer_name", ""), "perf"))
		info->loss.known = false;
}

static void linux_gap(void *data, int cpu)
{
	struct state *state = data;

	/* A stream without a CPU of its own has the events of all. */
	for (int i = cpu; i < (cpu == TR_NO_CPU ? TR_MAX_CPUS : cpu + 1); i++)
		state->cpus[1 + i] =
			(struct cpu){ .tid = TR_NO_TID, .vtid = TR_NO_TID, .announced = TR_NO_TID };
}

static void *linux_state_new(unsigned int cpus)
{
	struct state *state = g_new(struct state, 1);

	linux_gap(state, TR_NO_CPU);
	state->vtids = g_hash_table_new(NULL, NULL);
	state->names = g_hash_table_new(NULL, NULL);
	return state;
}

static void linux_state_free(void *data)
{
	struct state *state = data;

	g_hash_table_unref(state->vtids);
	g_hash_table_unref(state->names);
	g_free(state);
}

static void note_vtid(struct state *state, int32_t tid, int32_t vtid)
{
	if (vtid > 0 && vtid != tid)
		g_hash_table_insert(state->vtids, GINT_TO_POINTER(tid), GINT_TO_POINTER(vtid));
}

/*
 * A context is surer than the last switch, which a filter may have hidden. But inside a container
 * vtid is not the scheduler's id, and it is 0 while a thread exits.
 */
static void find_thread(const struct cpu *cpu, const struct tr_ctf_class *class,
			struct tr_event *event)
{
	int32_t tid = tr_ctf_id(event, class->tid);

	if (tid == TR_NO_TID || (class->virtual_ids && tid != cpu->tid &&
				 (tid == cpu->vtid || (!tid && cpu->tid > 0)))) {
		event->tid = cpu->tid;
		return;
	}
	event->tid = tid;
	event->pid = tr_ctf_id(event, class->pid);
}

struct record {
	const struct tr_ctf_class *class;
	const struct tr_event *event;
};

static bool has_slot(const void *data, int slot)
{
	return ((const struct record *)data)->class->args[slot] >= 0;
}

static inline int64_t read_number(const void *data, int slot, int64_t absent)
{
	const struct record *record = data;
	int index = record->class->args[slot];
	int64_t value = tr_ctf_int(record->event, index, absent);

	if (index >= 0 && record->class->fields[index].is_lowered_prio)
		return tr_ctf_linux_raise_prio(value);
	return value;
}

static uint64_t read_bits(const void *data, int slot)
{
	const struct record *record = data;

	return tr_ctf_int(record->event, record->class->args[slot], 0);
}

static struct tr_str read_text(const void *data, int slot)
{
	const struct record *record = data;

	return tr_ctf_data(record->event, record->class->args[slot]);
}

static const char *read_label(const void *data)
{
	return ((const struct record *)data)->class->label;
}

static enum tr_state read_state(const void *data, uint32_t raw)
{
	const struct tr_ctf_class *class = ((const struct record *)data)->class;

	/* What is above the kernel's reported states is the task's word, whatever the version. */
	if (class->raw_states ||
	    (raw > LAST_REPORTED_STATE && class->linux_version >= TR_LINUX(4, 14)))
		return tr_state_from_word(raw);
	return tr_state_from_linux(raw, class->linux_version);
}

static void on_switch(struct state *state, const struct tr_ctf_class *class, struct tr_event *event)
{
	struct cpu *cpu = &state->cpus[1 + event->cpu];

	if (event->tid != event->sw.prev_tid) {
		if (class->virtual_ids)
			note_vtid(state, event->sw.prev_tid, tr_ctf_id(event, class->tid));
		event->tid = event->sw.prev_tid;
		event->pid = TR_NO_TID;
	}
	if (event->cpu == TR_NO_CPU)
		return;
	cpu->tid = event->sw.next_tid;
	cpu->vtid = GPOINTER_TO_INT(g_hash_table_lookup(state->vtids, GINT_TO_POINTER(cpu->tid)));
	cpu->vtid = cpu->vtid ? cpu->vtid : cpu->tid;
}

static enum tr_state dumped_state(int64_t status)
{
	static const enum tr_state states[] = { [2] = TR_STATE_RUNNABLE,
						[4] = TR_STATE_ZOMBIE,
						[5] = TR_STATE_SLEEPING,
						[7] = TR_STATE_DEAD };

	return status >= 0 && status < (int64_t)G_N_ELEMENTS(states) ? states[status] :
								       TR_STATE_UNKNOWN;
}

static void on_new_or_freed(struct state *state, const struct tr_ctf_class *class,
			    const struct tr_event *event)
{
	struct tr_str vtids = tr_ctf_data(event, class->vtids);
	int32_t tid = event->task.tid;

	g_hash_table_remove(state->vtids, GINT_TO_POINTER(tid));
	g_hash_table_remove(state->names, GINT_TO_POINTER(tid));
	/* They are the thread's ids in all its namespaces, innermost last. */
	if (vtids.size >= 8)
		note_vtid(state, tid, (int32_t)((const int64_t *)vtids.data)[vtids.size / 8 - 1]);
}

static void fill_payload(struct state *state, const struct tr_ctf_class *class,
			 struct tr_event *event)
{
	static const struct tr_slot_reader reader = { has_slot,	 read_number, read_bits,
						      read_text, read_state,  read_label };

	tr_payload_decode(&reader, &(struct record){ class, event }, event);
	if (event->kind == TR_EVENT_SWITCH)
		on_switch(state, class, event);
	else if (event->kind == TR_EVENT_FORK || event->kind == TR_EVENT_FREE)
		on_new_or_freed(state, class, event);
	else if (event->kind == TR_EVENT_THREAD)
		event->task.state = dumped_state(tr_ctf_int(event, class->status, 0));
	else if (class->vtid >= 0)
		note_vtid(state, tr_ctf_id(event, class->args[TR_TASK_TID]),
			  tr_ctf_id(event, class->vtid));
}

/* Whether the event's contexts say something new about its thread. */
static bool is_news(struct state *state, const struct tr_event *event, struct tr_str name)
{
	struct cpu *cpu = &state->cpus[1 + event->cpu];
	void *key = GINT_TO_POINTER(event->tid);
	uint32_t hash = event->pid;
	void *known;

	for (uint32_t i = 0; i < MIN(name.size, COMM_BYTES); i++)
		hash = hash * 33 + (uint8_t)name.data[i];
	if (cpu->announced == event->tid && cpu->announced_hash == hash)
		return false;
	cpu->announced = event->tid;
	cpu->announced_hash = hash;
	/* User space keeps the name that a thread had at its first event: the kernel's is better.
	 */
	if (g_hash_table_lookup_extended(state->names, key, NULL, &known) &&
	    (GPOINTER_TO_UINT(known) == hash || event->kind == TR_EVENT_USER))
		return false;
	g_hash_table_insert(state->names, key, GUINT_TO_POINTER(hash));
	return true;
}

static int linux_translate(void *data, const struct tr_ctf_class *class, struct tr_event *events)
{
	struct state *state = data;
	struct tr_event *event = &events[0];
	struct tr_str name = tr_ctf_data(event, class->thread_name);

	find_thread(&state->cpus[1 + event->cpu], class, event);
	if (class->flags >= 0)
		event->context = tr_context_from_ftrace(tr_ctf_int(event, class->flags, 0));
	fill_payload(state, class, event);
	if (event->tid <= 0 || !name.size || !is_news(state, event, name))
		return 1;
	events[1] = events[0];
	tr_event_init_derived(event, TR_EVENT_THREAD, event->ts_ns, event->cpu);
	event->task = TR_TASK_INIT;
	event->task.tid = events[1].tid;
	event->task.pid = events[1].pid;
	event->task.name = name;
	return 2;
}

const struct tr_ctf_dialect tr_ctf_linux = {
	.recognise = linux_recognise,
	.describe = linux_describe,
	.classify = tr_ctf_linux_classify,
	.state_new = linux_state_new,
	.state_free = linux_state_free,
	.translate = linux_translate,
	.gap = linux_gap,
};
