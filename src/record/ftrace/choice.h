/* A request for ftrace, resolved and tried on the board; both ftrace recorders start from it. */
#pragma once

#include "record/ftrace/settings.h"
#include "record/recorder.h"

#define TR_FTRACE_KEYS                                                                        \
	"events", "optional_events", "filter", "conditions", "stacks", "cpus", "buffer_size", \
		"overwrite", "tracer", "functions", "graph_roots", "graph_depth", "markers",  \
		"clock"

#define TR_FTRACE_CHECK_TOP_LEVEL "tr_unlocked ftrace && tr_check_top_level"

typedef struct tr_ftrace_choice {
	GPtrArray *events;   /* "system:name" */
	GHashTable *filters; /* from some of those to an expression */
	GPtrArray *stacks;   /* some of events */
	const char *tracer;  /* or NULL */
	bool graph;
	bool osnoise; /* or timerlat */
	GStrv functions;
	GStrv roots;
	int depth;
	const char *clock; /* or NULL */
	char *cpumask;	   /* or NULL */
	int buffer_kb;
	bool markers; /* and what drivers write with trace_printk() */
	bool markers_optional;
	bool follows; /* a process or the program, rather than the whole board */
} tr_ftrace_choice;

tr_ftrace_choice *tr_ftrace_choose(tr_plan *plan, tr_session *session, const struct tr_wait *wait,
				   GError **error) TR_MUST_CHECK;
void tr_ftrace_choice_free(tr_ftrace_choice *choice);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_ftrace_choice, tr_ftrace_choice_free)

/* Runs one of ftrace.sh's tries: 1 for yes, 0 for no (what it printed is in said), -1 on error. */
int tr_ftrace_try(tr_session *session, const char *script, GString *said,
		  const struct tr_wait *wait, GError **error) TR_MUST_CHECK;

/* Checks now, and plans to take, the top-level buffer and a tracer's global settings. */
bool tr_ftrace_claim(tr_plan *plan, const tr_ftrace_choice *choice, bool top_level,
		     tr_session *session, const struct tr_wait *wait, GError **error) TR_MUST_CHECK;

/* Sets the plan's marker_file from its settings. */
void tr_ftrace_set_marker_file(tr_plan *plan);

/* The folder of the claimed buffer, as shell text for the session. */
const char *tr_ftrace_get_buffer(const tr_plan *plan);

/* The chosen events, with "system:*" for each system that is chosen whole. */
GPtrArray *tr_ftrace_abbreviate(const tr_ftrace_choice *choice, const GPtrArray *available);

/* "system/name" */
char *tr_ftrace_event_dir_new(const char *event);

/* The event as the board knows it, as shell text, with ":" or "/" after its system. */
char *tr_ftrace_event_word_new(const char *event, char separator);

/* Shell text: start, the event's folder and end, and then value as a word, unless it is NULL. */
char *tr_ftrace_command_new(const char *start, const char *event, const char *end,
			    const char *value);

/* The trigger that records the stack at an event, for those occurrences that pass its filter. */
char *tr_ftrace_stack_trigger_new(const tr_ftrace_choice *choice, const char *event);
