/* JSON written straight into a buffer, where there are too many values to build each. */
#pragma once

#include "base/json.h"
#include "trace/trace.h"

/* An event's fields as a JSON object. */
void tr_fields_append_json(GString *out, struct tr_cursor *cursor, const struct tr_event *event);

/* In quotes. As with tr_json_string_new(), invalid UTF-8 becomes the text \xNN. */
void tr_string_append_json(GString *out, const char *text);

#define TR_MAX_NUMBERS 8

/* Adds items to the array that `out` has begun: each after a comma, unless it ends with '['. */
void tr_numbers_append_json(GString *out, const int64_t *numbers, size_t count);
/* Ends the array that `text` has begun, and gives a value that is only good for printing as that.
 */
json_object *tr_json_array_take(GString *text);
