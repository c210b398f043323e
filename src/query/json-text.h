/* JSON written straight into a buffer, where there are too many values to build each. */
#pragma once

#include "base/json.h"
#include "trace/trace.h"

/* An event's fields as a JSON object. */
void tr_fields_append_json(GString *out, struct tr_cursor *cursor, const struct tr_event *event);

/* In quotes. As with tr_json_string_new(), invalid UTF-8 becomes the text \xNN. */
void tr_string_append_json(GString *out, const char *text);
