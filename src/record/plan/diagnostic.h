/* The recording that a diagnosis needs, as far as a board can make it. */
#pragma once

#include "record/plan/plan.h"

/* What can be left out, since it disturbs more than events do: "stacks", "faults", "samples". */
extern const char *const tr_diagnostic_extras[];

/*
 * The events alone, with the values of tr_request_params that `options` holds.
 * It shows what is wrong with those before a board is reached.
 */
tr_request *tr_diagnostic_request_new(json_object *options, GError **error) TR_MUST_CHECK;

struct tr_diagnostic_choice {
	const char *const *without; /* of the extras */
	bool may_probe;
	bool one_of_several;	   /* it then records packets, to follow a wait to another board */
	const GPtrArray *sections; /* struct tr_defined_section, whose events are recorded too */
	GPtrArray *left_out; /* gets a sentence, with the reason, for each extra that is missing */
};

/* Adds to that request each extra that the board accepts. */
tr_plan *tr_diagnostic_plan_new(tr_session *session, const tr_request *request,
				const struct tr_diagnostic_choice *choice,
				const struct tr_observer *observer, const struct tr_wait *wait,
				GError **error) TR_MUST_CHECK;
