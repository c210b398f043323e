/* An observer's notices as a service passes them on: as JSON, and not too often. */
#pragma once

#include "service/call.h"

/* Adds "kind" and the fields that go with it; see schemas/notice.schema.json. */
void tr_notice_add_to_json(const struct tr_notice *notice, json_object *object);

/* Whether to pass a notice on. *progress_us keeps when the last one of progress was. */
bool tr_notice_is_due(const struct tr_notice *notice, int64_t *progress_us);
