/*
 * From the slots of a meaning to an event's payload, with the rules for which values can be
 * believed. This runs for every event, so it is inline: given a constant struct tr_slot_reader,
 * the compiler puts the reader's functions in place of the calls.
 */
#pragma once

#include "trace/meaning.h"

#define TR_MIN_PRIO (-1) /* a deadline task's */
#define TR_MAX_PRIO 140	 /* the idle task's, in old kernels */

/* How a format reads the slots of one of its records. A slot may have no field. */
struct tr_slot_reader {
	bool (*has)(const void *record, int slot);
	/* With its sign, and on the kernel's scale. */
	int64_t (*number)(const void *record, int slot, int64_t absent);
	/* An address or a set of flags; 0 if absent. */
	uint64_t (*bits)(const void *record, int slot);
	struct tr_str (*text)(const void *record, int slot);
	/* What prev_state means depends on the kernel and on the tracer. */
	enum tr_state (*state)(const void *record, uint32_t raw);
	/* See tr_meaning_get_label(). */
	const char *(*label)(const void *record);
};

#define TR_PAYLOAD_INLINE static inline __attribute__((always_inline))

/* Of a thread, a process or a system call; -1 if it is impossible. */
static inline int32_t tr_valid_id(int64_t id)
{
	return (uint64_t)id <= INT32_MAX ? (int32_t)id : TR_NO_TID;
}

static inline int32_t tr_valid_cpu(int64_t cpu)
{
	return (uint64_t)cpu < TR_MAX_CPUS ? (int32_t)cpu : TR_NO_CPU;
}

static inline int16_t tr_valid_prio(int64_t prio)
{
	return prio >= TR_MIN_PRIO && prio <= TR_MAX_PRIO ? (int16_t)prio : TR_NO_PRIO;
}

TR_PAYLOAD_INLINE void tr_payload_decode_switch(const struct tr_slot_reader *read,
						const void *record, struct tr_switch *sw)
{
	sw->prev_name = read->text(record, TR_SWITCH_PREV_NAME);
	sw->next_name = read->text(record, TR_SWITCH_NEXT_NAME);
	sw->prev_tid = tr_valid_id(read->number(record, TR_SWITCH_PREV, TR_NO_TID));
	/* A protobuf may leave out a 0. */
	sw->next_tid = tr_valid_id(read->number(record, TR_SWITCH_NEXT, 0));
	sw->prev_prio = tr_valid_prio(read->number(record, TR_SWITCH_PREV_PRIO, TR_NO_PRIO));
	sw->next_prio = tr_valid_prio(read->number(record, TR_SWITCH_NEXT_PRIO, TR_NO_PRIO));
	sw->prev_state_raw = (uint32_t)read->bits(record, TR_SWITCH_STATE);
	sw->prev_state = read->state(record, sw->prev_state_raw);
}

/* Few events give a thread's process, but the way a thread came to be tells it. */
TR_PAYLOAD_INLINE void tr_payload_find_process(const struct tr_slot_reader *read,
					       const void *record, struct tr_event *event)
{
	struct tr_task *task = &event->task;

	task->parent_tid = tr_valid_id(read->number(record, TR_TASK_PARENT, TR_NO_TID));
	task->pid = tr_valid_id(read->number(record, TR_TASK_PROCESS, TR_NO_TID)) ?: TR_NO_TID;
	if (event->kind == TR_EVENT_EXEC)
		task->pid = task->tid;
	if (read->has(record, TR_TASK_CLONE_FLAGS)) {
		task->parent_tid = event->tid;
		if (!(read->bits(record, TR_TASK_CLONE_FLAGS) & TR_CLONE_THREAD))
			task->pid = task->tid;
	}
}

TR_PAYLOAD_INLINE bool tr_payload_decode_task(const struct tr_slot_reader *read, const void *record,
					      struct tr_event *event)
{
	struct tr_task *task = &event->task;

