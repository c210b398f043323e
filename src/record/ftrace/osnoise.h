/* SPDX-License-Identifier: MIT */
/* The real-time tracers timerlat and osnoise, which share their settings with the whole board. */
#pragma once

#include "record/recorder.h"

/* tracer may be NULL. */
bool tr_osnoise_is_tracer(const char *tracer);

/* Whether the request's --until is a limit that one of them watches: 'latency > 1ms'. */
bool tr_osnoise_has_limit(const tr_request *request);

bool tr_osnoise_check(const tr_request *request, GError **error) TR_MUST_CHECK;

/* Adds the events that tell what a latency or a noise was made of. */
void tr_osnoise_add_events(const GPtrArray *available, GPtrArray *chosen);

/* Plans the settings and the tracer, and notes a limit in the settings' "until". */
void tr_osnoise_plan(tr_plan *plan, const struct tr_facts *facts);

/* Sets until->sample, if the trace has one at or beyond the limit. */
bool tr_osnoise_find_sample(const struct tr_draft *draft, struct tr_manifest_until *until,
			    GError **error) TR_MUST_CHECK;
