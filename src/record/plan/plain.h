/*
 * A plan in ordinary shell terms, for people. Each board-side function that a plan calls is
 * replaced by the comment lines that stand right above its definition:
 *
 *	#> echo {2} >"$BUFFER"/{1}	what it does
 *	#< rmdir "$BUFFER"		what undoes that
 *
 * {N} is an argument, {N...} all from that one on, and {each} repeats the line for every one.
 */
#pragma once

#include "record/recorder.h"

/* Lines of shell text, with comments for what no short command can say. */
GPtrArray *tr_plain_script_new(const tr_plan *plan, const struct tr_facts *facts);
