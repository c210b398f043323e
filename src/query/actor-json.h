/* SPDX-License-Identifier: MIT */
#pragma once

#include "base/json.h"
#include "index/index.h"

/* Sets "kind", "id" and "name", and where they apply "pid", "board" and "owner". */
void tr_actor_describe(const struct tr_actor *actor, json_object *object);
/* For a trace of several machines, adds "boards" and "clock_error_ns". */
void tr_index_describe_boards(const tr_index *index, json_object *document);
