/* A request that the board has accepted, as the commands that will record it. */
#pragma once

#include "record/recorder.h"

/* Chooses a recorder and checks everything on the board. Nothing is traced. */
tr_plan *tr_plan_new(tr_session *session, tr_request *request, const struct tr_observer *observer,
		     const struct tr_wait *wait, GError **error) TR_MUST_CHECK;
/* A plan for the session's board that has no commands, reason or plain script yet. */
tr_plan *tr_plan_blank_new(tr_session *session, tr_request *request,
			   const struct tr_recorder *recorder);
void tr_plan_free(tr_plan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_plan, tr_plan_free)

/* As tr_manifest_tools_new(). */
char *tr_plan_tools_new(const tr_plan *plan);

/* As schemas/plan.schema.json: board, tool, reason, request, settings, commands, warnings. */
json_object *tr_plan_to_json(const tr_plan *plan);
/* A manifest with those members. */
tr_manifest *tr_plan_manifest_new(const tr_plan *plan);
