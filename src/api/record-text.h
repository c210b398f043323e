/* Plans and finished recordings, for people at a terminal. */
#pragma once

#include "api/op.h"

void tr_plan_print(const struct tr_call *call, json_object *plan);
void tr_manifest_print(const struct tr_call *call, json_object *manifest);

/* fprintf() for text that holds a board's or a file's words: control bytes are escaped. */
void tr_print(const struct tr_call *call, const char *format, ...) G_GNUC_PRINTF(2, 3);
