/* SPDX-License-Identifier: MIT */
/* An explanation (query/why/why.h) for people at a terminal. */
#pragma once

#include "base/json.h"

#include <stdio.h>

/* The sentences, wrapped at `columns` (0: not known), then the evidence. */
void tr_why_print(FILE *out, json_object *why, int columns, bool colour);
