/* Which recorder serves a request. */
#pragma once

#include "record/recorder.h"

/* All recorders, best first. */
GPtrArray *tr_recorders_ranked(void);

/* What every recorder needs: a way to hash, a scratch folder, and a few of busybox's applets. */
bool tr_recorders_check_basics(const struct tr_facts *facts, GError **error) TR_MUST_CHECK;

/* Refuses, from the request alone, options that no recorder or not the chosen one honours. */
bool tr_recorders_check_request(const tr_request *request, GError **error) TR_MUST_CHECK;

/* Sets the plan's recorder and reason. An emulated board is given the add-on that it lacks. */
bool tr_recorders_choose(tr_plan *plan, tr_session *session, const struct tr_observer *observer,
			 const struct tr_wait *wait, GError **error) TR_MUST_CHECK;

/* The life cycle's scripts, which every recording needs. */
extern const char *const tr_job_scripts[];

/* Loads the life cycle's scripts and one recorder's; with NULL, every recorder's. */
void tr_recorders_load(tr_session *session, const struct tr_recorder *recorder);
