/* SPDX-License-Identifier: MIT */
#pragma once

#include "service/call.h"
#include "trace/manifest.h"

/* For people: a line or two for each of manifest->traces, on how it was aligned or why it failed.
 */
void tr_merged_traces_print(const struct tr_call *call, const tr_manifest *manifest);
