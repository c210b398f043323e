/* SPDX-License-Identifier: MIT */
/* What the diagnosis of a trace shares with that of a board. */
#pragma once

#include "api/op.h"
#include "query/diagnose/diagnose.h"

/* What to explain: section, thread, over and define_sections. */
extern const struct tr_param tr_subject_params[];

/* The struct tr_defined_section of "define_sections". */
GPtrArray *tr_call_sections_new(const struct tr_call *call, GError **error) TR_MUST_CHECK;
bool tr_call_check_subject(const struct tr_call *call, GError **error) TR_MUST_CHECK;
/* Of the call's "trace", as schemas/diagnosis.schema.json. */
json_object *tr_call_diagnose(struct tr_call *call, GError **error) TR_MUST_CHECK;

/* Borrows from the call's parameters. */
struct tr_diagnose_query tr_call_get_subject(const struct tr_call *call);
