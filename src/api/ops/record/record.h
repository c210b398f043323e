/* What 'record' shares with 'stop'. */
#pragma once

#include "record/request.h"
#include "service/call.h"
#include "trace/manifest.h"

/* Sets the exit status for a recording that has lost events or missed its spike. */
void tr_record_judge(struct tr_call *call, const tr_request *request, const tr_manifest *manifest);
