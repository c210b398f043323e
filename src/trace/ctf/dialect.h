/* Event classes as the reader knows them, and the producers whose events have a meaning. */
#pragma once

#include "base/json.h"
#include "trace/ctf/wire.h"
#include "trace/format.h"

#define TR_CTF_MAX_ARGS 7
#define TR_CTF_MAX_EVENTS 3 /* that one record can become */

struct tr_ctf_field {
	const char *name;
	enum tr_ctf_type type;
};

struct tr_ctf_class {
	const char *name;
	const struct tr_event_type *type;
	const struct tr_ctf_dialect *dialect; /* NULL for another producer's */
	struct tr_ctf_field *fields;
	uint32_t field_count;
	uint32_t context_count; /* the first fields, which say who wrote the event */

	/* The rest is set by the dialect. Indexes of fields are -1 where there is none. */
	const char *kernel_name; /* NULL unless it is an event of Linux */
	enum tr_kind kind;
	const struct tr_ctf_rule *rule;
	int args[TR_CTF_MAX_ARGS];
	int tid, pid, thread_name, flags, stacks[2];
	bool virtual_ids; /* tid and pid are those of the thread's namespace */
	bool raw_states;  /* prev_state is the task's own state word */
	int prio_offset;
	unsigned int linux_version;
	const char *label; /* the name of a system call or interrupt vector */
};

/*
 * `args` names the payload's fields that the meaning needs: alternatives are joined by '|', a
 * leading '$' asks for text, '[' for a list of numbers, and '?' makes it optional.
 */
struct tr_ctf_rule {
	const char *name;
	enum tr_kind kind;
	const char *args[TR_CTF_MAX_ARGS];
	int variant; /* the dialect's own */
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

/* The index of a number, text or list; see struct tr_ctf_rule. -1 if there is none. */
int tr_ctf_find_field(const struct tr_ctf_class *class, const char *names, bool in_context);

/* Sets kind, rule and args, unless a field is missing. */
bool tr_ctf_apply_rule(struct tr_ctf_class *class, const struct tr_ctf_rule *rule);
bool tr_ctf_apply_named_rule(struct tr_ctf_class *class, const char *name,
			     const struct tr_ctf_rule *rules, size_t count);

static inline int64_t tr_ctf_int(const struct tr_event *event, int field, int64_t fallback)
{
	return field < 0 ? fallback : tr_ctf_slots(event->raw)[field].i;
}

/* A thread or process id; TR_NO_TID if it is absent or impossible. */
static inline int32_t tr_ctf_id(const struct tr_event *event, int field)
{
	int64_t id = tr_ctf_int(event, field, TR_NO_TID);

	return id < 0 || id > INT32_MAX ? TR_NO_TID : (int32_t)id;
}

/* Text, or the bytes of a list. */
static inline struct tr_str tr_ctf_data(const struct tr_event *event, int field)
{
	union tr_ctf_slot slot;

	if (field < 0)
		return (struct tr_str){ 0 };
	slot = tr_ctf_slots(event->raw)[field];
	if (slot.data.offset % 8 || (uint64_t)slot.data.offset + slot.data.size > event->raw_size)
		return (struct tr_str){ 0 };
	return (struct tr_str){ (const char *)event->raw + slot.data.offset, slot.data.size };
}
