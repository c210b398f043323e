/* The schemas in schemas/, made self-contained for a client that does not have the files. */
#pragma once

#include "base/json.h"

/*
 * Adds schemas/NAME.schema.json to the object definitions, with those it refers to, unless they
 * are there. pointer says where definitions will stand: "#/components/schemas". Returns a $ref.
 */
json_object *tr_schema_ref_new(const char *name, json_object *definitions, const char *pointer);
