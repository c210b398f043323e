/* SPDX-License-Identifier: MIT */
/* The steps of recording on several boards, which the commands and a service's job both take. */
#pragma once

#include "record/job/job.h"
#include "service/call.h"

typedef struct tr_board_set tr_board_set;

/* Whether the call's "board" is a list. */
bool tr_call_has_several_boards(const struct tr_call *call);

/* Connects to each board and checks the request there. With left_out, it plans a diagnosis. */
tr_board_set *tr_board_set_new(struct tr_call *call, tr_request *request, GPtrArray *left_out,
			       GError **error) TR_MUST_CHECK;
void tr_board_set_free(tr_board_set *set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_board_set, tr_board_set_free)

/* Gives the boards back. tr_board_set_run() connects again. */
void tr_board_set_disconnect(tr_board_set *set);

const tr_plan *tr_board_set_get_first_plan(const tr_board_set *set);
/* The first board's plan, with the others' in "other_boards". */
json_object *tr_board_set_to_json(const tr_board_set *set);

/* Once. The boards are free afterwards. */
tr_manifest *tr_board_set_run(tr_board_set *set, struct tr_call *call,
			      const struct tr_job_options *options, GError **error) TR_MUST_CHECK;
