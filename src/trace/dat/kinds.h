/* Which field of a format plays which part in the payload of its kind. */
#pragma once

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