	task->name = read->text(record, TR_TASK_NAME);
	task->tid = tr_valid_id(read->number(record, TR_TASK_TID, TR_NO_TID));
	task->target_cpu = tr_valid_cpu(read->number(record, TR_TASK_CPU, TR_NO_CPU));
	task->prio = tr_valid_prio(read->number(record, TR_TASK_PRIO, TR_NO_PRIO));
	task->state = TR_STATE_UNKNOWN;
	if (event->kind <= TR_EVENT_WAKEUP_NEW) {
		task->pid = task->parent_tid = TR_NO_TID;
		/* Old kernels also report wakeups of threads that were not asleep. */
		return task->tid != TR_NO_TID && read->number(record, TR_TASK_SUCCESS, 1);
	}

	/* Some kernels leave the pid out of task_rename. */
	if (event->kind == TR_EVENT_RENAME && !read->has(record, TR_TASK_TID))
		task->tid = event->tid;
	tr_payload_find_process(read, record, event);
	return task->tid != TR_NO_TID;
}

/*
 * Sets the payload of an event whose kind and tid are set. An event that names an impossible
 * thread or CPU as its subject becomes TR_EVENT_OTHER.
 */
TR_PAYLOAD_INLINE void tr_payload_decode(const struct tr_slot_reader *read, const void *record,
					 struct tr_event *event)
{
	switch (event->kind) {
	case TR_EVENT_SWITCH:
		tr_payload_decode_switch(read, record, &event->sw);
		break;
	case TR_EVENT_WAKING ... TR_EVENT_MIGRATE:
		if (!tr_payload_decode_task(read, record, event))
			event->kind = TR_EVENT_OTHER;
		break;
	case TR_EVENT_IRQ_ENTRY ... TR_EVENT_SOFTIRQ_EXIT:
		event->irq.number = (int32_t)read->number(record, TR_SLOT_VALUE, -1);
		event->irq.name = read->text(record, TR_SLOT_DETAIL);
		break;
	case TR_EVENT_IPI_ENTRY:
	case TR_EVENT_IPI_EXIT:
		event->irq.number = (int32_t)read->number(record, TR_SLOT_VALUE, -1);
		event->irq.name = read->label(record) ? tr_str_of(read->label(record)) :
							read->text(record, TR_SLOT_DETAIL);
		break;
	case TR_EVENT_TIMER_ENTRY:
	case TR_EVENT_FUNC_ENTRY:
	case TR_EVENT_FUNC_EXIT:
		event->func.address = read->bits(record, TR_SLOT_VALUE);
		event->func.depth = tr_valid_id(read->number(record, TR_SLOT_DETAIL, -1));
		break;
	case TR_EVENT_SYSCALL_ENTRY:
	case TR_EVENT_SYSCALL_EXIT:
		event->syscall.name = read->label(record);
		event->syscall.number = tr_valid_id(read->number(record, TR_SLOT_VALUE, -1));
		event->syscall.ret = read->number(record, TR_SLOT_DETAIL, 0);
		event->syscall.has_ret = read->has(record, TR_SLOT_DETAIL);
		break;
	case TR_EVENT_FREQUENCY:
	case TR_EVENT_IDLE:
		/* The kernel writes the -1 of leaving an idle state as an unsigned number. */
		event->power.value = (int32_t)read->number(record, TR_SLOT_VALUE, 0);
		event->power.cpu = tr_valid_cpu(read->number(record, TR_SLOT_DETAIL, TR_NO_CPU));
		if (event->power.cpu == TR_NO_CPU)
			event->kind = TR_EVENT_OTHER;
		break;
	case TR_EVENT_MARKER:
		event->marker.text = read->text(record, TR_SLOT_DETAIL);
		event->marker.parts = NULL;
		break;
	case TR_EVENT_SAMPLE:
		event->sample.period = read->bits(record, TR_SLOT_VALUE);
		event->sample.off_cpu = false;
		break;
	case TR_EVENT_LOCK_WAIT:
	case TR_EVENT_LOCK_WAIT_END:
		event->lock.id = read->bits(record, TR_SLOT_VALUE);
		event->lock.name = tr_str_of(NULL);
		break;
	default:
		break;
	}
}
