/* Building and reading json-c values with little ceremony. */
#pragma once

#include "base/error.h"

#include <json.h>
#include <stdint.h>
#include <stdio.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_object, json_object_put)

/* Invalid UTF-8 becomes \xNN, so that the output is always JSON. NULL gives null. */
json_object *tr_json_string_new(const char *text);
json_object *tr_json_strings_new(const GPtrArray *strings);
/* An object that starts with "schema": "tracerec.<schema>". */
json_object *tr_json_document_new(const char *schema);
json_object *tr_json_copy(json_object *value);

/* tr_json_set() and tr_json_push() take the value. */
void tr_json_set(json_object *object, const char *key, json_object *value);
void tr_json_set_string(json_object *object, const char *key, const char *text);
void tr_json_set_int(json_object *object, const char *key, int64_t value);
void tr_json_set_bool(json_object *object, const char *key, bool value);
void tr_json_set_number(json_object *object, const char *key, double value, int decimals);
void tr_json_push(json_object *array, json_object *value);
void tr_json_push_string(json_object *array, const char *text);
/* These add an empty container and lend it. */
json_object *tr_json_set_object(json_object *object, const char *key);
json_object *tr_json_set_array(json_object *object, const char *key);
json_object *tr_json_push_object(json_object *array);

/* Getters take anything, NULL too, and give NULL or the fallback for a missing or other type. */
json_object *tr_json_get(json_object *object, const char *key);
const char *tr_json_get_string(json_object *object, const char *key, const char *fallback);
int64_t tr_json_get_int(json_object *object, const char *key, int64_t fallback);
double tr_json_get_number(json_object *object, const char *key, double fallback);
bool tr_json_get_bool(json_object *object, const char *key, bool fallback);
size_t tr_json_length(json_object *array);
json_object *tr_json_at(json_object *array, size_t index);
/* The items of an array as strings; empty when the key is missing. */
GStrv tr_json_get_strv_new(json_object *object, const char *key);

/* Lent by the value until it is next printed or freed. No trailing newline. */
const char *tr_json_get_text(json_object *value, bool pretty);
/* Indented, with a newline, and safe for a terminal: json-c leaves C1 controls unescaped. */
void tr_json_print(FILE *out, json_object *value);
/* The same without the newline, for a value that lies so many levels deep in what is printed. */
void tr_json_print_nested(FILE *out, json_object *value, int level);

/* {"code", "message", "remedy"}, as every front shows an error. */
json_object *tr_json_error_new(const GError *error);
