/* From a record to an event. It runs for every event, so stream.c compiles it into its loop. */
#pragma once

#include "trace/dat/kinds.h"
#include "trace/dat/stream.h"

#define CLONE_THREAD_FLAG 0x10000

/* A record that has at least its format's min_size. */
struct dat_record {
	const struct dat_format *format;
	const uint8_t *data;
	uint32_t size;
	bool swap;
};

static inline int64_t role_int(struct dat_record record, int role, int64_t absent)
{
	const struct dat_field *field = &record.format->roles[role];

	return field->size ? dat_int(record.data + field->offset, field->size, record.swap) :
			     absent;
}

static inline uint64_t role_uint(struct dat_record record, int role)
{
	const struct dat_field *field = &record.format->roles[role];

	return field->size ? dat_uint(record.data + field->offset, field->size, record.swap) : 0;
}

static inline struct tr_str role_text(struct dat_record record, int role)
{
	return dat_field_bytes(&record.format->roles[role], record.data, record.size, record.swap);
}

static inline int32_t role_cpu(struct dat_record record, int role)
{
	int64_t cpu = role_int(record, role, TR_NO_CPU);

	return cpu >= 0 && cpu < TR_MAX_CPUS ? (int32_t)cpu : TR_NO_CPU;
}

static inline enum tr_state decode_state(const struct dat_stream *stream, uint32_t raw)
{
	const struct dat_formats *formats = &stream->dat->formats;
	enum tr_state state;

	if (!raw || !formats->has_states)
		return tr_state_from_linux(raw, stream->linux_version);

	/* The bit that marks preemption is the one that the format's list leaves out. */
	state = formats->states[__builtin_ctz(raw)];
	if (state == TR_STATE_BLOCKED && (raw & formats->no_load_bit))
		return TR_STATE_IDLE;
	return state == TR_STATE_UNKNOWN ? TR_STATE_PREEMPTED : state;
}

static inline void decode_switch(const struct dat_stream *stream, struct dat_record record,
				 struct tr_switch *sw)
{
	sw->prev_name = role_text(record, SWITCH_PREV_NAME);
	sw->next_name = role_text(record, SWITCH_NEXT_NAME);
	sw->prev_tid = (int32_t)role_int(record, SWITCH_PREV, TR_NO_TID);
	sw->next_tid = (int32_t)role_int(record, SWITCH_NEXT, TR_NO_TID);
	sw->prev_prio = (int16_t)role_int(record, SWITCH_PREV_PRIO, TR_NO_PRIO);
	sw->next_prio = (int16_t)role_int(record, SWITCH_NEXT_PRIO, TR_NO_PRIO);
	sw->prev_state_raw = (uint32_t)role_uint(record, SWITCH_STATE);
	sw->prev_state = decode_state(stream, sw->prev_state_raw);
}

static inline void decode_task(struct dat_record record, struct tr_event *event)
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
static inline void follow_process(struct dat_stream *stream, struct dat_record record,
				  struct tr_event *event)
{
	struct tr_task *task = &event->task;
	void *key = GINT_TO_POINTER(task->tid);

	if (event->kind == TR_EVENT_EXEC) {
		task->pid = task->tid;
	} else if (record.format->roles[TASK_CLONE_FLAGS].size) {
		void *parents =
			g_hash_table_lookup(stream->process_of, GINT_TO_POINTER(event->tid));

		task->parent_tid = event->tid;
		if (!(role_uint(record, TASK_CLONE_FLAGS) & CLONE_THREAD_FLAG))
			task->pid = task->tid;
		else if (parents)
			task->pid = GPOINTER_TO_INT(parents);
		else
			g_hash_table_remove(stream->process_of, key);
	}
	if (task->pid != TR_NO_TID)
		g_hash_table_insert(stream->process_of, key, GINT_TO_POINTER(task->pid));
}

static inline void decode_ipi(const struct dat *dat, struct dat_record record,
			      struct tr_event *event)
{
	uint64_t reason = role_uint(record, ROLE_DETAIL);

	event->irq.number = (int32_t)role_int(record, ROLE_VALUE, -1);
	event->irq.name = tr_str_of(reason ? g_hash_table_lookup(dat->printk, &reason) :
					     record.format->label);
}

static inline void decode_payload(struct dat_stream *stream, struct dat_record record,
				  struct tr_event *event)
{
	switch (event->kind) {
	case TR_EVENT_SWITCH:
		decode_switch(stream, record, &event->sw);
		break;
	case TR_EVENT_WAKING ... TR_EVENT_MIGRATE:
		decode_task(record, event);
		if (G_UNLIKELY(event->kind == TR_EVENT_FORK || event->kind == TR_EVENT_EXEC))
			follow_process(stream, record, event);
		break;
	case TR_EVENT_IRQ_ENTRY ... TR_EVENT_SOFTIRQ_EXIT:
		event->irq.number = (int32_t)role_int(record, ROLE_VALUE, -1);
		event->irq.name = role_text(record, ROLE_DETAIL);
		break;
	case TR_EVENT_IPI_ENTRY:
	case TR_EVENT_IPI_EXIT:
		decode_ipi(stream->dat, record, event);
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

/* False if the record has no format, or is too short for it. */
static inline bool dat_decode(struct dat_stream *stream, const struct dat_lane *lane,
			      struct tr_event *event)
{
	bool swap = stream->dat->file.swap;
	const struct dat_format *format = dat_format_of(&stream->dat->formats, lane->record, swap);

	if (G_UNLIKELY(!format || lane->size < format->min_size))
		return false;

	event->ts_ns = lane->ts_ns;
	event->type = format->type;
	event->raw = lane->record;
	event->raw_size = lane->size;
	event->tid = (int32_t)dat_u32(lane->record + format->pid_offset, swap);
	event->pid = TR_NO_TID;
	event->cpu = (int16_t)lane->source->cpu;
	event->kind = lane->source->muted_kinds >> format->kind & 1 ? TR_EVENT_OTHER : format->kind;
	event->context = tr_context_from_ftrace(lane->record[format->flags_offset]);
	decode_payload(stream, (struct dat_record){ format, lane->record, lane->size, swap },
		       event);
	return true;
}
