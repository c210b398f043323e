/* SPDX-License-Identifier: MIT */
/*
 * A marker, taken apart. Programs write markers as text in Android's forms, which
 * analysis/modules/markers.c lists. A format that has slices of its own gives them in these parts,
 * so that every analysis of markers works, and no name is limited by the text's separators.
 */
#pragma once

#include "trace/event.h"

#include <glib.h>

/* A form that has no text of Android's: a point of a flow, inside whatever slice is open. */
#define TR_FORM_FLOW 'L'

/* A flow leads from the last event that left by its id to each one that arrives by it. */
enum tr_flow_role {
	TR_FLOW_ARRIVES = 1,
	TR_FLOW_LEAVES = 2,
	TR_FLOW_STARTS = 4, /* without this, it leaves only if it has arrived */
	TR_FLOW_ENDS = 8,   /* the id is free again */
};

struct tr_flow {
	uint64_t id;
	unsigned int roles;
};

struct tr_marker {
	char form;	   /* 'B', 'G' and so on; 0 if the text has another shape */
	bool ends_by_name; /* an 'H' ends the latest section called `name`, not the latest */
	int32_t pid;
	struct tr_str track, name;
	uint64_t cookie; /* pairs a begin with its end; on a thread it is usually 0 */
	double value;
	uint64_t lost_until_ns; /* its writer lost events before this, or 0 */
	const struct tr_flow *flows;
	size_t flow_count;
};

/* Makes a marker of the event. A copy of the parts, and their text, are added to `owner`. */
void tr_event_set_marker(struct tr_event *event, const struct tr_marker *parts, GPtrArray *owner);

/* Adds a number or a text to a cookie or a flow's id, which starts as 0. */
uint64_t tr_cookie_add(uint64_t cookie, uint64_t number);
uint64_t tr_cookie_add_text(uint64_t cookie, struct tr_str text);

/* What an event of Chrome's with the phase 's', 't' or 'f' says. */
struct tr_flow tr_flow_of_phase(char phase, uint64_t id, struct tr_str category,
				struct tr_str name);
