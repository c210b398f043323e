/* Shared by the two halves of the Linux dialect: what the names mean, and the translation. */
#pragma once

#include "trace/ctf/dialect.h"

#define TR_LTTNG_PRIO_OFFSET 100

/* LTTng subtracts MAX_RT_PRIO from priorities, though some versions forgot to in some events. */
static inline int64_t tr_ctf_linux_raise_prio(int64_t prio)
{
	return prio > TR_MAX_PRIO - TR_LTTNG_PRIO_OFFSET ? prio : prio + TR_LTTNG_PRIO_OFFSET;
}

void tr_ctf_linux_classify(struct tr_ctf_class *class, json_object *env, struct tr_trace *trace);
/* The index of the field of a kernel's event that ftrace calls `name`; -1 if there is none. */
int tr_ctf_linux_find_field(const struct tr_ctf_class *class, const char *name);
