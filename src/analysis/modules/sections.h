/* SPDX-License-Identifier: MIT */
/* What the modules that make sections, counters and instants share. */
#pragma once

#include "analysis/module.h"

extern const struct tr_track_type tr_track_type_section, tr_track_type_counter,
	tr_track_type_instant;

/* Whether all of the text is a whole number, in decimal or after 0x. */
bool tr_section_parse_number(struct tr_str text, uint64_t *number);
/* A cookie or a key as a number. Text that spells a number is that number. */
uint64_t tr_section_key_of(struct tr_str text);

/* Several sections of a named track can be open under one key. They are numbered from 0. */
uint64_t tr_section_count(struct tr_pass *pass, const struct tr_track *track, uint64_t key);
struct tr_slice *tr_section_get(struct tr_pass *pass, const struct tr_track *track, uint64_t key,
				uint64_t number);
/* Opens one more, as tr_slice_begin() does. */
struct tr_slice *tr_section_push(struct tr_pass *pass, uint64_t key, struct tr_span span);
/* Ends the latest. False if none is open. */
bool tr_section_pop(struct tr_pass *pass, const struct tr_track *track, uint64_t key);

/* A span of no length at the present event. */
struct tr_span tr_pass_get_moment(const struct tr_pass *pass);
