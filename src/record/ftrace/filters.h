/* Event filters. The board's kernel decides what is valid; libtracefs builds and explains. */
#pragma once

#include "record/ftrace/choice.h"

/* Turns the request's structured conditions into filters of the choice. */
bool tr_ftrace_add_conditions(tr_ftrace_choice *choice, const tr_request *request,
			      tr_session *session, const struct tr_wait *wait,
			      GError **error) TR_MUST_CHECK;

/* Has the kernel try each filter, in a table from "system:name" to expression. */
bool tr_ftrace_check_filters(GHashTable *filters, tr_session *session, const struct tr_wait *wait,
			     GError **error) TR_MUST_CHECK;
