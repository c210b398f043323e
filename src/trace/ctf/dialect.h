/* Event classes as the reader knows them, and the producers whose events have a meaning. */
#pragma once

#include "base/json.h"
#include "trace/ctf/wire.h"
#include "trace/format.h"
#include "trace/payload.h"

#define TR_CTF_MAX_EVENTS 3 /* that one record can become */

struct tr_ctf_field {
	const char *name;
	enum tr_ctf_type type;
	bool is_lowered_prio; /* see tr_ctf_linux_raise_prio() */
};

struct tr_ctf_class {
	const char *name;
	const struct tr_event_type *type;
	const struct tr_ctf_dialect *dialect; /* NULL for another producer's */
	struct tr_ctf_field *fields;
	uint32_t field_count;
	uint32_t context_count; /* the first fields, which say who wrote the event */
	int cpu; /* the field that gives the event's CPU, in place of its packet; or -1 */

	/* The rest is set by the dialect. Indexes of fields are -1 where there is none. */
	const char *kernel_name; /* NULL unless it is an event of Linux */
	enum tr_kind kind;
	int args[TR_N_SLOTS];		/* the fields that the payload is made from */
	const struct tr_ctf_rule *rule; /* Phoenix-RTOS's */
	int status, vtid, vtids;	/* what only LTTng says of a thread */
	int tid, pid, thread_name, flags, stacks[2];
	bool virtual_ids; /* tid and pid are those of the thread's namespace */
	bool raw_states;  /* prev_state is the task's own state word */
	unsigned int linux_version;
	const char *label; /* the name of a system call or interrupt vector */
};

struct tr_ctf_dialect {
	/* `trace` is as in the description; see wire.h. */
	bool (*recognise)(json_object *trace);
	void (*describe)(json_object *env, struct tr_trace_info *info);
	void (*classify)(struct tr_ctf_class *class, json_object *env, struct tr_trace *trace);
	/* What a cursor must remember between events. */
	void *(*state_new)(unsigned int cpus);
	void (*state_free)(void *state);
	/* events[0] has its common members. Returns how many events there are now. */
	int (*translate)(void *state, const struct tr_ctf_class *class, struct tr_event *events);
	void (*gap)(void *state, int cpu);
};

extern const struct tr_ctf_dialect tr_ctf_linux, tr_ctf_phoenix;

/*
 * The index of a number, or with a leading '$' of text, or with '[' of a list of numbers.
 * Alternative names are joined by '|'. -1 if there is none.
 */
int tr_ctf_find_field(const struct tr_ctf_class *class, const char *names, bool in_context);
/* By its plain name, whatever it holds: in the payload, or failing that in the contexts. */
int tr_ctf_find_any_field(const struct tr_ctf_class *class, const char *name);

static inline int64_t tr_ctf_int(const struct tr_event *event, int field, int64_t fallback)
{
	return field < 0 ? fallback : tr_ctf_slots(event->raw)[field].i;
}

/* A thread or process id; TR_NO_TID if it is absent or impossible. */
static inline int32_t tr_ctf_id(const struct tr_event *event, int field)
{
	return tr_valid_id(tr_ctf_int(event, field, TR_NO_TID));
}

/* Text, or the bytes of a list. */
static inline struct tr_str tr_ctf_data(const struct tr_event *event, int field)
{
	const struct tr_ctf_record *record = event->raw;
	union tr_ctf_slot slot;

	if (field < 0)
		return (struct tr_str){ 0 };
	slot = tr_ctf_slots(event->raw)[field];
	if (slot.data.offset % 8 || (uint64_t)slot.data.offset + slot.data.size > record->size)
		return (struct tr_str){ 0 };
	return (struct tr_str){ (const char *)event->raw + slot.data.offset, slot.data.size };
}
