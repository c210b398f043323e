/*
 * What the events of Linux mean, for every format that stores them. A meaning gives an event's
 * kind, and names the fields that its payload is made from; each of them has a slot. For each event
 * type, a reader calls tr_meaning_find() and tr_meaning_bind(). For each event, it hands its way of
 * reading a slot to tr_payload_decode(), in payload.h.
 */
#pragma once

#include "trace/trace.h"

#define TR_N_SLOTS 8
#define TR_CLONE_THREAD 0x10000 /* among TR_TASK_CLONE_FLAGS */

enum {
	TR_SWITCH_PREV,
	TR_SWITCH_NEXT,
	TR_SWITCH_STATE,
	TR_SWITCH_PREV_PRIO,
	TR_SWITCH_NEXT_PRIO,
	TR_SWITCH_PREV_NAME,
	TR_SWITCH_NEXT_NAME,
};
enum {
	TR_TASK_TID,
	TR_TASK_NAME,
	TR_TASK_PRIO,
	TR_TASK_CPU,
	TR_TASK_PARENT,
	TR_TASK_PROCESS,
	TR_TASK_SUCCESS,
	TR_TASK_CLONE_FLAGS,
};
/* For all other kinds: the number or address, and what goes with it. */
enum { TR_SLOT_VALUE, TR_SLOT_DETAIL };

struct tr_meaning {
	const char *system, *name; /* a * in the name stands for the label */
	enum tr_kind kind;
	/* A field's name starts with $ if it is text, and ends with ? if an event may lack it. */
	const char *fields[TR_N_SLOTS];
};

/*
 * By ftrace's names; `system` is NULL where the format does not say. NULL for an event that is only
 * counted and listed.
 */
const struct tr_meaning *tr_meaning_find(const char *system, const char *name);

/* Notes where the field of a slot is. False if the event has no such text or number. */
typedef bool (*tr_slot_binder)(void *data, int slot, const char *field, bool is_text);

/*
 * Calls `bind` for each slot that the meaning uses. If the event lacks a field that it needs, this
 * warns, and returns false: the event then has no meaning. For a format's open() only.
 */
bool tr_meaning_bind(const struct tr_meaning *meaning, struct tr_trace *trace, const char *name,
		     tr_slot_binder bind, void *data);

/*
 * What an event's own name says, such as the system call of "sys_enter_read"; else NULL. It lives
 * as long as the trace.
 */
const char *tr_meaning_get_label(const struct tr_meaning *meaning, struct tr_trace *trace,
				 const char *name);
