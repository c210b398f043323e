/* Plans and finished recordings, for people at a terminal. */
#pragma once

#include "api/op.h"

void tr_plan_print(const struct tr_call *call, json_object *plan);
void tr_manifest_print(const struct tr_call *call, json_object *manifest);
/* The "recording" of a diagnosis. */
void tr_diagnostic_recording_print(const struct tr_call *call, json_object *recording);
