/* The steps of diagnosing a board, which the command and a service's job both take. */
#pragma once

#include "api/op.h"
#include "record/plan/plan.h"

/* The board, how long to record, and what to explain. */
extern const struct tr_param tr_board_diagnosis_params[];
/* The same with several boards, for a client that asks nobody's consent to each. */
extern const struct tr_param tr_boards_diagnosis_params[];

/* Checks all that can be checked without the board. */
tr_request *tr_call_diagnostic_request_new(const struct tr_call *call,
					   GError **error) TR_MUST_CHECK;
/* Adds to left_out a sentence for each thing that will not be recorded. */
tr_plan *tr_call_diagnostic_plan_new(const struct tr_call *call, tr_session *session,
				     const tr_request *request, GPtrArray *left_out,
				     GError **error) TR_MUST_CHECK;
/* The diagnosis, with a "recording" that says what was recorded and at what cost. */
json_object *tr_call_diagnose_recording(const struct tr_call *call, const tr_manifest *manifest,
					const GPtrArray *left_out, GError **error) TR_MUST_CHECK;
