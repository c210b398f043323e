/*
 * Reading a few fields of every event of one type, whatever the format. The fields are named once,
 * as ftrace calls them, and each event then costs no search by name:
 *
 *	static const char *const names[] = { "work", "function", NULL };
 *	struct tr_binding *binding = tr_binding_new(cursor, type, names);
 *	struct tr_field values[2];
 *
 *	tr_binding_read(binding, cursor, event, values);
 *	if (values[1].name)
 *		symbol = tr_trace_get_symbol(trace, values[1].u);
 */
#pragma once

#include "trace/trace.h"

#define TR_MAX_BOUND_FIELDS 8

typedef struct tr_binding tr_binding;

/* `names` ends with NULL, and is copied. The binding serves only this cursor. */
struct tr_binding *tr_binding_new(struct tr_cursor *cursor, const struct tr_event_type *type,
				  const char *const *names);
void tr_binding_free(struct tr_binding *binding);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_binding, tr_binding_free)

/*
 * Fills in values[i] for names[i], from an event of the bound type in the cursor's current batch.
 * A field that the event lacks has a NULL name and is 0. Strings are valid until the next read.
 * Priorities are on the kernel's scale, and a function is an address for tr_trace_get_symbol().
 */
void tr_binding_read(struct tr_binding *binding, struct tr_cursor *cursor,
		     const struct tr_event *event, struct tr_field *values);
