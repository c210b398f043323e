/* Finding a board's events and functions by system, name or glob. */
#pragma once

#include "board/session.h"

/*
 * Whether pattern names event ("system:name"). A pattern is a system, a name, "system:name" or
 * "system/name", in any letter case, with * and ? as wildcards.
 */
bool tr_catalog_matches(const char *pattern, const char *event);

/* Adds copies of the events that pattern names to chosen, if new there; returns how many match. */
size_t tr_catalog_select(const GPtrArray *events, const char *pattern, GPtrArray *chosen);

/* "the board has no event 'x'; did you mean ...?" */
char *tr_catalog_complaint_new(const GPtrArray *events, const char *pattern);

/* The functions that ftrace can trace, sorted. It takes a second or two on a small board. */
GPtrArray *tr_catalog_functions(tr_session *session, const struct tr_wait *wait,
				GError **error) TR_MUST_CHECK;
