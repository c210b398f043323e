/*
 * Sections that the user defines by the events at which they begin and end. They are an option of
 * opening a trace, so that every analysis of it sees the same ones. A definition is a sentence:
 *
 *	NAME from POINT [by KEY] to POINT [by KEY]
 *
 *	response from marker "input event" to marker "frame presented"
 *	request from app:submit queue=2 to app:done by id
 *	wait from sched_waking by pid to sched_switch by next_pid
 */
#pragma once

#include "base/params.h"
#include "trace/event.h"

#define TR_MAX_DEFINED_SECTIONS 32
#define TR_MAX_SECTION_CONDITIONS 4

/* Where a section begins, or where it ends. */
struct tr_section_point {
	char *event;  /* see tr_event_type_matches(); NULL for a marker */
	char *marker; /* its text, in which * stands for any text */
	char *key;    /* a field, "thread", "cpu", or "*" for the text at the last *; or NULL */
	/* The event counts only if each of these fields has that value. NULL after the last. */
	char *fields[TR_MAX_SECTION_CONDITIONS + 1], *values[TR_MAX_SECTION_CONDITIONS];
};

struct tr_defined_section {
	char *name;
	struct tr_section_point begin, end;
};

/* "define_sections", for the operations and files that take definitions. */
extern const struct tr_param tr_defined_section_params[];

/*
 * Parses sentences (NULL after the last, or for none) into struct tr_defined_section, sorted by
 * name.
 */
GPtrArray *tr_defined_sections_new(const char *const *sentences, GError **error) TR_MUST_CHECK;
/* Those of all the sections, each on a line of its own. */
char *tr_defined_sections_text_new(const GPtrArray *sections);

/* Whether a glob fits the event's own name or ftrace's name for it, with or without its system. */
bool tr_event_type_matches(const struct tr_event_type *type, const char *pattern);
