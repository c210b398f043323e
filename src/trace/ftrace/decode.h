/* From a record to an event. It runs for every event, so readers compile it into their loops. */
#pragma once

#include "trace/ftrace/ftrace.h"

G_STATIC_ASSERT(TR_N_KINDS <= 64);

/* A record that has at least its format's min_size. */
struct ftrace_record {
	const struct ftrace_format *format;
	const uint8_t *data;
	uint32_t size;
	bool swap;
};

static inline int64_t role_int(struct ftrace_record record, int role, int64_t absent)
{
	const struct ftrace_field *field = &record.format->roles[role];

	return field->size ? tr_load_int(record.data + field->offset, field->size, record.swap) :
			     absent;
}

static inline uint64_t role_uint(struct ftrace_record record, int role)
{
	const struct ftrace_field *field = &record.format->roles[role];

	return field->size ? tr_load_uint(record.data + field->offset, field->size, record.swap) :
			     0;
}

static inline struct tr_str role_text(struct ftrace_record record, int role)
{
	return ftrace_field_bytes(&record.format->roles[role], record.data, record.size,
				  record.swap);
}

static inline int32_t role_cpu(struct ftrace_record record, int role)
{
	int64_t cpu = role_int(record, role, TR_NO_CPU);

	return cpu >= 0 && cpu < TR_MAX_CPUS ? (int32_t)cpu : TR_NO_CPU;
}

static inline enum tr_state decode_state(const struct ftrace_decoder *decoder, uint32_t raw)
{
	const struct ftrace *ftrace = decoder->ftrace;
	enum tr_state state;

	if (!raw || !ftrace->has_states)
		return tr_state_from_linux(raw, decoder->linux_version);

	/* The bit that marks preemption is the one that the format's list leaves out. */
	state = ftrace->states[__builtin_ctz(raw)];
	if (state == TR_STATE_BLOCKED && (raw & ftrace->no_load_bit))
		return TR_STATE_IDLE;
	return state == TR_STATE_UNKNOWN ? TR_STATE_PREEMPTED : state;
}

static inline void decode_switch(const struct ftrace_decoder *decoder, struct ftrace_record record,
				 struct tr_switch *sw)
{
	sw->prev_name = role_text(record, SWITCH_PREV_NAME);
	sw->next_name = role_text(record, SWITCH_NEXT_NAME);
	sw->prev_tid = (int32_t)role_int(record, SWITCH_PREV, TR_NO_TID);
	sw->next_tid = (int32_t)role_int(record, SWITCH_NEXT, TR_NO_TID);
	sw->prev_prio = (int16_t)role_int(record, SWITCH_PREV_PRIO, TR_NO_PRIO);
	sw->next_prio = (int16_t)role_int(record, SWITCH_NEXT_PRIO, TR_NO_PRIO);
	sw->prev_state_raw = (uint32_t)role_uint(record, SWITCH_STATE);
	sw->prev_state = decode_state(decoder, sw->prev_state_raw);
}

static inline void decode_task(struct ftrace_record record, struct tr_event *event)
{
	event->task.name = role_text(record, TASK_NAME);
	event->task.tid = (int32_t)role_int(record, TASK_TID, event->tid);
	event->task.pid = TR_NO_TID;
	event->task.parent_tid = (int32_t)role_int(record, TASK_PARENT, TR_NO_TID);
	event->task.target_cpu = role_cpu(record, TASK_CPU);
	event->task.prio = (int16_t)role_int(record, TASK_PRIO, TR_NO_PRIO);
	event->task.state = TR_STATE_UNKNOWN;

	/* Old kernels also report wakeups of threads that were not asleep. */
	if (!role_int(record, TASK_SUCCESS, 1))
		event->kind = TR_EVENT_OTHER;
}

/* No event has a thread's process, but the way a thread came to be tells it. */
static inline void follow_process(struct ftrace_decoder *decoder, struct ftrace_record record,
				  struct tr_event *event)
{
	struct tr_task *task = &event->task;
	void *key = GINT_TO_POINTER(task->tid);

