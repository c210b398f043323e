/* Conditions on an event's fields, written as for the kernel's event filters. */
#pragma once

#include "trace/trace.h"

typedef struct tr_filter tr_filter;

/* `prev_pid == 0 && (next_comm ~ "kworker*" || !(prev_state & 3))` */
struct tr_filter *tr_filter_new(const char *text, GError **error) TR_MUST_CHECK;
void tr_filter_free(struct tr_filter *filter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_filter, tr_filter_free)

/* A comparison with a field that the event lacks is false. `thread` names the running thread. */
bool tr_filter_matches(struct tr_filter *filter, struct tr_cursor *cursor,
		       const struct tr_event *event, const char *thread);

/* Fails if events were tried and none of them had one of the fields, or had it of a fitting type.
 */
bool tr_filter_check_fields(const struct tr_filter *filter, GError **error) TR_MUST_CHECK;

/* Whether it may compare the running thread's name. */
bool tr_filter_uses_thread(const struct tr_filter *filter);
