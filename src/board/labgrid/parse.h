/* SPDX-License-Identifier: MIT */
/* Reading what labgrid-client prints. Each function gives NULL when it finds nothing. */
#pragma once

#include "board/provider.h"

/* The first word after the last "LABEL: " that starts a line, however far it is indented. */
char *tr_labgrid_field_new(const char *text, const char *label);

/* In the output of "reservations" and of "who". */
char *tr_labgrid_find_token_new(const char *reservations, const char *user);
char *tr_labgrid_find_place_new(const char *who, const char *user);

/*
 * Whether one place in the output of "-v places" has all these TAG=VALUE. Adds the tags that it
 * sees to `known`.
 */
bool tr_labgrid_has_place(const char *places, const char *const *tags, GPtrArray *known);

/* Fills target from the place's first NetworkService in the output of "show", if that is usable. */
bool tr_labgrid_find_target(const char *show, struct tr_target *target);
