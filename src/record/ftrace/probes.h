/* SPDX-License-Identifier: MIT */
/*
 * `--probe`: a pair of kprobes or uprobes, at a function's entry and at its return. Their events
 * are "tracerec:NAME__entry" and "tracerec:NAME__return" in a plan. On the board each recording has
 * a system of its own, $TR_PROBES.
 */
#pragma once

#include "record/recorder.h"

#define TR_PROBE_SYSTEM "tracerec"

bool tr_probes_check(const tr_request *request, GError **error) TR_MUST_CHECK;

/*
 * Tries the probes that texts describe, and adds their events to events. They stay defined until
 * the checks end, so that filters on them can be tried too.
 */
bool tr_probes_plan(tr_plan *plan, const GPtrArray *texts, GPtrArray *events, tr_session *session,
		    const struct tr_wait *wait, GError **error) TR_MUST_CHECK;
