/* SPDX-License-Identifier: MIT */
/* A comparison at the edge: its options from parameters, and itself as compare.schema.json. */
#pragma once

#include "base/json.h"
#include "base/params.h"
#include "query/compare/compare.h"

/* What to compare, and how; a lab plan can include the table. */
extern const struct tr_param tr_compare_params[];

/* `params` holds checked values of that table, or is NULL. */
struct tr_compare_options tr_compare_options_from_json(json_object *params);

/* The rows beyond `most_rows` are only counted. */
json_object *tr_comparison_to_json(const tr_comparison *comparison, size_t most_rows);
