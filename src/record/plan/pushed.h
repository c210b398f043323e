/* The host's files that a recording takes to its board. */
#pragma once

#include "record/recorder.h"

/* Checks the files of --push, and adds the commands that receive them. */
bool tr_pushed_plan(tr_plan *plan, tr_session *session, const struct tr_wait *wait,
		    GError **error) TR_MUST_CHECK;

/* The host's path of the pushed file with that path or name, or NULL. Accepts NULL. */
const char *tr_pushed_find(const tr_request *request, const char *word);

/* For a program that the board lacks: if the host has it, makes --push the error's remedy. */
void tr_pushed_suggest(const char *program, const struct tr_facts *facts, GError **error);
