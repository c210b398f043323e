/* SPDX-License-Identifier: MIT */
/* The conclusions that are drawn from a critical path. */
#pragma once

#include "query/why/path.h"
#include "query/why/window.h"

/* Appends the answer, in a few sentences, to a JSON array. */
void tr_why_summarise(const tr_path *path, const struct tr_window *window, json_object *sentences);

/*
 * Sets "unknowns" and "record_command": what the trace cannot tell, and what would find out. What
 * puts the verdict itself in doubt is also appended to the sentences.
 */
void tr_why_add_unknowns(const tr_path *path, json_object *result, json_object *sentences);
