/*
 * Filters. LTTng takes one that names a field which the event lacks, or that compares text with a
 * number, and then records nothing; so they are checked here, against the event's fields.
 */
#pragma once

#include "base/error.h"

enum tr_lttng_type { TR_LTTNG_NO_FIELD, TR_LTTNG_NUMBER, TR_LTTNG_TEXT, TR_LTTNG_OTHER };

/* A set of fields is a table from name to type. */
GHashTable *tr_lttng_fields_new(void);
void tr_lttng_fields_add(GHashTable *fields, const char *name, enum tr_lttng_type type);

/* The fields of an event in the text of a kernel trace's metadata; NULL if it is not there. */
GHashTable *tr_lttng_fields_from_metadata(const char *metadata, const char *event);

/*
 * The expression in LTTng's words, which ftrace's (next_pid, common_pid, ~) are turned into. fields
 * is NULL when they cannot be known yet. The rest of the syntax is LTTng's to judge.
 */
char *tr_lttng_filter_new(const char *expression, GHashTable *fields, bool kernel,
			  GError **error) TR_MUST_CHECK;
