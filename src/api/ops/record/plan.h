/* The methods that plan, for a front that puts a step of its own between plan and start. */
#pragma once

#include "api/op.h"

extern const struct tr_param tr_plan_params[];

/* Applies the context's limits, also to what a recipe adds. Changes call's deadline. */
json_object *tr_call_plan(struct tr_call *call, GError **error) TR_MUST_CHECK;
/* The same for diagnose.plan, whose parameters are tr_board_diagnosis_params. */
json_object *tr_call_plan_diagnosis(struct tr_call *call, GError **error) TR_MUST_CHECK;