	if (event->kind == TR_EVENT_EXEC) {
		task->pid = task->tid;
	} else if (record.format->roles[TASK_CLONE_FLAGS].size) {
		void *parents =
			g_hash_table_lookup(decoder->process_of, GINT_TO_POINTER(event->tid));

		task->parent_tid = event->tid;
		if (!(role_uint(record, TASK_CLONE_FLAGS) & FTRACE_CLONE_THREAD))
			task->pid = task->tid;
		else if (parents)
			task->pid = GPOINTER_TO_INT(parents);
		else
			g_hash_table_remove(decoder->process_of, key);
	}
	if (task->pid != TR_NO_TID)
		g_hash_table_insert(decoder->process_of, key, GINT_TO_POINTER(task->pid));
}

static inline void decode_ipi(const struct ftrace *ftrace, struct ftrace_record record,
			      struct tr_event *event)
{
	uint64_t reason = role_uint(record, ROLE_DETAIL);

	event->irq.number = (int32_t)role_int(record, ROLE_VALUE, -1);
	event->irq.name = tr_str_of(reason ? g_hash_table_lookup(ftrace->printk, &reason) :
					     record.format->label);
}

static inline void decode_payload(struct ftrace_decoder *decoder, struct ftrace_record record,
				  struct tr_event *event)
{
	switch (event->kind) {
	case TR_EVENT_SWITCH:
		decode_switch(decoder, record, &event->sw);
		break;
	case TR_EVENT_WAKING ... TR_EVENT_MIGRATE:
		decode_task(record, event);
		if (G_UNLIKELY(event->kind == TR_EVENT_FORK || event->kind == TR_EVENT_EXEC))
			follow_process(decoder, record, event);
		break;
	case TR_EVENT_IRQ_ENTRY ... TR_EVENT_SOFTIRQ_EXIT:
		event->irq.number = (int32_t)role_int(record, ROLE_VALUE, -1);
		event->irq.name = role_text(record, ROLE_DETAIL);
		break;
	case TR_EVENT_IPI_ENTRY:
	case TR_EVENT_IPI_EXIT:
		decode_ipi(decoder->ftrace, record, event);
		break;
	case TR_EVENT_TIMER_ENTRY:
	case TR_EVENT_FUNC_ENTRY:
	case TR_EVENT_FUNC_EXIT:
		event->func.address = role_uint(record, ROLE_VALUE);
		event->func.depth = (int32_t)role_int(record, ROLE_DETAIL, -1);
		break;
	case TR_EVENT_SYSCALL_ENTRY:
	case TR_EVENT_SYSCALL_EXIT:
		event->syscall.name = record.format->label;
		event->syscall.number = (int32_t)role_int(record, ROLE_VALUE, -1);
		event->syscall.ret = role_int(record, ROLE_DETAIL, 0);
		event->syscall.has_ret = record.format->roles[ROLE_DETAIL].size != 0;
		break;
	case TR_EVENT_FREQUENCY:
	case TR_EVENT_IDLE:
		event->power.value = (int32_t)role_int(record, ROLE_VALUE, -1);
		event->power.cpu = role_cpu(record, ROLE_DETAIL);
		if (event->power.cpu == TR_NO_CPU)
			event->kind = TR_EVENT_OTHER;
		break;
	case TR_EVENT_MARKER:
		event->marker.text = role_text(record, ROLE_DETAIL);
		break;
	case TR_EVENT_LOCK_WAIT:
	case TR_EVENT_LOCK_WAIT_END:
		event->lock.id = role_uint(record, ROLE_VALUE);
		event->lock.name = tr_str_of(NULL);
		break;
	default:
		break;
	}
}

/*
 * Sets all but the time and the CPU. False if the record has no format, or is too short for it.
 * `muted_kinds` has a bit for each kind that is to count as TR_EVENT_OTHER.
 */
static inline bool ftrace_decode(struct ftrace_decoder *decoder, const uint8_t *record,
				 uint32_t size, uint64_t muted_kinds, struct tr_event *event)
{
	bool swap = decoder->ftrace->swap;
	const struct ftrace_format *format = ftrace_format_of(decoder->ftrace, record);

	if (G_UNLIKELY(!format || size < format->min_size))
		return false;

	event->type = format->type;
	event->raw = record;
	event->raw_size = size;
	event->tid = (int32_t)tr_load_u32(record + format->pid_offset, swap);
	event->pid = TR_NO_TID;
	event->kind = muted_kinds >> format->kind & 1 ? TR_EVENT_OTHER : format->kind;
	event->context = tr_context_from_ftrace(record[format->flags_offset]);
	decode_payload(decoder, (struct ftrace_record){ format, record, size, swap }, event);
	return true;
}
