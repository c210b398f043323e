/* SPDX-License-Identifier: MIT */
/* tracerec view --board: a live job, and a site on which the page follows it. */
#pragma once

#include "api/op.h"

/* Those of the recording. */
extern const struct tr_param tr_live_view_params[];

/* Serves until the call is stopped, and gives the recording's manifest. */
json_object *tr_live_view_run(struct tr_call *call, GError **error) TR_MUST_CHECK;
