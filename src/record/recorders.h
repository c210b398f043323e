/* Which recorder serves a request. */
#pragma once

#include "record/recorder.h"

/* All recorders, best first; also those that are only ever companions. */
GPtrArray *tr_recorders_ranked(void);

/* What every recorder needs: a way to hash, a scratch folder, and a few of busybox's applets. */
bool tr_recorders_check_basics(const struct tr_facts *facts, GError **error) TR_MUST_CHECK;

/* Refuses, from the request alone, options that no recorder or not the chosen one honours. */
bool tr_recorders_check_request(const tr_request *request, GError **error) TR_MUST_CHECK;

/*
 * The recorder for a request, followed by its companions, and the reason for it. `passed_over` may
 * name one that is not to be the first. An emulated board is given the add-ons that it lacks.
 */
GPtrArray *tr_recorders_choose(const tr_request *request, const struct tr_recorder *passed_over,
			       char **reason, tr_session *session,
			       const struct tr_observer *observer, const struct tr_wait *wait,
			       GError **error) TR_MUST_CHECK;

/* What a companion sees of the request. */
tr_request *tr_companion_request_new(const struct tr_recorder *companion,
				     const tr_request *request);

/* The life cycle's scripts, which every recording needs. */
extern const char *const tr_job_scripts[];

/* Loads the life cycle's scripts and those of a plan's recorders; with NULL, every recorder's. */
void tr_recorders_load(tr_session *session, const tr_plan *plan);
