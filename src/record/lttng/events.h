/* Which of the board's LTTng events a request means, each with its filter. */
#pragma once

#include "record/lttng/settings.h"
#include "record/recorder.h"

enum tr_lttng_kind { TR_LTTNG_TRACEPOINT, TR_LTTNG_SYSCALL, TR_LTTNG_USER };

struct tr_lttng_event {
	enum tr_lttng_kind kind;
	char *name;	    /* as enable-event takes it */
	GPtrArray *aliases; /* "system:name", as ftrace would have it, for patterns */
	GHashTable *fields; /* of a user event that a program has registered */
	bool chosen;
	char *filter; /* in LTTng's words, or NULL */
};

typedef struct tr_lttng_events {
	GPtrArray *all;	  /* of struct tr_lttng_event */
	GArray *expected; /* struct tr_lttng_expected */
} tr_lttng_events;

/* The board is asked through session, in which a session for checks must be open. */
tr_lttng_events *tr_lttng_events_choose(tr_plan *plan, tr_session *session,
					const struct tr_wait *wait, GError **error) TR_MUST_CHECK;
void tr_lttng_events_free(tr_lttng_events *events);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_lttng_events, tr_lttng_events_free)

bool tr_lttng_wants_kernel(const tr_request *request);
bool tr_lttng_event_matches(const struct tr_lttng_event *event, const char *pattern);
/* The options of enable-event that say which kind it is: "--kernel --syscall". */
const char *tr_lttng_kind_get_options(enum tr_lttng_kind kind);

/* Checks the request's filters on the board, and gives them to the chosen events. */
bool tr_lttng_events_filter(tr_lttng_events *events, tr_plan *plan, tr_session *session,
			    const struct tr_wait *wait, GError **error) TR_MUST_CHECK;
