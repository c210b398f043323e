/* JSON files as people save them: any BOM or line end, comments (//, #, C), trailing commas. */
#pragma once

#include "base/json.h"

#define TR_JSON_MAX_BYTES ((size_t)4 << 20)
#define TR_JSON_MAX_DEPTH 32

/* The top level must be an object. A key given twice is an error. Errors start with file:line. */
json_object *tr_json_file_read(const char *path, GError **error) TR_MUST_CHECK;
json_object *tr_json_file_parse(const char *name, const char *text, GError **error) TR_MUST_CHECK;

/* Replaces the file in one step. */
bool tr_json_file_write(const char *path, json_object *value, int mode,
			GError **error) TR_MUST_CHECK;

/* "file:line: " of a key (NULL: of the object itself), or "" if it did not come from a file. */
const char *tr_json_where(json_object *object, const char *key);
/* Lets a key of an object that was built from another keep that one's place. */
void tr_json_set_where(json_object *object, const char *key, const char *where);

/* Accepts a missing "schema" key or "tracerec.<schema>"; says so when the file is a newer one. */
bool tr_json_check_schema(json_object *document, const char *schema, GError **error) TR_MUST_CHECK;

/* Parses plain JSON; the tokener says how that went. It may replace *text with an equivalent. */
json_object *tr_json_parse_strict(json_tokener *tokener, char **text);
