/* Shared by the two halves of the Linux dialect: what the names mean, and the translation. */
#pragma once

#include "trace/ctf/dialect.h"

/* The arguments of every rule whose event is about a task. */
enum { TR_ARG_TID, TR_ARG_NAME, TR_ARG_PRIO, TR_ARG_CPU, TR_ARG_PID, TR_ARG_PARENT, TR_ARG_EXTRA };

/* What TR_ARG_EXTRA is, or else what is special about a rule. */
enum tr_linux_variant {
	TR_LINUX_PLAIN,
	TR_LINUX_SUCCESS, /* 0 if the wakeup found the thread awake */
	TR_LINUX_STATUS,  /* the state, as LTTng's state dump numbers it */
	TR_LINUX_VTID,	  /* the thread's id in a namespace */
	TR_LINUX_VTIDS,	  /* its ids in all of them, innermost last */
};

void tr_ctf_linux_classify(struct tr_ctf_class *class, json_object *env, struct tr_trace *trace);
