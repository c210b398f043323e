/* SPDX-License-Identifier: MIT */
#pragma once

#include "base/json.h"

/* A document of schemas/diagnosis.schema.json, for people. `columns` is 0 if unknown. */
void tr_diagnosis_print(FILE *out, json_object *diagnosis, int columns, bool colour);
