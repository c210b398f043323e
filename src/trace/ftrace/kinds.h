/* The kernel's events that mean something to an analysis, whichever file they are stored in. */
#pragma once

#include "trace/event.h"

#define FTRACE_MAX_ROLES 7
#define FTRACE_CLONE_THREAD 0x10000 /* among TASK_CLONE_FLAGS */

/* Which field of an event plays which part in the payload of its kind. */
enum {
	SWITCH_PREV,
	SWITCH_NEXT,
	SWITCH_STATE,
	SWITCH_PREV_PRIO,
	SWITCH_NEXT_PRIO,
	SWITCH_PREV_NAME,
	SWITCH_NEXT_NAME
};
enum { TASK_TID, TASK_NAME, TASK_PRIO, TASK_CPU, TASK_PARENT, TASK_SUCCESS, TASK_CLONE_FLAGS };
/* For all other kinds: the number or address, and what goes with it. */
enum { ROLE_VALUE, ROLE_DETAIL };

/* A field's name starts with $ if it is text, and ends with ? if some kernels lack it. */
struct ftrace_rule {
	const char *system, *name; /* a * in the name stands for the label */
	enum tr_kind kind;
	const char *roles[FTRACE_MAX_ROLES];
};

/* NULL for an event that is only counted and listed. */
const struct ftrace_rule *ftrace_find_rule(const char *system, const char *name);

/* The field's name without its marks. */
static inline struct tr_str ftrace_role_name(const char *role)
{
	role += *role == '$';
	return (struct tr_str){ role, (uint32_t)strcspn(role, "?") };
}
